"""One decoder for each family of formats."""

from facekp.pictures.decoders.base import Decoder
from facekp.pictures.decoders.jpeg import JpegDecoder


def decoder_for(format: str, content: bytes) -> Decoder:
    """Reads the header. A format's library is imported only once that format is met."""
    match format:
        case "JPEG":
            return JpegDecoder(content)
        case "HEIC":
            from facekp.pictures.decoders.heic import HeicDecoder

            return HeicDecoder(content)
        case "TIFF":
            from facekp.pictures.decoders.tiff import TiffDecoder

            return TiffDecoder(content)
        case _:
            from facekp.pictures.decoders.common import CommonDecoder

            return CommonDecoder(format, content)
