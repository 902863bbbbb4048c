"""Decoding with OpenCV, for what Pillow cuts to 8 bits, cannot read, or reads slowly."""

import cv2
import numpy as np

from facekp.arrays import Pixels
from facekp.pictures.samples import flatten


def decode_with_opencv(content: bytes) -> Pixels:
    """``(h, w)`` or ``(h, w, 3)`` RGB. Orientation is applied to a TIFF, and to no other format."""
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise OSError("its pixel data cannot be decoded")
    pixels = flatten(samples)
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return pixels
