"""Thin adapters that run the service and ``facekp detect`` on a Ray cluster: the ``ray`` extra."""

import os

from facekp.errors import FacekpError

# A cluster's head node sends the reports, so this holds for any that this process starts.
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

try:
    from facekp_app.ray.folders import map_pictures
except ModuleNotFoundError as error:
    raise FacekpError(f"{error.name} is missing: install facekp with its ray extra.") from error

__all__ = ["map_pictures"]
