"""One run of a detector over a raster, with the result in the picture's pixels."""

import math

import numpy as np

from facekp.arrays import Floats
from facekp.detectors import Detector
from facekp.geometry import frames_from_boxes
from facekp.raster import Raster


def scan(detector: Detector, raster: Raster, *, turns: int = 0) -> tuple[Floats, Floats]:
    """Frames ``(n, 4)`` and scores ``(n,)`` of faces that lie ``turns`` quarter turns clockwise."""
    height, width = raster.pixels.shape[:2]
    if min(height, width) < detector.smallest_face:
        return np.empty((0, 4)), np.empty(0)
    turned = np.rot90(raster.pixels, turns)
    boxes, scores = detector(turned)
    x, y, side, _ = frames_from_boxes(boxes).T
    from_middle = (x - (turned.shape[1] - 1) / 2) + 1j * (y - (turned.shape[0] - 1) / 2)
    centre = from_middle * 1j**turns + complex(width - 1, height - 1) / 2
    centre = centre * raster.step + complex(*raster.origin)
    roll = np.full(len(side), turns * math.pi / 2)
    return np.column_stack([centre.real, centre.imag, side * raster.step, roll]), scores
