import os

import numpy as np
import pytest

from facekp.errors import LabelError
from facekp.labels import LabelledFace, read_labels, write_dlib_xml, write_pts


def make(folder, *names, points=68):
    for name in names:
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if name.lower().endswith(".pts"):
            write_pts(path, np.arange(2.0 * points).reshape(-1, 2))
        else:
            path.touch()


def test_labels_are_paired_with_their_pictures_at_any_depth_and_in_any_case(tmp_path):
    make(tmp_path, "A.JPG", "a.PTS", "b.png", "b_1.pts", "b_2.pts", "b_2.jpg", "unlabelled.jpg")
    make(tmp_path, "more/c.jpg", "more/c.png", "more/c.png_1.pts")
    (tmp_path / "._a.pts").write_bytes(b"\0\5\x16\7")
    faces = read_labels(tmp_path, point_count=68)
    assert [face.picture.name for face in faces] == ["A.JPG", "b.png", "b_2.jpg", "c.png"]
    assert faces[0].box_xywh.tolist() == [0, 1, 134, 134]


def test_a_linked_folder_is_read_once_even_if_links_form_a_loop(tmp_path):
    make(tmp_path, "labels/a.jpg", "labels/a.pts", "elsewhere/b.jpg", "elsewhere/b.pts")
    for name, target in ("self", "."), ("more", "../elsewhere"), ("same", "../elsewhere"):
        (tmp_path / "labels" / name).symlink_to(target)
    assert [face.picture.name for face in read_labels(tmp_path / "labels")] == ["a.jpg", "b.jpg"]


def test_a_folder_that_cannot_be_read_is_named_and_not_left_out(tmp_path, monkeypatch):
    make(tmp_path, "a.jpg", "a.pts", "locked/b.jpg", "locked/b.pts")
    scandir = os.scandir

    def guarded(path):  # File modes do not stop root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.raises(LabelError, match="locked: cannot read"):
        read_labels(tmp_path)


def test_every_fault_of_a_folder_is_reported_at_once(tmp_path):
    make(tmp_path, "alone.pts", "twins.pts", "twins.jpg", "twins.png", "few.jpg", "bad.jpg")
    make(tmp_path, "few.pts", points=5)
    (tmp_path / "bad.pts").write_text("{\n1 2 3\n}")
    with pytest.raises(LabelError) as caught:
        read_labels(tmp_path, point_count=68)
    for fault in (
        "alone.pts: its picture",
        "twins.jpg or twins.png",
        "5 points",
        "bad.pts, line 2",
    ):
        assert fault in str(caught.value)


def test_a_picture_missing_from_an_xml_is_named_with_its_line(tmp_path):
    write_dlib_xml(tmp_path / "a.xml", [LabelledFace(tmp_path / "gone.jpg", np.ones(4), None)])
    with pytest.raises(LabelError, match=r"a\.xml, line 5: the picture .*gone\.jpg is missing"):
        read_labels(tmp_path / "a.xml")


def test_a_folder_without_labels_is_an_error(tmp_path):
    with pytest.raises(LabelError, match="no labelled faces"):
        read_labels(tmp_path)
