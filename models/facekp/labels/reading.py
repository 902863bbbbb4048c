"""A label file's bytes and numbers, or an error that says where the fault is."""

import math
from pathlib import Path

from facekp.errors import LabelError


def read_label_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LabelError(f"{path}: cannot read the label file: {error.strerror}") from error


def coordinate(text: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise LabelError(f"{place}: expected a number such as 12.5, found {text[:40]!r}")
    return value
