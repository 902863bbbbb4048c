"""A labelled place in a picture, and how examples are split."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facekp.arrays import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Example:
    """In the picture's pixels."""

    picture: Path
    points: Floats | None = None
    """``(k, 2)``, or None where only the box is known."""
    box_xywh: Floats | None = None
    roll: float = 0.0
    """Of the box, in radians."""
    is_face: bool = True

    @property
    def photo(self) -> str:
        """300-W stores a photo once for each of its faces, as ``name_1``, ``name_2``..."""
        return re.sub(r"_\d$", "", self.picture.stem)


def split(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """All but a ``share`` of the photos, and that share.

    A photo's name alone decides its place in the order, so the split is the same for every seed,
    and a smaller share is part of a larger one.
    """
    photos = sorted({e.photo for e in examples}, key=lambda n: hashlib.sha256(n.encode()).digest())
    chosen = set(photos[: math.ceil(share * len(photos))])
    rest = [example for example in examples if example.photo not in chosen]
    return rest, [example for example in examples if example.photo in chosen]
