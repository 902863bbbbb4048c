"""However a photo is saved, every interface gives the points of the clean PNG."""

import json

import httpx
import numpy as np
import pytest

from facekp.faces import Faces
from facekp.geometry import nme
from facekp_app.cli import main


@pytest.fixture(scope="module")
def in_python(pipeline, files):
    return dict(zip(files, pipeline.map(files.values(), max_faces=1), strict=True))


def test_python_gives_the_points_of_the_clean_png(way, in_python):
    assert len(in_python[way]) == 1
    assert nme(in_python[way].keypoints, in_python["png"].keypoints)[0] < 1.5


@pytest.fixture(scope="module")
def some_of_each_format(files):
    """The interfaces share one decoder, so a few ways of each format stand for the rest."""
    marks = ("orientation-6", "cmyk", "mpo", "16-bit-alpha", "float")
    return [name for name in files if "-" not in name or any(mark in name for mark in marks)]


def test_the_command_line_gives_pythons_points_whatever_the_suffix(
    files, some_of_each_format, in_python, tmp_path, capsysbinary
):
    for name in some_of_each_format:
        (tmp_path / f"{name}.JPG").write_bytes(files[name])
    with pytest.raises(SystemExit, match="0"):
        main(["detect", str(tmp_path), "--device", "cpu", "--max-faces", "1"])
    lines = map(json.loads, capsysbinary.readouterr().out.splitlines())
    found = {line["path"]: Faces.from_dict(line).keypoints for line in lines}
    for name in some_of_each_format:
        points = found[str(tmp_path / f"{name}.JPG")]
        np.testing.assert_allclose(points, in_python[name].keypoints, atol=0.1, err_msg=name)


def test_http_gives_pythons_points_whatever_the_content_type(
    files, some_of_each_format, in_python, server
):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http:
        for name in some_of_each_format:
            answer = http.post(
                "/keypoints?max_faces=1", files={"file": ("a.txt", files[name], "text/plain")}
            )
            points = Faces.from_dict(answer.raise_for_status().json()).keypoints
            np.testing.assert_allclose(points, in_python[name].keypoints, atol=0.1, err_msg=name)
