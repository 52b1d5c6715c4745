"""Efforts that have stopped measuring."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from operator import eq, sub

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Floats

DEAD_AFTER = 0.5  # s
DEAD_TRAVEL = 0.05  # rad
NOTHING = 1e-30  # in any unit; a smaller effort is a zero, or memory that a driver never set
LEAST_FALL = 0.01  # of the effort's scale; a smaller step to zero is a coarse sensor's


@dataclass(slots=True)
class _Stall:
    """An effort that has stayed at `value` since `time`, when the joint was at `position`."""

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
    `measured` says whether any effort has ever been other than zero or NaN. An effort is `needed` (n,)
    from the start, or else from when it has first worked.
    """

    def __init__(self, joints: Sequence[str], scale: Sequence[float], needed: Array, faults: Faults) -> None:
        self.dead: Array = np.zeros(len(joints), bool)
        self._is_needed = needed
        self.measured = False
        self._joints, self._scale, self._faults = joints, scale, faults
        self._last: Floats = (math.nan,) * len(joints)
        self._before: Floats = self._last
        self._stalls: dict[int, _Stall] = {}
        self._missing_since: dict[int, float] = {}
        self._unheard = set(range(len(joints)))

    @property
    def failed(self) -> Array:
        """Which joints (n,) are dead, though their efforts are needed."""
        return self.dead & self._is_needed

    def expect(self, joints: Array) -> None:
        """Take the efforts of these joints (n,) as needed too."""
        self._is_needed |= joints

    def check(self, time: float, position: Floats, effort: Floats) -> Floats:
        """Return the effort, with NaN for joints where it cannot be trusted."""
        if has_zero := not min(map(abs, effort)) > NOTHING:
            effort = [0.0 if abs(value) <= NOTHING else value for value in effort]
        last, before, stalls = self._last, self._before, self._stalls
        self._last, self._before = effort, last
        watching = stalls or self._missing_since or self._unheard
        if not watching and not (has_zero or math.isnan(sum(effort)) or any(map(eq, effort, last))):
            return effort
        if not self.measured and all(self.dead.tolist()) and not any(map(eq, effort, effort)):
            return effort  # a motion without efforts

        checked, dead = list(effort), False
        for joint, value in enumerate(effort):
            if value != value:
                if time - self._missing_since.setdefault(joint, time) > DEAD_AFTER:
                    self.dead[joint] = dead = True
                continue
            if self._missing_since and self._missing_since.pop(joint, None) is not None:
                self.dead[joint] = False
            stall = stalls.get(joint)
            if stall and value == stall.value:
                travel, stall.strayed = abs(position[joint] - stall.position), False
                if time - stall.time > DEAD_AFTER and travel > DEAD_TRAVEL:
                    self.dead[joint] = stall.blank = dead = True
                elif stall.doubted and not stall.blank:
                    stall.blank = travel > 0 or any(abs(step) > 0 for step in map(sub, effort, last))
                if stall.blank:
                    checked[joint] = math.nan
            elif stall and stall.blank and not stall.strayed:
                stall.strayed, checked[joint] = True, math.nan  # one odd value does not revive a sensor
            else:
                if stall:
                    del stalls[joint]
                    self.dead[joint], self._is_needed[joint] = False, True
                first = joint in self._unheard
                fell = not value and (first or self._fell(joint, last[joint], before[joint]))
                if first or fell or value == last[joint]:
                    stalls[joint] = _Stall(value, time, position[joint], first or fell, first and fell)
                    self._unheard.discard(joint)
                if fell:
                    checked[joint] = math.nan
        self.measured = self.measured or any(abs(value) > 0 for value in effort)
        if dead and self.measured and (names := list(compress(self._joints, self.failed.tolist()))):
            detail = "the effort of %.200s is NaN or does not change, and is left out: check the driver"
            self._faults.repair("dead effort", detail, names)
        return checked

    def _fell(self, joint: int, last: float, before: float) -> bool:
        return not (abs(last) <= LEAST_FALL * self._scale[joint] or abs(last) <= 4 * abs(last - before))
