"""Files that hold one JSON value a line."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from facekp.errors import LabelError

_Row = TypeVar("_Row")


def read_json_lines(path: Path, convert: Callable[[Any], _Row], *, expected: str) -> list[_Row]:
    """Each line's value, converted. A line that fails is named, with what was ``expected``."""
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if line.strip():
            try:
                rows.append(convert(json.loads(line.decode("utf-8-sig"))))
            except (ValueError, KeyError, TypeError) as error:
                raise LabelError(f"{path}:{number}: expected {expected}") from error
    return rows
