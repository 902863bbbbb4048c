import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facekp.errors import LabelError
from facekp.labels import read_pts, write_pts

CLEAN = "version: 1\nn_points: 3\n{\n1 1\n10.5 21\n-3 1e2\n}\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\t"),
        "\n" + CLEAN.replace("\n", "  \n\n  "),
        CLEAN.strip().upper(),
        CLEAN.replace(": ", ":"),
        "1 1\n10.5 21\n-3 100",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved_and_starts_at_zero(text, tmp_path):
    (tmp_path / "a.pts").write_bytes(text.encode())
    assert read_pts(tmp_path / "a.pts").tolist() == [[0, 0], [9.5, 20], [-4, 99]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("10.5", "10,5").encode(), "line 5: expected a number.*'10,5'"),
        (CLEAN.replace("10.5", "nan").encode(), "line 5: expected a number"),
        (CLEAN.replace("10.5 21", "10.5").encode(), "line 5: expected a point"),
        (CLEAN.replace("1 1\n", "").encode(), "line 2: n_points is 3, but 2"),
        (CLEAN[:-5].encode(), "line 6: the file is cut short"),
        ((CLEAN * 2).encode(), "line 8: text after the closing brace"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (b"", "line 1: the file holds no points"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(content, message, tmp_path):
    (tmp_path / "a.pts").write_bytes(content)
    with pytest.raises(LabelError, match=rf"a\.pts, {message}"):
        read_pts(tmp_path / "a.pts")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LabelError, match=r"gone\.pts"):
        read_pts(tmp_path / "gone.pts")


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5)), min_size=1, max_size=68))
def test_written_points_read_back(tmp_path_factory, points):
    path = tmp_path_factory.getbasetemp() / "written.pts"
    write_pts(path, np.array(points))
    np.testing.assert_allclose(read_pts(path), points, atol=0.001)
