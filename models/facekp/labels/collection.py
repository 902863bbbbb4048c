"""All the faces of a folder of ``.pts`` files or of a dlib XML, checked before any is used."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from facekp.errors import LabelError
from facekp.geometry import extent_xywh
from facekp.labels.dlib_xml import read_dlib_xml
from facekp.labels.face import LabelledFace
from facekp.labels.pts import read_pts
from facekp.pictures.formats import PICTURE_SUFFIXES

_FAULTS_SHOWN = 10


def read_labels(path: Path | str, *, point_count: int | None = None) -> list[LabelledFace]:
    """The faces of an XML file, or of every ``.pts`` file under a folder, in a fixed order.

    ``NAME.pts`` and ``NAME_2.pts`` both label the picture ``NAME`` beside them, in any format.
    One ``LabelError`` lists the malformed files, the missing pictures and, if ``point_count`` is
    given, the faces with another number of points.
    """
    path = Path(path)
    faults: list[str] = []
    faces = list(_read_folder(path, faults)) if path.is_dir() else read_dlib_xml(path)
    for face in faces:
        count = 0 if face.points is None else len(face.points)
        if not os.path.isfile(face.picture):  # noqa: PTH113 (never raises)
            faults.append(f"{face.origin}: the picture {face.picture} is missing")
        elif point_count is not None and count != point_count:
            faults.append(f"{face.origin}: {count} points, where {point_count} are needed")
    if faults:
        more = [f"... and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise LabelError("\n".join(faults[:_FAULTS_SHOWN] + more))
    if not faces:
        raise LabelError(
            f"{path}: no labelled faces; expected a folder of .pts files or a dlib XML"
        )
    return faces


def _read_folder(root: Path, faults: list[str]) -> Iterator[LabelledFace]:
    def unreadable(error: OSError) -> None:
        faults.append(f"{error.filename}: cannot read the folder: {error.strerror}")

    visited: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable, followlinks=True):
        # A link may lead back up the tree, or to a folder that has been read by another name.
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        # Hidden names hold what macOS and editors leave behind, such as "._face.pts".
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        pictures: dict[str, list[Path]] = {}
        for file in files:
            if file.suffix.lower() in PICTURE_SUFFIXES:
                for key in {file.name, file.stem, file.name.casefold(), file.stem.casefold()}:
                    pictures.setdefault(key, []).append(file)
        for file in files:
            if file.suffix.lower() == ".pts":
                try:
                    points = read_pts(file)
                    picture = _picture_of(file, pictures)
                except LabelError as error:
                    faults.append(str(error))
                else:
                    yield LabelledFace(picture, extent_xywh(points), points, str(file))


def _picture_of(labels: Path, pictures: dict[str, list[Path]]) -> Path:
    for stem in (labels.stem, re.sub(r"_\d+$", "", labels.stem)):
        match pictures.get(stem) or pictures.get(stem.casefold()):
            case [picture]:
                return picture
            case [first, second, *_]:
                raise LabelError(
                    f"{labels}: it could label {first.name} or {second.name}; "
                    f"remove one, or name it {first.name}.pts"
                )
    raise LabelError(f"{labels}: its picture is missing; expected {labels.stem}.jpg or the like")
