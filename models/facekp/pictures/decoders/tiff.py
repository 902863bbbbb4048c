"""TIFF: the first page. Both libraries apply its orientation themselves."""

import io
from typing import Any

from PIL import Image
from PIL import TiffImagePlugin as tiff

from facekp.arrays import Pixels
from facekp.errors import UnsupportedPictureError
from facekp.pictures.decoders.base import Decoder
from facekp.pictures.decoders.opencv import decode_with_opencv
from facekp.pictures.decoders.pillow import HeaderStream, to_pixels
from facekp.pictures.orientation import ORIENTATION_TAG, shown_size

_NEW_SUBFILE_TYPE = 254
_DNG_VERSION = 50706


class TiffDecoder(Decoder):
    format = "TIFF"

    def __init__(self, content: bytes) -> None:
        # Only the tags: Pillow's image class refuses floating-point colour outright.
        tags = _first_directory(content)
        if _DNG_VERSION in tags or (tags.get(_NEW_SUBFILE_TYPE) == 1 and tiff.SUBIFD in tags):
            raise UnsupportedPictureError(
                "This is a camera's raw file, whose first picture is only a preview. "
                "Export it as a JPEG or TIFF."
            )
        if tiff.IMAGEWIDTH not in tags or tiff.IMAGELENGTH not in tags:
            raise OSError("its header is missing")
        if _end_of_pixels(tags) > len(content):
            raise OSError("the data ends before the picture does")
        self._content = content
        self._stored_size = (int(tags[tiff.IMAGEWIDTH]), int(tags[tiff.IMAGELENGTH]))
        if min(self._stored_size) < 1:
            raise OSError("it has no pixels")
        self.size = shown_size(self._stored_size, tags.get(ORIENTATION_TAG, 1))
        bits = max(tags.get(tiff.BITSPERSAMPLE, (1,)))
        channels = tags.get(tiff.SAMPLESPERPIXEL, 1)
        self._use_opencv = bits > (8 if channels > 1 else 32)
        self.bytes_per_pixel = 12 + 3 * channels * -(-bits // 8)

    def decode(self, *, grey: bool, step: int) -> Pixels:
        if self._use_opencv:
            return decode_with_opencv(self._content)
        image = tiff.TiffImageFile(io.BytesIO(self._content))
        image.info.pop("xmp", None)  # Pillow would obey an orientation here. Viewers do not.
        # Left to allocate, Pillow would apply its own pixel limit.
        image.im = Image.new(image.mode, self._stored_size, None).im
        return to_pixels(image)


def _first_directory(content: bytes) -> tiff.ImageFileDirectory_v2:
    is_big_tiff = b"+" in content[2:4]
    tags = tiff.ImageFileDirectory_v2(content[: 16 if is_big_tiff else 8])
    if tags.next >= len(content):
        raise OSError("the data ends before its header")
    stream = HeaderStream(content)
    stream.seek(tags.next)
    tags.load(stream)
    return tags


def _end_of_pixels(tags: tiff.ImageFileDirectory_v2) -> int:
    starts: Any = tags.get(tiff.STRIPOFFSETS) or tags.get(tiff.TILEOFFSETS, ())
    lengths: Any = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS, ())
    return max(map(sum, zip(starts, lengths, strict=False)), default=0)
