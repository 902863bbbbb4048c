"""What the pipeline needs from whatever runs a network."""

from typing import NamedTuple, Protocol

from facekp.arrays import Floats, Pixels
from facekp.checkpoint import ModelSpec


class Prediction(NamedTuple):
    """A network's answer for ``n`` crops, in crop pixels."""

    points: Floats
    """``(n, k, 2)``."""
    spread: Floats
    """``(n, k)``: the network's own idea of each point's error. Zeros if it has none."""
    logit: Floats
    """``(n,)``: the log-odds that the crop shows a face. Zeros if the network does not judge."""


class Engine(Protocol):
    """Runs one network. Safe to call from many threads."""

    spec: ModelSpec
    name: str
    """``torch`` or ``openvino``."""
    device: str
    """``cpu`` or ``cuda``."""

    def __call__(self, crops: Pixels) -> Prediction:
        """Run on ``(n, height, width)`` grey or ``(n, height, width, 3)`` RGB crops, ``n >= 0``."""
        ...
