"""Boxes, frames and affine transforms.

Coordinates are pixels, x to the right and y down, with (0, 0) at the centre of the top-left pixel.

A *frame* is the square that a face fills: ``(centre x, centre y, side, roll)``, with the roll in
radians, clockwise on screen. A *transform* is a 2×3 affine matrix.
"""

import numpy as np

from facekp.arrays import Floats
from facekp.topology import OUTER_EYE_CORNERS, REGIONS


def extent_xywh(points: Floats) -> Floats:
    """The smallest upright rectangles ``(..., 4)`` around points ``(..., k, 2)``."""
    low = points.min(axis=-2)
    return np.concatenate([low, points.max(axis=-2) - low], axis=-1)


def intersection_areas(a_xywh: Floats, b_xywh: Floats) -> Floats:
    """The area ``(n, m)`` that each of ``n`` boxes shares with each of ``m``."""
    a, b = a_xywh[:, None], b_xywh[None]
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    areas: Floats = np.maximum(high - low, 0).prod(axis=-1)
    return areas


def iou(a_xywh: Floats, b_xywh: Floats) -> Floats:
    """Intersection over union ``(n, m)`` of each of ``n`` boxes with each of ``m``."""
    shared = intersection_areas(a_xywh, b_xywh)
    union = a_xywh[:, None, 2:].prod(axis=-1) + b_xywh[None, :, 2:].prod(axis=-1) - shared
    ratios: Floats = shared / np.maximum(union, 1e-9)
    return ratios


def eye_distance(points: Floats) -> Floats:
    """The distance ``(...)`` between the outer eye corners of faces ``(..., 68, 2)``."""
    right, left = OUTER_EYE_CORNERS
    distance: Floats = np.linalg.norm(points[..., left, :] - points[..., right, :], axis=-1)
    return distance


def nme(found: Floats, true: Floats) -> Floats:
    """Mean point error ``(...)`` of faces ``(..., 68, 2)``, in % of the true eye distance."""
    error: Floats = 100 * np.linalg.norm(found - true, axis=-1).mean(axis=-1) / eye_distance(true)
    return error


def frames_from_boxes(boxes_xywh: Floats) -> Floats:
    """Upright frames ``(n, 4)`` around boxes ``(n, 4)``."""
    size = boxes_xywh[:, 2:]
    return np.column_stack([boxes_xywh[:, :2] + size / 2, size.max(axis=1), np.zeros(len(size))])


def frames_from_points(points: Floats) -> Floats:
    """Frames ``(n, 4)`` that hold faces ``(n, 68, 2)`` tightly and follow their roll."""
    plane = points[..., 0] + 1j * points[..., 1].astype(np.float64)
    right, left, mouth = (
        plane[:, REGIONS[name]].mean(axis=1) for name in ("right_eye", "left_eye", "outer_lips")
    )
    # The eye line alone is unsteady on a turned head, so the line down to the mouth votes too.
    roll = np.angle((left - right) - 1j * (mouth - (left + right) / 2))
    upright = plane * np.exp(-1j * roll)[:, None]
    x, y, side, _ = frames_from_boxes(extent_xywh(np.stack([upright.real, upright.imag], -1))).T
    centre = (x + 1j * y) * np.exp(1j * roll)
    return np.column_stack([centre.real, centre.imag, side, roll])


def boxes_from_frames(frames: Floats) -> Floats:
    """Upright squares ``(n, 4)`` as xywh, with the centres and sides of frames ``(n, 4)``."""
    side = frames[:, 2:3]
    return np.hstack([frames[:, :2] - side / 2, side, side])


def crop_transforms(frames: Floats, size: tuple[int, int], margin: float) -> Floats:
    """Transforms ``(n, 2, 3)`` from crop pixels to picture pixels.

    Each crop has ``size`` (width, height), and its width spans ``margin`` times the frame's side.
    """
    step = frames[:, 2] * margin / size[0]
    cos, sin = step * np.cos(frames[:, 3]), step * np.sin(frames[:, 3])
    linear = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    shift = frames[:, :2] - linear @ ((np.array(size) - 1) / 2)
    return np.concatenate([linear, shift[..., None]], axis=2)


def transform_points(transforms: Floats, points: Floats) -> Floats:
    """Points ``(..., k, 2)`` moved by transforms ``(..., 2, 3)``."""
    return points @ transforms[..., :2].swapaxes(-1, -2) + transforms[..., None, :, 2]


def invert(transforms: Floats) -> Floats:
    """The inverses of transforms ``(..., 2, 3)``."""
    linear = np.linalg.inv(transforms[..., :2])
    return np.concatenate([linear, -linear @ transforms[..., 2:]], axis=-1)
