"""A small made-up head, so that most of these tests need no data set, and the real model."""

import tarfile

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from facekp_training.reshaping import FaceModel, load_face_model


def _flat_face():
    def arc(x, y, across, up, start, stop, count):
        turn = np.radians(np.linspace(start, stop, count))
        return np.column_stack([x + across * np.cos(turn), y + up * np.sin(turn)])

    return np.concatenate(
        [
            arc(0, 3, 7.5, 11, 180, 360, 17),
            *(arc(x, 5, 2.5, 1, 160, 20, 5) for x in (-3.3, 3.3)),
            np.linspace((0, 3.5), (0, 0.5), 4),
            np.linspace((-1.4, -1), (1.4, -1), 5),
            *(arc(x, 3.5, 1.3, 0.5, 180, -120, 6) for x in (-3.2, 3.2)),
            arc(0, -3.5, 2.5, 1, 180, -150, 12),
            arc(0, -3.5, 2, 0.3, 180, -135, 8),
        ]
    )


@pytest.fixture(scope="session")
def model():
    """A dome with a nose on a 97×97 lattice: as many vertices as ICT-FaceKit's face area."""
    x, y = (a.ravel() for a in np.meshgrid(np.linspace(-7.5, 7.5, 97), np.linspace(-9, 9, 97)))
    neutral = np.column_stack([x, y, 9 - x**2 / 12 - y**2 / 40 + 3 * np.exp(-(x**2 + y**2) / 3)])
    corner = np.arange(97 * 97).reshape(97, 97)[:-1, :-1].reshape(-1, 1)
    waves = np.random.default_rng(0).normal(0, 0.2, (8, 3, 3))
    components = 0.08 * np.sin(neutral @ waves + np.arange(8)[:, None, None])
    landmarks = cKDTree(neutral[:, :2]).query(_flat_face())[1]
    return FaceModel(
        neutral=neutral.astype("f4"),
        identity=components[:6].astype("f4"),
        expression=4 * components[6:].astype("f4"),
        triangles=(corner + np.array([0, 1, 98, 0, 98, 97])).reshape(-1, 3),
        landmark_vertices=np.repeat(landmarks[:, None], 3, axis=1),
        landmark_weights=np.tile([1.0, 0, 0], (68, 1)),
        expression_range=np.array([0.0, 1.0]),
    )


@pytest.fixture(scope="session")
def posed(model):
    """`posed(yaw=, pitch=, roll=, scale=, centre=)` gives the mean face's 68 points in pixels."""

    def points(*, yaw=0, pitch=0, roll=0, scale=7, centre=(150, 130)):
        turn = Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True)
        flat = turn.apply(model.landmarks(model.neutral))[:, :2] * (scale, -scale)
        return flat - flat.mean(axis=0) + centre

    return points


@pytest.fixture(scope="session")
def ict_model(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ict")
    with tarfile.open(data_dir / "ict-facekit.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return load_face_model(folder / "ICT-FaceKit")
