"""From whatever a caller has to a ``Picture``, reading no more than its header."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facekp.errors import UnsupportedPictureError
from facekp.pictures.decoders import decoder_for
from facekp.pictures.decoders.base import Decoder, explaining_failure
from facekp.pictures.decoders.memory import ArrayDecoder, ImageDecoder
from facekp.pictures.formats import identify
from facekp.pictures.limits import DEFAULT_LIMITS, PictureLimits
from facekp.pictures.picture import Picture

Source: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | NDArray[Any] | Image.Image | Picture
)


def open_picture(source: Source, limits: PictureLimits = DEFAULT_LIMITS) -> Picture:
    """Open a path, a file's bytes, a PIL image, or a grey, RGB or RGBA array ``(h, w[, c])``.

    Raises ``UnsupportedPictureError``, ``DamagedPictureError`` or ``TooLargeError``, and for a
    path that cannot be read, ``OSError``.
    """
    if isinstance(source, Picture):
        return source
    picture = Picture(_decoder(source, limits))
    limits.check_size(picture.width, picture.height)
    return picture


def _decoder(source: object, limits: PictureLimits) -> Decoder:
    if isinstance(source, np.ndarray):
        return ArrayDecoder(source)
    if isinstance(source, Image.Image):
        limits.check_size(*source.size)
        with explaining_failure(ImageDecoder.format):
            return ImageDecoder(source)
    if isinstance(source, str | os.PathLike):
        source = _read(source, limits)
    if not isinstance(source, bytes | bytearray | memoryview):
        raise UnsupportedPictureError(
            f"A {type(source).__name__} is not a picture. "
            "Pass a path, a file's bytes, a NumPy array or a PIL image."
        )
    limits.check_bytes(len(source))
    content = bytes(source)
    name = identify(content)
    with explaining_failure(name):
        return decoder_for(name, content)


def _read(path: str | os.PathLike[str], limits: PictureLimits) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        size = os.fstat(file.fileno()).st_size
        limits.check_bytes(size)
        # A pipe reports no size, so it is read to just past the limit.
        return file.read(size or limits.max_bytes + 1)
