"""Keeping OpenVINO and NNCF from reporting usage."""

import sys


def disable_usage_reports() -> None:
    """Call before importing ``openvino`` or ``nncf``, which report usage as they are imported.

    Both send through the package ``openvino_telemetry`` and fall back on a stub where it is
    missing. Marking it as missing needs no opt-out file in the user's home, and no variable that
    child processes would inherit.
    """
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
