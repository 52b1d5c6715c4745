"""Which times may be learned, and with what load: a fixed-lag smoother over the bank's hypotheses."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.bank import FilterBank
from probdyn_ros.monitor.causes import Change
from probdyn_ros.monitor.state_space import Layout
from probdyn_ros.monitor.tuning import TUNING


class Label(NamedTuple):
    """For the rows since the last label, up to `time`: whether they are `free` of contact, their `load` (ten
    values for each tool), and the `changes` of the arm that came before them.
    """

    time: float
    free: bool
    load: Array
    changes: tuple[Change, ...]


class Probation:
    """Holds each step for long enough that a contact which began with it would have been suspected."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._times: list[float] = []
        self._free: list[bool] = []
        self._barred_until, self._touched = -np.inf, 0.0

    def hold(self, time: float, learning: bool) -> None:
        """Note the end of a step."""
        self._times.append(time)
        self._free.append(learning and time > self._barred_until)

    def bar(self, start: float, end: float) -> None:
        """Keep a span that ends about now from being learned, with a margin on both sides."""
        first = bisect_left(self._times, start - TUNING.margin)
        self._free[first:] = [False] * (len(self._free) - first)
        self._barred_until = max(self._barred_until, end + TUNING.margin)

    def bar_contact(self, start: float, end: float) -> None:
        """The same for a contact that has been felt."""
        self.bar(start, end)
        self._touched = end

    def bar_suspects(self, bank: FilterBank, now: float) -> None:
        """The same for each force that is not ruled out. That takes more after a contact, or at the start."""
        for history in bank.suspects(TUNING.decisive * (2 if now < self._touched + TUNING.horizon else 1)):
            if history is bank.history or history[-1].time < now - TUNING.slow:  # a newer one is a mere guess
                self.bar(history[-1].time, now)

    def release(self, bank: FilterBank, until: float) -> list[Label]:
        """Return the labels up to a time that are final. With no end to that time, all are."""
        history, latest = bank.history, bank.parameters[0]
        if self._times and until < np.inf:
            until = min(until, self._times[-1] - TUNING.margin - TUNING.slow)
        count, labels = bisect_right(self._times, until), []
        for time, free in zip(self._times[:count], self._free, strict=False):
            parameters = next((event.mean for event in history if event.time >= time), latest)
            begun = [event for event in history if free and event.time < time and not event.told]
            for event in begun:
                event.told = True
            changes = tuple(filter(None, (event.cause.change() for event in begun)))
            labels.append(Label(time, free, parameters[self._layout.loads], changes))
        del self._times[:count], self._free[:count]
        return labels
