from contextlib import suppress

import pytest

from facekp_app.folders.jobs import Outcome
from facekp_app.folders.journal import Journal
from facekp_app.folders.naming import Item


@pytest.fixture
def item(tmp_path):
    """A picture that an interrupted run has finished, with one saved file."""
    for name in ("a.jpg", "crop.jpg"):
        (tmp_path / name).touch()
    item = Item("a.jpg", str(tmp_path / "a.jpg"), "a")
    with (
        suppress(KeyboardInterrupt),
        Journal(tmp_path / "journal", "recipe", resume=True) as journal,
    ):
        journal.record(item, Outcome(item.path, {"faces": []}, (str(tmp_path / "crop.jpg"),)))
        raise KeyboardInterrupt
    return item


def test_a_finished_picture_is_recalled_even_after_a_slip_with_other_options(item, tmp_path):
    with (
        suppress(KeyboardInterrupt),
        Journal(tmp_path / "journal", "other", resume=True) as journal,
    ):
        assert item.source not in journal
        raise KeyboardInterrupt
    with Journal(tmp_path / "journal", "recipe", resume=True) as journal:
        assert journal.recall(item).body == {"faces": []}


def test_a_picture_is_done_again_if_its_file_has_gone(item, tmp_path):
    (tmp_path / "crop.jpg").unlink()
    with Journal(tmp_path / "journal", "recipe", resume=True) as journal:
        assert item.source not in journal


def test_no_resume_starts_afresh(item, tmp_path):
    with Journal(tmp_path / "journal", "recipe", resume=False) as journal:
        assert item.source not in journal
