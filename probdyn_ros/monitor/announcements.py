"""What the cell has said about its loads."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Load, Tool
from probdyn_ros.monitor.state_space import Step
from probdyn_ros.monitor.tuning import TUNING


class Announcement(NamedTuple):
    """At `stamp` or soon after, the tool with this index takes `load`. Without one, any tool may change."""

    stamp: int
    tool: int = 0
    load: Load | None = None


class Announcements:
    """Keeps the latest one `pending` until its change of load must have happened.

    That is after a few seconds, or once the arm has dwelt for a gripper to act and has then moved off.
    """

    def __init__(self, tools: tuple[Tool, ...]) -> None:
        self.declared: dict[int, Load] = {}
        self.pending: Announcement | None = None
        self._tools = tools
        self._changes: list[tuple[Tool, Array]] = []
        self._age = self._rested = 0.0

    def open(self, announcement: Announcement, loads: tuple[Load, ...]) -> None:
        """Let one hold from now, when the tools have these `loads`."""
        self.pending, self._age, self._rested, self._before = announcement, 0.0, 0.0, loads
        if load := announcement.load:
            self.declared[announcement.tool] = load
            change = (load.mean - loads[announcement.tool].mean)[:, None] * TUNING.outlier * TUNING.tolerance
            self._changes = [(self._tools[announcement.tool], change)]
        else:
            self.declared, self._changes = {}, [(tool, tool.unknown) for tool in self._tools]

    def advance(self, step: Step) -> None:
        """Move on by a step."""
        self._age += step.seconds
        has_dwelt, moves = self._rested >= TUNING.dwell, step.moving > 0.5
        if not has_dwelt:
            self._rested = 0.0 if moves else self._rested + step.seconds
        if self._age > TUNING.notice or (has_dwelt and moves):
            self.pending, self._changes = None, []

    def awaits(self, loads: tuple[Load, ...]) -> bool:
        """Whether an unknown load has been announced, and the `loads` do not show it yet."""
        if not self.pending or self.pending.load:
            return False
        changes = (
            (new.mean[0] - old.mean[0], new.covariance[0, 0])
            for new, old in zip(loads, self._before, strict=True)
        )
        return all(change**2 <= TUNING.outlier**2 * variance for change, variance in changes)

    def covariance(self, rows: Array) -> Array | float:
        """Return the covariance (n, n) of the torque that the pending change may bring, given Y."""
        columns = (rows[:, tool.columns] @ change for tool, change in self._changes)
        return sum((each @ each.T for each in columns), 0.0)

    def contradictions(self, loads: tuple[Load, ...]) -> tuple[str, ...]:
        """Return a line for each tool whose weighed load is not the declared one."""
        lines = []
        for index, declared in () if self.pending else self.declared.items():
            told, mass, std = declared.mean[0], loads[index].mean[0], np.sqrt(loads[index].covariance[0, 0])
            if abs(mass - told) > 2 * std + TUNING.tolerance * told:
                lines.append(
                    f"the payload on {self._tools[index].link!r} was declared as {told:.3g} kg, but "
                    f"weighs {mass:.3g} kg: the part may have been "
                    f"{'missed or dropped' if mass < told else 'kept or mixed up'}"
                )
        return tuple(lines)
