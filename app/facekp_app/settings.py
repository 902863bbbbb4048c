"""Every setting of the service and the command line. Each is also a ``FACEKP_*`` variable.

These are plain dataclasses: importing a settings library would take a sixth of the time that
``facekp detect`` needs for a whole photo.
"""

import difflib
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from facekp.errors import FacekpError
from facekp.pictures import PictureLimits

if TYPE_CHECKING:
    from facekp.pipeline import Pipeline

PREFIX = "FACEKP_"
_UNITS = {"": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


class SettingsError(FacekpError):
    """A setting has a name or a value that cannot be used."""


def _setting(default: Any, expected: str, pattern: str, convert: Callable[[str], Any]) -> Any:
    """A field whose text must match ``pattern``; ``convert`` may also raise ``ValueError``."""
    rule = {"expected": expected, "pattern": pattern, "convert": convert}
    return field(default=default, metadata=rule)


def _within(low: float, high: float, convert: Callable[[str], float]) -> Callable[[str], float]:
    def checked(text: str) -> float:
        if not low <= (value := convert(text)) <= high:
            raise ValueError(text)
        return value

    return checked


def _choice(default: str, *others: str) -> Any:
    names = (default, *others)
    return _setting(default, f"one of {', '.join(names)}", "|".join(names), str.lower)


def _count(default: int | None, *, low: int = 1, high: float = math.inf) -> Any:
    expected = f"a whole number from {low} " + ("up" if high == math.inf else f"to {high}")
    return _setting(default, expected, r"[\d_]+", _within(low, high, int))


def _seconds(default: float) -> Any:
    return _setting(default, "seconds, from 0.001 to 86400", ".+", _within(0.001, 86400, float))


def _size(default: int | None) -> Any:
    def convert(text: str) -> int:
        number = text.lower().rstrip("kmgib")
        return int(float(number) * _UNITS[text[len(number) :].lower()])

    pattern = rf"[\d_.]+ ?({'|'.join(_UNITS)})"
    expected = "a number of bytes, such as 5000000, 64MB or 2GiB"
    return _setting(default, expected, pattern, _within(1, math.inf, convert))


def _path() -> Any:
    return _setting(None, "a path", ".+", lambda text: Path(text).expanduser())


def _flag() -> Any:
    yes, no = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
    return _setting(False, "true or false", "|".join(yes + no), lambda text: text.lower() in yes)


def _origins() -> Any:
    origin = r"(\*|[a-z][\w+.-]*://[\w.:\[\]-]+/?)"
    return _setting(
        (),
        "origins with commas between them, such as https://app.example.com, or *",
        rf"{origin}(\s*,\s*{origin})*",
        lambda text: tuple(each.strip().rstrip("/") for each in text.lower().split(",")),
    )


@dataclass(frozen=True, kw_only=True)
class PipelineSettings:
    """What the service and the commands share. ``None`` means chosen from the machine."""

    model: Path | None = _path()  # noqa: RUF009
    device: Literal["auto", "cpu", "cuda"] = _choice("auto", "cpu", "cuda")
    engine: Literal["auto", "torch", "openvino"] = _choice("auto", "torch", "openvino")
    detector: Literal["dlib", "yunet"] = _choice("dlib", "yunet")
    yunet_weights: Path | None = _path()  # noqa: RUF009
    download: bool = _flag()
    threads: int | None = _count(None, high=1024)
    max_pixels: int = _count(PictureLimits().max_pixels)
    max_bytes: int = _size(PictureLimits().max_bytes)

    @classmethod
    def load(cls, **overrides: object) -> Self:
        """Read the environment. An override that is not ``None`` wins over its variable."""
        _refuse_misspelt_variables()
        rules = {each.name: each.metadata for each in fields(cls)}
        texts = {name: os.environ.get(PREFIX + name.upper(), "").strip() for name in rules}
        texts |= {name: str(value) for name, value in overrides.items() if value is not None}
        values = {}
        for name, text in texts.items():
            if not text:  # Compose passes a variable that is not set on as an empty one.
                continue
            rule = rules[name]
            try:
                if not re.fullmatch(rule["pattern"], text, re.IGNORECASE):
                    raise ValueError(text)
                values[name] = rule["convert"](text)
            except (ValueError, OverflowError):
                source = PREFIX + name.upper()
                if overrides.get(name) is not None:
                    source = f"--{name.replace('_', '-')}"
                shown = "" if name == "api_key" else f", not {text!r}"
                raise SettingsError(f"{source} must be {rule['expected']}{shown}.") from None
        return cls(**values)

    @property
    def picture_limits(self) -> PictureLimits:
        return PictureLimits(max_pixels=self.max_pixels, max_bytes=self.max_bytes)

    def build_pipeline(self) -> "Pipeline":
        import cv2

        from facekp.detectors import load_detector
        from facekp.pipeline import Pipeline

        # Each worker already has a core, so OpenCV's own pool would only compete with them.
        cv2.setNumThreads(1)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        return Pipeline(
            model=self.model,
            device=self.device,
            engine=self.engine,
            detector=load_detector(
                self.detector, weights=self.yunet_weights, download=self.download
            ),
            threads=self.threads,
            limits=self.picture_limits,
        )


@dataclass(frozen=True, kw_only=True)
class Settings(PipelineSettings):
    """The service's settings; docs/operations.md explains each."""

    host: str = _setting("127.0.0.1", "a host name or address", r"[\w.:%-]+", str)
    port: int = _count(8000, low=0, high=65535)
    api_key: str | None = _setting(None, "printable ASCII without spaces", "(?a:[!-~]+)", str)
    cors_origins: tuple[str, ...] = _origins()
    log_level: Literal["info", "debug", "warning", "error"] = _choice(
        "info", "debug", "warning", "error"
    )
    workers: int | None = _count(None, high=1024)
    max_requests: int = _count(256)
    max_memory: int | None = _size(None)
    max_streams: int = _count(32)
    max_files: int = _count(64)
    max_batch_bytes: int = _size(500_000_000)
    max_faces: int = _count(1000)
    max_frames: int = _count(600, low=2)
    max_morph_pixels: int = _count(600_000_000)
    upload_timeout: float = _seconds(15.0)
    request_timeout: float = _seconds(60.0)

    def __repr__(self) -> str:
        return f"Settings(host={self.host!r}, port={self.port}, ...)"  # Never the key.


def _refuse_misspelt_variables() -> None:
    """``FACEKP_APIKEY`` must not start an open service.

    Names far from every setting pass: Kubernetes, for one, makes up its own with this prefix.
    """
    known = [each.name.upper() for each in fields(Settings)]
    for variable in os.environ:
        if not variable.upper().startswith(PREFIX) or variable.removeprefix(PREFIX) in known:
            continue
        name = variable[len(PREFIX) :].upper()
        if close := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            raise SettingsError(f"{variable} is not a setting. Did you mean {PREFIX}{close[0]}?")
