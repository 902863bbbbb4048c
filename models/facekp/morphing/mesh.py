"""The points and triangles that cover a whole picture, face and background."""

import cv2
import numpy as np

from facekp.arrays import Floats, Ints

#: Points on the face's outline, and how far the head reaches past each, over its own distance
#: from the middle of the face. The brows stand for the forehead and hair.
_HEAD_REACH = {
    **dict.fromkeys(range(0, 17, 2), 0.4),
    17: 0.9,
    19: 1.3,
    21: 1.9,
    22: 1.9,
    24: 1.3,
    26: 0.9,
}


def mesh_points(face: Floats, size: tuple[int, int]) -> Floats:
    """A face's points ``(68, 2)``, a ring around the head, and points on the frame."""
    centre = face.mean(axis=0)
    # A face that the border cuts pushes the edge outward, so that the mesh never turns inside out.
    room = 0.05 * np.ptp(face, axis=0)
    low = np.minimum(face.min(axis=0) - room, -0.5)
    high = np.maximum(face.max(axis=0) + room, np.array(size) - 0.5)

    outline = face[list(_HEAD_REACH)]
    outward = outline - centre
    to_edge = np.where(outward > 0, high - outline, outline - low) / (np.abs(outward) + 1e-9)
    reach = np.minimum(list(_HEAD_REACH.values()), 0.7 * to_edge.min(axis=1))
    ring = outline + reach[:, None] * outward

    # Points on the edge keep level with the head, or moving it far would fold the background.
    xs, ys = np.array([low, ring.min(axis=0), centre, ring.max(axis=0), high]).T
    edge = [(x, y) for x in xs for y in ys[[0, -1]]]
    edge += [(x, y) for x in xs[[0, -1]] for y in ys[1:-1]]
    return np.vstack([face, ring, edge])


def triangulate(points: Floats) -> Ints:
    """Delaunay triangles ``(t, 3)`` as rows of ``points`` ``(k, 2)``. Equal points count once."""
    corners = [(x, y) for x, y in points.astype(np.float32).tolist()]
    # OpenCV leaves out slim triangles on the hull unless its own outer corners are far away.
    far = 1000 * (int(np.abs(points).max()) + 1)
    plane = cv2.Subdiv2D((-far, -far, 2 * far, 2 * far))
    plane.insert(corners)
    rows = {corner: row for row, corner in enumerate(corners)}
    triangles = np.reshape(plane.getTriangleList(), (-1, 3, 2)).tolist()
    return np.array([[rows[x, y] for x, y in triangle] for triangle in triangles])
