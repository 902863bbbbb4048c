import tarfile

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from facekp.labels import read_labels
from facekp.pose import PoseRegressor, head_pose
from facekp_training.cli import app
from facekp_training.pose.projections import Projector
from facekp_training.pose.report import angle_errors
from facekp_training.reshaping import load_face_model


@pytest.fixture(scope="module")
def ict_folder(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ict")
    with tarfile.open(data_dir / "ict-facekit.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def model(ict_folder):
    return load_face_model(ict_folder)


def test_fresh_heads_projected_by_other_code_are_read_within_three_degrees(model):
    rng = np.random.default_rng(100)
    pose = rng.uniform(-45, 45, (300, 3))
    points = []
    for yaw, pitch, roll in pose:
        identity = rng.standard_normal(len(model.identity))
        expression = rng.random(len(model.expression)) * (rng.random(len(model.expression)) < 0.4)
        turn = Rotation.from_euler("xyz", [-pitch, yaw, -roll], degrees=True)
        turned = turn.apply(model.landmarks(model.vertices(identity, expression)))
        points.append(turned[:, :2] * (9, -9) + rng.uniform(0, 4000, 2))
    errors = np.abs(head_pose(np.array(points)) - pose)
    assert np.quantile(errors.max(axis=1), 0.99) < 3


def test_a_near_camera_and_a_jaw_on_the_silhouette_are_read_as_well(model):
    errors = angle_errors(Projector(model, np.random.default_rng(101)), nearness=0.15, outline=1)
    assert np.quantile(errors.max(axis=1), 0.99) < 3


def test_peoples_labels_of_ordinary_photos_centre_on_zero(data_dir):
    points = np.array([face.points for face in read_labels(data_dir / "300w/lfpw/testset")])
    assert np.abs(np.median(head_pose(points), axis=0)).max() < 3


def test_the_command_writes_a_regressor_that_reads_held_out_heads(
    data_dir, ict_folder, model, tmp_path
):
    output = tmp_path / "pose.safetensors"
    options = ["--face-model", ict_folder, "--output", output, "--steps", 400, "--hold-out"]
    result = CliRunner().invoke(
        app, [str(word) for word in ["pose", data_dir / "300w/afw", *options]]
    )
    assert "Jaw on the silhouette" in result.stdout
    regressor = PoseRegressor(**load_file(output))
    assert angle_errors(Projector(model, np.random.default_rng(1)), regressor=regressor).mean() < 3
