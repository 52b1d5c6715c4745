"""Which times may be learned, and with what load. A verdict waits until later steps cannot overturn it."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.monitor.tuning import TUNING


class Change(NamedTuple):
    """The arm has changed: θ by `size` times `directions` (p, k), which may be those of `friction` alone."""

    directions: Array
    size: float
    friction: bool


class Verdict(NamedTuple):
    """On the rows since the last verdict, up to `time`. `load` has ten values per tool."""

    time: float
    clean: bool
    load: Array
    change: Change | None = None


class Ledger:
    """Holds the verdicts that are still open."""

    def __init__(self) -> None:
        self._open: deque[Verdict] = deque()
        self._spoiled_until = self._calm = -np.inf

    def enter(self, time: float, clean: bool, suspect: bool, loads: Sequence[Load]) -> None:
        """Note a step. Something that is not yet understood may have begun before a `suspect` one."""
        load = np.concatenate([load.mean for load in loads])
        self._open.append(Verdict(time, clean and time > self._spoiled_until, load))
        if not suspect:
            self._calm = time

    def spoil(self, start: float, end: float) -> None:
        """Take a span, and a margin around it, as not the arm's own."""
        self._spoiled_until = max(self._spoiled_until, end + TUNING.margin)
        for index in range(len(self._open) - 1, -1, -1):
            if self._open[index].time < start - TUNING.margin:
                break
            self._open[index] = self._open[index]._replace(clean=False)

    def acquit(self, start: float, change: Change) -> None:
        """Take all since `start` as the arm's own after all, but after a `change`."""
        self._spoiled_until, pending = -np.inf, [change]
        for index, verdict in enumerate(list(self._open)):
            if verdict.time >= start:
                self._open[index] = verdict._replace(clean=True, change=pending.pop() if pending else None)

    def close(self, until: float) -> list[Verdict]:
        """Return the verdicts up to a time that are final. With no end to that time, all are."""
        if self._open and until < np.inf:
            until = min(until, max(self._calm, self._open[-1].time - TUNING.windows[-1]) - TUNING.margin)
        closed = []
        while self._open and self._open[0].time <= until:
            closed.append(self._open.popleft())
        return closed
