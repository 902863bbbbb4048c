"""Where this process trains, alone or as one of several started by torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from facekp.errors import EngineError


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    ranks: int = 1


@contextmanager
def join_processes(device: str) -> Iterator[Process]:
    """``device`` is ``auto``, ``cpu`` or ``cuda``."""
    place = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(place)
        torch.backends.cudnn.benchmark = True
    elif device == "cuda":
        raise EngineError("Training on cuda was asked for, but torch finds no GPU")
    if not distributed.is_torchelastic_launched():
        yield Process(place)
        return
    distributed.init_process_group("nccl" if place.type == "cuda" else "gloo")
    try:
        yield Process(place, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
