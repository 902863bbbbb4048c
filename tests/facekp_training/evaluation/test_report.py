import json
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from facekp.errors import DamagedPictureError
from facekp.labels import write_pts
from facekp_training.cli import app


@pytest.fixture(scope="module")
def data(tmp_path_factory, pipeline, astronaut, hopper, group_photo):
    """A small data folder, model-labelled. Its challenging "face" is a blank picture."""
    data = tmp_path_factory.mktemp("data")
    blank = data / "no-face/test/blank.jpg"
    blank.parent.mkdir(parents=True)
    Image.new("RGB", (512, 600), "grey").save(blank)
    for folder, picture, labelled in [
        ("helen/testset", astronaut, astronaut),
        ("lfpw/testset", hopper, hopper),
        ("ibug", blank, hopper),
    ]:
        (data / "300w" / folder).mkdir(parents=True)
        shutil.copy(picture, data / "300w" / folder / "face.jpg")
        write_pts(data / "300w" / folder / "face.pts", pipeline(labelled).keypoints[0])
    (data / "wider/test").mkdir(parents=True)
    shutil.copy(group_photo, data / "wider/test/group.jpg")
    # Only three of the faces are boxed, and two are made up, of which one is too small to count.
    boxes = [*pipeline(group_photo).boxes_xywh[:3].tolist(), [0, 0, 50, 50], [0, 600, 20, 20]]
    line = json.dumps({"image": "group.jpg", "boxes_xywh": boxes})
    (data / "wider/test/boxes.jsonl").write_text(line)
    return data


def evaluate(data, output, options):
    arguments = ["evaluate", "--data", str(data), "--output", str(output), *options.split()]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert result.stdout.strip() == (output / "report.md").read_text("utf-8").strip()
    tables = json.loads((output / "report.json").read_text())["tables"]
    return {key: table["rows"] for key, table in tables.items()}


def test_by_default_both_protocols_are_reported_and_a_miss_is_a_failure(data, tmp_path):
    tables = evaluate(data, tmp_path, "")
    common, challenging, _ = tables["true-boxes"]
    assert (common["NME"] < 3, challenging["found"]) == (True, 1)
    _, challenging, full = tables["end-to-end"]
    assert (challenging["found"], challenging["NME"]) == (0, None)
    assert full["failure rate"] == pytest.approx(1 / 3)
    for name in ("cumulative-error.png", "true-boxes-faces.jpg", "end-to-end-faces.jpg"):
        with Image.open(tmp_path / name) as plot:
            assert np.asarray(plot).std() > 10


def test_detection_counts_missed_and_false_faces(data, tmp_path, pipeline, group_photo):
    unlabelled = len(pipeline(group_photo)) - 3
    assert unlabelled > 0
    wider, scenes = evaluate(data, tmp_path, "--measure detection")["detection"]
    assert (wider["faces"], wider["recall"], wider["false a photo"]) == (4, 0.75, unlabelled)
    assert (scenes["recall"], scenes["false a photo"]) == (None, 0)


def test_the_other_measures_run_on_a_sample(data, tmp_path):
    options = "--measure loose-boxes --measure covered --case tiny --case rolled --limit 1"
    tables = evaluate(data, tmp_path, options)
    assert [row["within 10%"] for row in tables["framing"]] == [1, 1]
    assert [row["failure rate"] for row in tables["loose-boxes"]] == [0] * 6
    assert all(row["radius, times"] > 1 for row in tables["covered"])


@pytest.mark.parametrize("options", ["--measure true-boxes", "--measure end-to-end", "--case tiny"])
def test_a_damaged_picture_is_named(data, tmp_path, options):
    folder = shutil.copytree(data / "300w/ibug", tmp_path / "mine")
    (folder / "face.jpg").write_bytes(b"")
    with pytest.raises(DamagedPictureError, match=r"face\.jpg"):
        evaluate(data, tmp_path, f"--labels {folder} {options}")
