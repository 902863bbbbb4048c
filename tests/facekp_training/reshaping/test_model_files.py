import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from facekp.errors import ModelError
from facekp_training.reshaping import load_face_model, save_face_model


@pytest.fixture(scope="module")
def kit(model, tmp_path_factory):
    """ICT-FaceKit's layout, saved on Windows, with one polygon beyond the face area."""
    meshes = tmp_path_factory.mktemp("kit") / "FaceXModel"
    meshes.mkdir()
    nose = model.landmark_vertices[30, 0] + 1
    for name, offset in {
        "generic_neutral_mesh": 0,
        "identity000": model.identity[0],
        "identity099": model.identity[1],
        "jawOpen": model.expression[0],
    }.items():
        lines = [f"v {x} {y} {z}" for x, y, z in (model.neutral + offset).tolist()]
        lines += ["v 0 0 -9", "vt 0 0", "f 1/1 2/1 99/1 98/1", "f 1/1 2/1 9410/1"]
        lines += [f"f {nose} {nose + 1} {nose + 98}"]
        (meshes / f"{name}.obj").write_text("\r\n".join(["# a mesh", *lines]), newline="")
    (meshes / "._identity000.obj").write_bytes(b"\0\5\x16\7")
    landmarks = {"idx_to_landmark_verts": model.landmark_vertices[:, 0].tolist()}
    (meshes / "vertex_indices.json").write_text(json.dumps(landmarks))
    return meshes.parent


@pytest.mark.parametrize("inside", [".", "FaceXModel"])
def test_a_component_is_a_mesh_minus_the_neutral_one(kit, model, inside):
    read = load_face_model(kit / inside)
    np.testing.assert_allclose(read.identity, model.identity[:2], atol=1e-5)
    np.testing.assert_allclose(read.expression, model.expression[:1], atol=1e-5)
    nose = model.landmark_vertices[30, 0]
    assert read.triangles.tolist() == [[0, 1, 98], [0, 98, 97], [nose, nose + 1, nose + 98]]


def test_a_mesh_that_was_cut_short_is_named(kit, tmp_path):
    mesh = shutil.copytree(kit, tmp_path / "kit") / "FaceXModel/jawOpen.obj"
    mesh.write_bytes(mesh.read_bytes()[:5000])
    with pytest.raises(ModelError, match=r"jawOpen\.obj"):
        load_face_model(tmp_path / "kit")


def test_a_folder_without_the_model_says_what_it_lacks(tmp_path):
    with pytest.raises(ModelError, match="FaceXModel/generic_neutral_mesh"):
        load_face_model(tmp_path)


def test_a_saved_model_loads_the_same(model, tmp_path):
    save_face_model(tmp_path / "model.npz", model)
    np.testing.assert_equal(asdict(load_face_model(tmp_path / "model.npz")), asdict(model))


def test_arrays_typed_as_in_flame_load_with_expressions_of_both_signs(model, tmp_path):
    arrays = asdict(model) | {
        "neutral": model.neutral.astype("f8"),
        "triangles": model.triangles.astype("u4"),
        "landmark_vertices": model.landmark_vertices + np.array([0, 1, 97]),
        "landmark_weights": np.tile([0.5, 0.25, 0.25], (68, 1)),
    }
    del arrays["expression_range"]
    np.savez(tmp_path / "flame.npz", **arrays)
    read = load_face_model(tmp_path / "flame.npz")
    assert read.expression_range.tolist() == [-3, 3]
    offsets = (read.landmarks(read.neutral) - model.landmarks(model.neutral))[:16]
    assert np.median(offsets[:, :2], axis=0) == pytest.approx([15 / 96 / 4, 18 / 96 / 4], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("identity", lambda a: a.transpose(1, 2, 0), r"identity has shape \(9409, 3, 6\)"),
        ("triangles", lambda a: a + 1, "vertex numbers from 0 to 9408"),
        ("triangles", lambda a: a[:, ::-1], "anticlockwise"),
        ("neutral", lambda a: a * (1, -1, 1), r"\+y up"),
        ("neutral", lambda a: a * np.nan, "not finite"),
        ("neutral", lambda a: a.astype(object), "plain numeric arrays"),
        ("landmark_weights", lambda a: None, "lacks the arrays landmark_weights"),
    ],
)
def test_a_wrong_array_is_explained(model, tmp_path, name, spoil, message):
    arrays = asdict(model) | {name: spoil(getattr(model, name))}
    np.savez(tmp_path / "model.npz", **{k: v for k, v in arrays.items() if v is not None})
    with pytest.raises(ModelError, match=message):
        load_face_model(tmp_path / "model.npz")


def test_a_file_that_is_no_npz_is_refused(astronaut):
    with pytest.raises(ModelError, match=r"not an \.npz"):
        load_face_model(astronaut)
