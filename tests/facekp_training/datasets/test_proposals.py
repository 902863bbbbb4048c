import numpy as np
import pytest

from facekp.errors import LabelError
from facekp_training.datasets.examples import Example
from facekp_training.datasets.proposals import read_proposals, write_proposals

BOX = np.array([10.123, -4.0, 50.0, 60.5])


@pytest.fixture
def written(tmp_path, shape):
    data = tmp_path / "data"
    examples = [
        Example(picture=data / "boxed" / "é a.jpg", box_xywh=BOX, points=100 * shape),
        Example(picture=data / "boxed" / "b.jpg", box_xywh=BOX.astype(np.float32)),
        Example(picture=data / "faceless" / "c.jpg", box_xywh=BOX, roll=np.pi, is_face=False),
    ]
    path = tmp_path / "runs" / "proposals.jsonl"
    write_proposals(path, examples, data)
    return path


def test_proposals_are_read_back_in_order_under_another_data_folder(written, tmp_path, shape):
    moved = tmp_path / "moved"
    labelled, boxed, false = examples = read_proposals(written, moved)
    names = [example.picture.relative_to(moved).as_posix() for example in examples]
    assert names == ["boxed/é a.jpg", "boxed/b.jpg", "faceless/c.jpg"]
    assert [example.is_face for example in examples] == [True, True, False]
    np.testing.assert_allclose([example.box_xywh for example in examples], [BOX] * 3, atol=0.005)
    np.testing.assert_allclose(labelled.points, 100 * shape, atol=0.005)
    assert boxed.points is None
    assert false.roll == pytest.approx(np.pi, abs=1e-4)


def test_a_file_saved_by_an_editor_reads_the_same(written, tmp_path):
    pictures = [example.picture for example in read_proposals(written, tmp_path)]
    written.write_bytes(b"\xef\xbb\xbf" + written.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert [example.picture for example in read_proposals(written, tmp_path)] == pictures


@pytest.mark.parametrize(
    "line",
    [
        b'{"picture": "a.jp',
        b"[1, 2]",
        b"\xff\xd8\xff",
        b'{"picture": "a.jpg"}',
        b'{"picture": "a.jpg", "is_face": true, "roll": 0, "box_xywh": [1, 2, 3]}',
    ],
)
def test_a_malformed_line_is_named(written, tmp_path, line):
    written.write_bytes(written.read_bytes() + line)
    with pytest.raises(LabelError, match=r"proposals\.jsonl:4: "):
        read_proposals(written, tmp_path)


def test_a_missing_file_names_the_command_that_writes_it(tmp_path):
    with pytest.raises(LabelError, match="facekp-train mine"):
        read_proposals(tmp_path / "proposals.jsonl", tmp_path)
