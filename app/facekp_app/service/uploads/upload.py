"""One uploaded picture."""

from facekp.pictures import PictureLimits
from facekp_app.service.uploads.inline import parse_document


class Upload:
    """Collects a picture's bytes. Past the limit it keeps none, and only counts."""

    def __init__(self, limits: PictureLimits, *, filename: str = "") -> None:
        self.filename, self.is_json, self.size = filename, False, 0
        self._limits = limits
        self._chunks: list[bytes] = []

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self._picture_bytes(self.size) > self._limits.max_bytes:
            self._chunks.clear()
        else:
            self._chunks.append(chunk)

    def check_size(self, size: int) -> None:
        self._limits.check_bytes(self._picture_bytes(size))

    def read(self) -> bytes:
        """Hand over the picture's bytes, once. Slow for JSON, so not for the event loop."""
        self.check_size(self.size)
        data = b"".join(self._chunks)
        self._chunks.clear()
        return parse_document(data)[0] if self.is_json else data

    def _picture_bytes(self, size: int) -> int:
        return least_picture_bytes(size) if self.is_json else size


def least_picture_bytes(json_size: int) -> int:
    """What JSON of this size holds at least, allowing for line breaks and escaped characters."""
    return (json_size - 1024) * 2 // 3
