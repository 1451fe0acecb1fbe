"""Progress bars with the time remaining, on standard error and only in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Advance = Callable[[int], None]  # moves a bar on by so many steps

_REDRAW_SECONDS = 0.1


class ProgressBars:
    def __init__(self) -> None:
        self._progress: Any = None
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._progress:
            self._progress.stop()

    def add(self, description: str, total: int) -> Advance:
        """A new bar, unless there is nothing to do; the result advances it."""
        if not total or not sys.stderr.isatty():
            return lambda count: None
        if self._progress is None:
            from rich import console, progress

            self._progress = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(elapsed_when_finished=True),
                console=console.Console(stderr=True),
                speed_estimate_period=86_400,  # a fold can take hours
                transient=True,
                auto_refresh=False,  # its thread would keep workers from being forked
            )
            self._progress.start()
        task = self._progress.add_task(description, total=total)
        return partial(self._advance, task)

    def _advance(self, task: Any, count: int) -> None:
        self._progress.advance(task, count)
        if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._progress.refresh()
            self._drawn_at = time.monotonic()


def progress(items: Sequence[Item], description: str) -> Iterator[Item]:
    with ProgressBars() as bars:
        advance = bars.add(description, len(items))
        for item in items:
            yield item
            advance(1)
