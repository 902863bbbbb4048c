"""Read one result as JSON on standard input, and fail unless it is right for astronaut.jpg."""

import json
import math
import sys

# Where the photo shows them, by iBUG number: the outer eye corners and the tip of the nose.
EXPECTED = {36: (195, 101), 45: (255, 104), 30: (225, 127)}

(face,) = json.load(sys.stdin)["faces"]
assert len(face["keypoints"]) == 68
for index, expected in EXPECTED.items():
    assert math.dist(face["keypoints"][index], expected) < 6, (index, face["keypoints"][index])
print("Found the face, with its points in place.")
