"""OpenVINO, imported without its usage reports and without its model converter."""

import sys
from importlib import import_module
from typing import Any

from facekp.engines.usage_reports import disable_usage_reports

_CONVERTER = "openvino.tools.ovc"


def import_openvino() -> Any:
    """The ``openvino`` module, with ``convert_model`` loaded on first use.

    The converter is half of the import's time, and serving never needs it.
    """
    disable_usage_reports()
    if "openvino" not in sys.modules:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
        try:
            vars(import_module("openvino")).setdefault("__getattr__", _late_attribute)
        finally:
            sys.modules.pop(_CONVERTER, None)
    return import_module("openvino")


def _late_attribute(name: str) -> Any:
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    return import_module(_CONVERTER).convert_model
