"""Running a network: uint8 crops in, points out. A runtime is imported only once it is chosen."""

from facekp.engines.batcher import Batcher
from facekp.engines.loading import load_engine
from facekp.engines.protocol import Engine, Prediction

__all__ = ["Batcher", "Engine", "Prediction", "load_engine"]
