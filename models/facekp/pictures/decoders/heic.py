"""HEIC: the primary picture. libheif applies the container's rotation; EXIF only repeats it."""

import numpy as np
import pi_heif

from facekp.arrays import Pixels
from facekp.pictures.decoders.base import Decoder
from facekp.pictures.samples import flatten


class HeicDecoder(Decoder):
    format = "HEIC"

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.size = pi_heif.open_heif(content).size

    def decode(self, *, grey: bool, step: int) -> Pixels:
        file = pi_heif.open_heif(self._content)
        # A copy: pi-heif frees the pixels with ``file``, even while an array still views them.
        return flatten(np.asarray(file).copy())
