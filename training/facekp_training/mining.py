"""Collects what the face score is learned from: boxed faces, and dlib's false proposals."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from facekp.arrays import Floats
from facekp.detectors.hog import HogDetector
from facekp.geometry import boxes_from_frames, iou
from facekp.search.scan import scan
from facekp_training.datasets.canvases import read_raster
from facekp_training.datasets.examples import Example

SMALLEST_FACE = 24
#: Step and quarter turns of each scan. The search turns and enlarges pictures too.
SCANS = ((1.0, 0), (0.7, 0), (1.1, 2), (1.5, 1))
#: A proposal that overlaps a face by more than this is not used as a false one.
LARGEST_OVERLAP = 0.08

PointPlacer = Callable[[Path, Floats], Floats]


def mine(photos: Iterable[tuple[Path, Floats]], place: PointPlacer | None) -> list[Example]:
    """The faces of photos with all their boxes, then the false proposals, most face-like first.

    ``place`` gives the faces model-labelled points.
    """
    detector = HogDetector(threshold=-1.5)
    faces: list[Example] = []
    false: list[tuple[float, Example]] = []
    for path, boxes in photos:
        faces += _faces(path, boxes, place)
        false += _false_proposals(path, boxes, detector)
    return faces + [example for _, example in sorted(false, key=lambda pair: -pair[0])]


def _faces(path: Path, boxes: Floats, place: PointPlacer | None) -> list[Example]:
    x, y, width, height = boxes[boxes[:, 2] >= SMALLEST_FACE].T
    below_forehead = np.column_stack([x, y + 0.22 * height, width, 0.78 * height])
    faces = [Example(picture=path, box_xywh=box) for box in below_forehead]
    if place is None or not faces:
        return faces
    points = place(path, below_forehead)
    return [replace(face, points=own) for face, own in zip(faces, points, strict=True)]


def _false_proposals(
    path: Path, boxes: Floats, detector: HogDetector
) -> Iterator[tuple[float, Example]]:
    raster = read_raster(path, 1)
    for step, turns in SCANS:
        frames, scores = scan(detector, raster.resampled(step), turns=turns)
        squares = boxes_from_frames(frames)
        for index in np.flatnonzero(iou(squares, boxes).max(axis=1, initial=0) < LARGEST_OVERLAP):
            roll = frames[index, 3]
            yield scores[index], Example(picture=path, box_xywh=squares[index], roll=roll, is_face=False)
