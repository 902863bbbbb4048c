import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("bodies", "status"),
    [(["pass"], 0), (["pass", "pytest.skip('no Chromium')"], 1), ([], 1)],
    ids=["all ran", "one skipped", "none exists"],
)
def test_a_required_marker_fails_the_run_unless_all_its_tests_ran(tmp_path, bodies, status):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    marked = [f"@pytest.mark.browser\ndef test_{n}(): {body}" for n, body in enumerate(bodies)]
    lines = ["import pytest", "def test_other(): pass", *marked]
    (tmp_path / "test_sample.py").write_text("\n".join(lines))
    (tmp_path / "test_gpu.py").write_text("import pytest\npytest.importorskip('not_installed')")
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--require", "browser"]
    assert subprocess.run(command, cwd=tmp_path).returncode == status
