"""How far a run is: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import TYPE_CHECKING, Self

from facekp_app.messages import say

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """Counts pictures. A run over a single picture shows only its failure."""

    def __init__(self, total: int, *, quiet: bool, results_on_screen: bool) -> None:
        self.total = total
        self.done = self.faces = self.failed = 0
        self._silent = quiet or total < 2
        self._started = self._last_line = time.monotonic()
        has_screen = sys.stderr.isatty() and not results_on_screen
        self._bar = _make_bar(total) if has_screen and not self._silent else None

    def advance(self, *, faces: int = 0, failure: str | None = None) -> None:
        self.done += 1
        self.faces += faces
        if failure:
            self.failed += 1
            say(failure)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self.done)
        elif not self._silent and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(f"{self.done}/{self.total} pictures")

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        if kind is None and not self._silent:
            seconds = time.monotonic() - self._started
            counts = f"{self.faces} faces, {self.failed} failed"
            say(f"{self.done}/{self.total} pictures in {seconds:.1f} s: {counts}")


def _make_bar(total: int) -> "Bar":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("pictures"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        transient=True,
        refresh_per_second=4,
    )
    bar.add_task("", total=total)
    return bar
