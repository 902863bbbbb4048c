"""The model file: safetensors, with everything needed to use the weights in its header."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from facekp.files import write_atomically

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """What a network is, what it is fed, and where it came from."""

    name: str
    architecture: str
    """A key of ``facekp.networks.ARCHITECTURES``."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of that architecture."""
    input_size: tuple[int, int] = (224, 224)
    """Width and height of a crop."""
    channels: int = 1
    margin: float = 1.25
    """A crop's width over the side of the face's frame."""
    points: int = 68
    calibration: tuple[float, float] | None = None
    """``(a, b)``: the 90% radius in crop pixels is ``a * spread ** b``. None if uncalibrated."""
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    spec: ModelSpec
    tensors: dict[str, NDArray[Any]]


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    header = {"format_version": str(FORMAT_VERSION), "spec": json.dumps(asdict(checkpoint.spec))}
    write_atomically(path, save(checkpoint.tensors, header))


def load_checkpoint(path: Path) -> Checkpoint:
    with safe_open(path, "np") as file:
        fields = json.loads(file.metadata()["spec"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    fields = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    return Checkpoint(ModelSpec(**fields), tensors)
