"""The 68 iBUG points as data.

Left and right are the person's own: the right eye is on the left of an unmirrored picture.
"""

from itertools import pairwise

POINT_COUNT = 68

REGIONS: dict[str, range] = {
    "jaw": range(17),
    "right_brow": range(17, 22),
    "left_brow": range(22, 27),
    "nose": range(27, 36),
    "right_eye": range(36, 42),
    "left_eye": range(42, 48),
    "outer_lips": range(48, 60),
    "inner_lips": range(60, 68),
}

OUTER_EYE_CORNERS = (36, 45)

#: Each line of the face as a run of points. A closed one ends on its first point.
CONTOURS: tuple[tuple[int, ...], ...] = (
    *(tuple(REGIONS[name]) for name in ("jaw", "right_brow", "left_brow")),
    (27, 28, 29, 30),
    (31, 32, 33, 34, 35),
    *(
        (*REGIONS[name], REGIONS[name][0])
        for name in ("right_eye", "left_eye", "outer_lips", "inner_lips")
    ),
)

EDGES: tuple[tuple[int, int], ...] = tuple(edge for line in CONTOURS for edge in pairwise(line))

#: ``points[MIRROR]`` puts the points of a mirrored face back in iBUG order.
MIRROR: list[int] = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55),
    *(64, 63, 62, 61, 60, 67, 66, 65),
]
