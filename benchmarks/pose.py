"""Head pose on real photos: the IMM Face Database's sittings, whose poses are roughly known.

python -m benchmarks.pose
"""

import os
from pathlib import Path

import numpy as np

from facekp import Pipeline

SITTINGS = {
    1: "Frontal, neutral",
    2: "Frontal, smiling",
    5: "Frontal, lit from one side",
    3: "Turned about 30° to the person's right",
    4: "Turned about 30° to the person's left",
}


def main() -> None:
    pipeline = Pipeline()
    print("| 40 people, mean ± standard deviation | Yaw | Pitch | Roll |\n|---|---|---|---|")
    for number, name in SITTINGS.items():
        photos = sorted(Path(os.environ["FACEKP_DATA"], "imm").glob(f"*-{number}?.jpg"))
        # Each photo has one sitter. Any other face is a false one, which is measured elsewhere.
        poses = np.array([faces.pose[faces.confidence.argmax()] for faces in pipeline.map(photos)])
        cells = [f"{angles.mean():+.1f}° ± {angles.std():.1f}" for angles in poses.T]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
