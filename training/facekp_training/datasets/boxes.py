"""Photos in which every face is boxed, as in WIDER FACE."""

import json
from pathlib import Path

import numpy as np

from facekp.arrays import Floats
from facekp.errors import LabelError
from facekp.pictures import PICTURE_SUFFIXES


def read_boxed_photos(folder: Path) -> dict[Path, Floats]:
    """Each photo's boxes ``(n, 4)`` as xywh, from the folder's ``boxes.jsonl``."""
    path = folder / "boxes.jsonl"
    if not path.is_file():
        raise LabelError(f"{path} is missing")
    photos = {}
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if line.strip():
            try:
                row = json.loads(line)
                photos[folder / row["image"]] = np.array(row["boxes_xywh"], float).reshape(-1, 4)
            except (ValueError, KeyError, TypeError) as error:
                raise LabelError(f"{path}:{number}: expected image and boxes_xywh") from error
    return photos


def read_faceless_photos(folder: Path) -> dict[Path, Floats]:
    """Every picture of a folder, each with no boxes."""
    pictures = (path for path in folder.iterdir() if path.suffix.lower() in PICTURE_SUFFIXES)
    return {path: np.empty((0, 4)) for path in sorted(pictures)}
