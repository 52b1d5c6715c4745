"""What the cell has said about its loads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Load, Tool
from probdyn_ros.monitor.state_space import Step
from probdyn_ros.monitor.tuning import TUNING


class Announcement(NamedTuple):
    """At `stamp` or soon after, the tool with this index takes `load`, or without one, any load."""

    stamp: int
    tool: int
    load: Load | None = None


@dataclass
class _Notice:
    """The load that a tool had `before`, and a root (10, ·) of the covariance of its `change`."""

    before: Load
    change: Array
    age: float = 0.0
    rested: float = 0.0


class Announcements:
    """Keeps each tool's latest one `pending` until its change of load must have happened.

    That is after a few seconds, or once the arm has dwelt for a gripper to act and has then moved off.
    """

    def __init__(self, tools: tuple[Tool, ...]) -> None:
        self.declared: dict[int, Load] = {}
        self.pending: dict[int, _Notice] = {}
        self._tools = tools

    @property
    def unknown(self) -> list[int]:
        """The tools for which a load is pending that has not been declared."""
        return [tool for tool in self.pending if tool not in self.declared]

    def open(self, announcement: Announcement, loads: tuple[Load, ...]) -> None:
        """Let one hold from now, when the tools have these `loads`."""
        tool, load = announcement.tool, announcement.load
        if load:
            self.declared[tool] = load
            change = (load.mean - loads[tool].mean)[:, None] * TUNING.outlier * TUNING.tolerance
        else:
            self.declared.pop(tool, None)
            change = self._tools[tool].unknown
        self.pending[tool] = _Notice(loads[tool], change)

    def prolong(self, tool: int) -> None:
        """Count the seconds of a pending one from now."""
        self.pending[tool].age = 0.0

    def advance(self, step: Step) -> None:
        """Move on by a step."""
        moves = step.moving > 0.5
        for tool, notice in list(self.pending.items()):
            notice.age += step.seconds
            has_dwelt = notice.rested >= TUNING.dwell
            if not has_dwelt:
                notice.rested = 0.0 if moves else notice.rested + step.seconds
            if notice.age > TUNING.notice or (has_dwelt and moves):
                del self.pending[tool]

    def awaits(self, loads: tuple[Load, ...]) -> bool:
        """Whether an unknown load has been announced, and the `loads` do not show it yet."""
        changes = [
            (loads[tool].mean[0] - self.pending[tool].before.mean[0], loads[tool].covariance[0, 0])
            for tool in self.unknown
        ]
        return bool(changes) and all(mass**2 <= TUNING.outlier**2 * variance for mass, variance in changes)

    def covariance(self, rows: Array) -> Array | float:
        """Return the covariance (n, n) of the torque that the changes may bring, given Y."""
        columns = (rows[:, self._tools[tool].columns] @ each.change for tool, each in self.pending.items())
        return sum((each @ each.T for each in columns), 0.0)

    def contradictions(self, loads: tuple[Load, ...]) -> tuple[str, ...]:
        """Return a line for each tool whose weighed load is not the declared one."""
        lines = []
        for index in sorted(self.declared.keys() - self.pending.keys()):
            told, (mean, covariance) = self.declared[index].mean[0], loads[index]
            mass, std = mean[0], np.sqrt(covariance[0, 0])
            if abs(mass - told) > 2 * std + TUNING.tolerance * told:
                lines.append(
                    f"the payload on {self._tools[index].link!r} was declared as {told:.3g} kg, but "
                    f"weighs {mass:.3g} kg: the part may have been "
                    f"{'missed or dropped' if mass < told else 'kept or mixed up'}"
                )
        return tuple(lines)
