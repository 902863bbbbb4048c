"""From a recipe's data section to examples, split into training and validation."""

from dataclasses import dataclass
from pathlib import Path

from facekp.errors import LabelError
from facekp.labels import read_labels
from facekp.topology import POINT_COUNT
from facekp_training.datasets.examples import Example, split
from facekp_training.datasets.proposals import read_proposals
from facekp_training.recipe import Data


@dataclass(frozen=True)
class Split:
    training: list[Example]
    validation: list[Example]


def read_source(path: Path) -> list[Example]:
    """The faces of a folder of ``.pts`` files or of a dlib XML file."""
    return [
        Example(picture=face.picture, points=face.points, box_xywh=face.box_xywh)
        for face in read_labels(path, point_count=POINT_COUNT)
    ]


def labelled_faces(settings: Data, data: Path) -> Split:
    """The faces of the recipe's sources."""
    faces = [face for source in settings.sources for face in read_source(data / source)]
    training, validation = split(faces, settings.validation)
    if not training:
        raise LabelError(f"{data} has too few labelled faces to train on: {len(faces)}")
    return Split(split(training, settings.share)[1], validation)


def proposals(settings: Data, data: Path) -> Split:
    """The true and false proposals of the recipe, if it names any."""
    if not settings.proposals:
        return Split([], [])
    examples = read_proposals(Path(settings.proposals), data)
    faces = [example for example in examples if example.is_face]
    false = [example for example in examples if not example.is_face]
    return Split(*split(faces + false[: settings.false_proposals], settings.validation))
