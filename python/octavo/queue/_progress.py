"""A line on standard error that redraws itself."""

import sys
from time import monotonic

from octavo.queue._settings import Stats

_WIDTH = 24


class ProgressBar:
    def __init__(self) -> None:
        self._shown = ""
        self._start: tuple[float, int] | None = None

    def show(self, stats: Stats, unfinished: int) -> None:
        ended = stats.done + stats.dead
        self._start = self._start or (monotonic(), ended)
        total = ended + unfinished
        filled = _WIDTH * ended // max(total, 1)
        line = f"[{'#' * filled:<{_WIDTH}}] {ended:,} of {total:,} tasks"
        if stats.dead:
            line += f", {stats.dead:,} dead"
        if unfinished and ended > self._start[1]:
            line += f", {(ended - self._start[1]) / (monotonic() - self._start[0]):,.1f} a second"
        if line != self._shown:
            print(f"\r{line:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = line

    def end(self, stats: Stats) -> None:
        self.show(stats, stats.pending)
        print(file=sys.stderr)
