"""Following faces through video."""

from facekp.tracking.tracker import Tracker

__all__ = ["Tracker"]
