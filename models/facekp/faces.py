"""The result of every search: the faces of one picture as aligned arrays."""

from dataclasses import dataclass

from facekp.arrays import Floats, Ints
from facekp.geometry import extent_xywh


@dataclass(frozen=True, kw_only=True, eq=False)
class Faces:
    """``n`` faces in the pixels of the original picture as a viewer shows it."""

    keypoints: Floats
    """``(n, 68, 2)`` as x, y in iBUG order."""
    confidence: Floats
    """``(n,)`` from 0 to 1."""
    uncertainty: Floats | None
    """``(n, 68)``: the radius in pixels that holds the true point 90% of the time."""
    image_size: tuple[int, int]
    """Width and height."""
    model: str
    track_ids: Ints | None = None
    """``(n,)`` where the faces come from a tracker."""

    def __len__(self) -> int:
        return len(self.keypoints)

    @property
    def boxes_xywh(self) -> Floats:
        """``(n, 4)``: the smallest upright rectangle around each face's keypoints."""
        return extent_xywh(self.keypoints)
