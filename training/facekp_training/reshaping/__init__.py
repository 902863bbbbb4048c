"""New faces from labelled ones: fit a 3D model, change its identity, and warp the picture to it."""

from facekp_training.reshaping.face_model import FaceModel
from facekp_training.reshaping.model_files import load_face_model, save_face_model

__all__ = ["FaceModel", "load_face_model", "save_face_model"]
