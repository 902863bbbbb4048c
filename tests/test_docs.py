"""Every Python example in the README and the docs runs, and every link in them leads somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from facekp import open_picture, write_video

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)")
EXAMPLE_URL = "http://localhost:8000"


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, group_photo, astronaut, hopper):
    """The files that the examples speak of."""
    for file, source in {"photo.jpg": group_photo, "a.jpg": astronaut, "b.jpg": hopper}.items():
        shutil.copy(source, tmp_path / file)
    rgb = open_picture(astronaut).rgb()
    write_video(tmp_path / "clip.mp4", (rgb[:240, x : x + 320] for x in range(40, 60, 2)))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
@pytest.mark.usefixtures("readers_folder")
def test_the_python_examples_of_a_page_run_one_after_another(page, request):
    text = page.read_text("utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code = block[1]
        if EXAMPLE_URL in code:
            code = code.replace(EXAMPLE_URL, request.getfixturevalue("server").url)
        # Blank lines in front make a traceback point at the page's own line.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + code, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_of_a_page_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
