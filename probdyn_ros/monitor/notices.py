"""What the cell has said about its loads."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING

DECLARED_DOUBT = 0.2  # of a declared change; at the contact threshold this excuses the change and no more


class Notice(NamedTuple):
    """At `stamp` or soon after, the tool with this index takes `load`. Without one, any tool may change."""

    stamp: int
    tool: int = 0
    load: Load | None = None


class Notices:
    """`announced` is the time from which a change to an unknown load is allowed for, or None.

    Until the load has been weighed in spite of showing no change, that change is `awaited`.
    """

    def __init__(self, regressor: Regressor) -> None:
        self.waiting: list[Notice] = []
        self.declared: dict[int, Load] = {}
        self._regressor = regressor
        self._changes: dict[int, tuple[float, Array]] = {}
        self._rested, self._moves = 0.0, False
        self.announced: float | None = None
        self.awaited = False

    @property
    def expects(self) -> bool:
        """Whether a change of load would be no surprise now. An arm that has dwelt and left has its part."""
        return self.announced is not None and not (self._moves and self._rested >= TUNING.dwell)

    def open(self, notice: Notice, time: float, old: Load) -> None:
        """Let a notice hold from `time`, when its tool had the load `old`."""
        if notice.load is None:
            self.announced, self.awaited, self._rested = time, True, 0.0
            self.declared, self._changes = {}, {}
        else:
            self.close()
            self.declared[notice.tool] = notice.load
            self._changes[notice.tool] = time + TUNING.notice, notice.load.mean - old.mean

    def close(self) -> None:
        """End the announcement."""
        self.announced, self.awaited = None, False

    def advance(self, step: Step) -> bool:
        """Move on by a step. Return whether the awaited change must have happened, though unseen."""
        self._moves = step.moving > 0.5
        if self._rested < TUNING.dwell:
            self._rested = (self._rested + step.seconds) * (not self._moves)
        if self.announced is not None and step.time > self.announced + TUNING.notice:
            self.announced = None
        return self.awaited and not self.expects

    def covers(self, time: float) -> bool:
        """Whether the cell has spoken of any change of load at this time."""
        return self.announced is not None or self.in_grace(time)

    def in_grace(self, time: float) -> bool:
        """Whether a declared load may still be on its way."""
        return any(time < until for until, _ in self._changes.values())

    def excuse(self, table: Array, time: float) -> Array | float:
        """Return the covariance (n, n) of the torque that a load's change may bring at a table [Y, τ]."""
        tools = self._regressor.tools
        if self.expects:
            columns = [table[:, tool.columns] @ tool.unknown for tool in tools]
        else:
            pending = ((tools[i], change) for i, (until, change) in self._changes.items() if time < until)
            columns = [table[:, tool.columns] @ change[:, None] * DECLARED_DOUBT for tool, change in pending]
        return sum((each @ each.T for each in columns), 0.0)

    def contradictions(self, loads: tuple[Load, ...]) -> tuple[str, ...]:
        """Return a line for each tool whose weighed load is not the declared one."""
        lines = []
        for index, declared in self.declared.items():
            told, mass, std = declared.mean[0], loads[index].mean[0], np.sqrt(loads[index].covariance[0, 0])
            if abs(mass - told) > 2 * std + TUNING.tolerance * told:
                link = self._regressor.tools[index].link
                lines.append(
                    f"the payload on {link!r} was declared as {told:.3g} kg, but "
                    f"weighs {mass:.3g} kg: the part may have been "
                    f"{'missed or dropped' if mass < told else 'kept or mixed up'}"
                )
        return tuple(lines)
