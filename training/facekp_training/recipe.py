"""A recipe: every choice of a training run, typed, read from TOML and saved with the run."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from facekp.errors import InvalidOptionError

FORMAT_VERSION = 1
BUNDLED_RECIPES = Path(__file__).parent / "recipes"
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Data:
    sources: tuple[str, ...] = (".",)
    """Folders of label files, or dlib XML files, relative to the data folder."""
    validation: float = 0.1
    """The share of photos held out."""
    share: float = 1.0
    """The share of the remaining photos that is trained on."""
    framing: Literal["points", "box", "picture"] = "points"
    """What a crop is centred on and sized by."""
    proposals: str = ""
    """A file written by ``facekp-train mine``, from which the face score is learned."""
    false_proposals: int = 6000
    """How many of the file's false proposals to use, most face-like first."""
    false_share: float = 0.125
    """The share of each batch that is false proposals."""


@dataclass(frozen=True, kw_only=True)
class Model:
    architecture: str = "resnet18-heatmap"
    settings: dict[str, Any] = field(default_factory=dict)
    input_size: tuple[int, int] = (224, 224)
    channels: Literal[1, 3] = 1
    margin: float = 1.25
    start: str = "imagenet"
    """``random``, ``imagenet``, ``bundled``, or the path of a checkpoint to fine-tune."""
    imagenet: str = "timm/resnet18.tv_in1k"
    """Where the ImageNet weights are: a Hugging Face model, or a safetensors file."""


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Each default changes nothing. Lengths are fractions of the crop's width."""

    shift: float = 0.0
    zoom: float = 1.0
    """The largest factor, in or out."""
    roll: float = 0.0
    """Degrees, either way."""
    any_roll: float = 0.0
    """The chance of a roll from the full circle."""
    stretch: float = 0.0
    """The largest change of aspect and shear."""
    warp: float = 0.0
    """The amplitude of a smooth random bend."""
    peaked: bool = False
    """Draw small shifts, zooms and rolls more often than large ones."""
    mirror: bool = False
    brightness: float = 0.0
    """The largest change, as a share of the value."""
    contrast: float = 0.0
    hue: float = 0.0
    """The largest turn of the colour wheel, where 0.5 is half a turn."""
    gamma: float = 1.0
    shading: float = 0.0
    """The strength of uneven light."""
    blur: float = 0.0
    """This and the following are chances for each crop."""
    noise: float = 0.0
    occlusion: float = 0.0
    border: float = 0.0
    """The chance that the picture's border cuts through the crop."""


@dataclass(frozen=True, kw_only=True)
class Reshaping:
    face_model: str = ""
    """An ICT-FaceKit folder or a ``.npz``, relative to the data folder. Empty turns it off."""
    copies: int = 4
    strength: float = 1.0
    chance: float = 0.5
    """How often a reshaped copy stands in for its original."""


@dataclass(frozen=True, kw_only=True)
class Loss:
    points: Literal["distance", "mse"] = "distance"
    along_contour: float = 1.0
    """The weight of the error along a contour, where labels are least sure, against across it."""
    heat: float = 0.1
    spread: float = 0.1
    score: float = 0.5


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 60
    batch_size: int = 32
    """For each process."""
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    decay: Literal["constant", "linear"] = "linear"
    """``linear`` warms up for 3% of the run, then falls to zero."""
    averaging: float = 0.0
    """The saved weights are a moving average over about this share of the run."""
    validate_every: int = 1
    """Epochs between validations. Each also saves the run."""
    precision: Literal["auto", "mixed", "full"] = "auto"
    """``auto`` is mixed where the processor computes in bfloat16."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    format_version: int = FORMAT_VERSION
    name: str = "custom"
    seed: int = 0
    data: Data = field(default_factory=Data)
    model: Model = field(default_factory=Model)
    augmentation: Augmentation = field(default_factory=Augmentation)
    reshaping: Reshaping = field(default_factory=Reshaping)
    loss: Loss = field(default_factory=Loss)
    schedule: Schedule = field(default_factory=Schedule)


def load_recipe(name_or_path: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Read a recipe file or a bundled recipe, then apply overrides such as ``seed=1``."""
    path = Path(name_or_path)
    if not path.is_file():
        path = BUNDLED_RECIPES / f"{name_or_path}.toml"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in BUNDLED_RECIPES.glob("*.toml")))
        raise InvalidOptionError(f"{name_or_path} is neither a recipe file nor one of: {names}")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InvalidOptionError(f"{path}: {error}") from error
    for override in overrides:
        _override(table, override)
    return recipe_from_table(table)


def recipe_from_table(table: dict[str, Any]) -> Recipe:
    if _convert(int, table.get("format_version", 1), "format_version") > FORMAT_VERSION:
        raise InvalidOptionError("The recipe has a newer format than this release: upgrade facekp")
    return _convert(Recipe, table, "")


def format_recipe(recipe: Recipe) -> str:
    """The recipe as TOML, with every value spelt out."""

    def lines(table: dict[str, Any], prefix: str) -> list[str]:
        nested = {key: value for key, value in table.items() if isinstance(value, dict)}
        text = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in table.items()
            if key not in nested
        ]
        for key, value in nested.items():
            text += ["", f"[{prefix}{key}]", *lines(value, f"{prefix}{key}.")]
        return text

    return "\n".join(lines(asdict(recipe), "")) + "\n"


def _override(table: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise InvalidOptionError(f"{override!r} is not of the form section.name=value")
    *sections, name = key.strip().split(".")
    for section in sections:
        table = table.setdefault(section, {})
        if not isinstance(table, dict):
            raise InvalidOptionError(f"{section} in {key} is not a section of the recipe")
    try:
        table[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        table[name] = text  # A shell has taken the quotes off a string.


def _convert(kind: type[T], value: Any, key: str) -> T:
    """Check a TOML value against a field's type. Training must run where pydantic is missing."""
    origin, arguments = get_origin(kind), get_args(kind)
    result: Any = value
    if is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        prefix = f"{key}." if key else ""
        if unknown := sorted(value.keys() - hints.keys()):
            known = ", ".join(hints)
            raise InvalidOptionError(f"Unknown recipe value {prefix}{unknown[0]}; known: {known}")
        result = kind(**{n: _convert(hints[n], item, prefix + n) for n, item in value.items()})
    elif (
        origin is tuple
        and isinstance(value, list | tuple)
        and (... in arguments or len(value) == len(arguments))
    ):
        result = tuple(_convert(arguments[0], item, key) for item in value)
    elif kind is float and type(value) is int:
        result = float(value)
    elif not (value in arguments if origin is Literal else type(value) is (origin or kind)):
        expected = str(kind).removeprefix("typing.") if origin else kind.__name__
        raise InvalidOptionError(f"Recipe value {key} must be {expected}, not {value!r}")
    checked: T = result
    return checked
