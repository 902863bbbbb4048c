"""A detector for each thread, since both kinds keep their last scan's buffers inside."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerThread(Generic[T]):
    def __init__(self, make: Callable[[], T], *, keep_up_to: float) -> None:
        """One that scans more than ``keep_up_to`` pixels is not kept, so its buffers are freed."""
        self._make, self._keep_up_to = make, keep_up_to
        self._local = threading.local()

    def for_scan(self, pixels: int) -> T:
        if pixels > self._keep_up_to:
            return self._make()
        if not hasattr(self._local, "detector"):
            self._local.detector = self._make()
        kept: T = self._local.detector
        return kept
