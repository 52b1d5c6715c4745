"""Efforts that have stopped measuring."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq, sub

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Floats

DEAD_AFTER = 0.5  # s
DEAD_TRAVEL = 0.05  # rad


@dataclass
class _Stall:
    """An effort that has stayed at `value`, which may be NaN, since `time`."""

    value: float
    time: float
    position: float
    doubted: bool  # it began with the stream, or with a sudden fall to zero
    blank: bool
    strayed: bool = False


class DeadEfforts:
    """A joint is `dead` while its effort has been NaN for a while, or constant although the joint moves.

    That takes time to see, so an effort that has never changed, or has just fallen to exactly zero, is
    withheld already before. A still, noise-free arm keeps its efforts, apart from zeros at the very start.
    """

    def __init__(self, joints: Sequence[str], faults: Faults) -> None:
        self.dead: Array = np.zeros(len(joints), bool)
        self.measured = False
        self._joints, self._faults = joints, faults
        self._last: Floats = (math.nan,) * len(joints)
        self._before = self._last
        self._stalls: dict[int, _Stall] = {}
        self._known: set[int] = set()

    def check(self, time: float, position: Floats, effort: Floats) -> Floats:
        """Return the effort, with NaN for joints where it cannot be trusted."""
        last, before = self._last, self._before
        self._last, self._before = effort, last
        total = sum(effort)
        settled = not self._stalls and len(self._known) == len(effort)
        if settled and total == total and all(effort) and not any(map(eq, effort, last)):
            return effort

        checked, changing = list(effort), any(abs(step) > 0 for step in map(sub, effort, last))
        for joint, value in enumerate(effort):
            stall, missing = self._stalls.get(joint), value != value
            if stall and not missing and value != stall.value:
                if stall.blank and stall.value == stall.value and not stall.strayed:
                    stall.strayed = True  # one odd value does not bring a sensor back to life
                    continue
                del self._stalls[joint]
                self.dead[joint], stall = False, None
                self._known.add(joint)
            if not stall:
                first = joint not in self._known
                fell = value == 0 and not abs(last[joint]) <= 4 * abs(last[joint] - before[joint])
                if first or fell or missing or value == last[joint]:
                    self._stalls[joint] = _Stall(
                        value, time, position[joint], first or fell, first and not value
                    )
                if fell or (first and not value):
                    checked[joint] = math.nan
                continue
            travel = abs(position[joint] - stall.position)
            stall.strayed = False
            if time - stall.time > DEAD_AFTER and (travel > DEAD_TRAVEL or missing):
                self.dead[joint] = stall.blank = True
            if stall.blank or (stall.doubted and (changing or travel > 0)):
                stall.blank, checked[joint] = True, math.nan
        self._count(effort, checked)
        return checked

    def _count(self, effort: Floats, checked: Floats) -> None:
        self.measured = self.measured or any(abs(value) > 0 for value in effort)
        if not any(map(eq, effort, effort)) or all(map(eq, checked, checked)):
            return
        names = [name for name, dead in zip(self._joints, self.dead.tolist(), strict=True) if dead]
        if names:
            detail = "the effort of %.200s is NaN or does not change, and is left out: check the driver"
            self._faults.repair("dead effort", detail, names)
