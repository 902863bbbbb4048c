"""New faces from labelled ones: fit a 3D model, change its identity, and warp the picture to it."""

from facekp_training.reshaping.face_model import FaceModel
from facekp_training.reshaping.fitting import FaceFit, fit_face
from facekp_training.reshaping.model_files import load_face_model, save_face_model
from facekp_training.reshaping.reshaper import Reshaper, reshaped_copies
from facekp_training.reshaping.warp import Warp

__all__ = [
    "FaceFit",
    "FaceModel",
    "Reshaper",
    "Warp",
    "fit_face",
    "load_face_model",
    "reshaped_copies",
    "save_face_model",
]
