"""Velocities and efforts that are not finite, or that leap away and straight back."""

import math
from collections import deque
from collections.abc import Sequence
from operator import gt, sub
from statistics import median

from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import LARGEST, Floats, Reading

WITNESSES = 4
VELOCITY_STEP = 1.0  # rad/s; never a spike
EFFORT_STEP = 0.1  # of the effort's scale; never a spike
HARDEST_HIT = 100  # of the steps that are never a spike
FADE_EVERY = 100  # readings


class SpikeFilter:
    """Blanks single values to NaN, and never drops a reading.

    A step larger than the recent ones holds the stream back until `WITNESSES` more readings show whether
    the new level lasts. But a hit is that sudden too, so an effort needs only the next reading to agree. The
    first values are checked in the same way. `absent` is the reader's stand-in for
    an array that was not sent, which has been counted already.
    """

    def __init__(
        self, joints: Sequence[str], effort_scale: Sequence[float], absent: Floats, faults: Faults
    ) -> None:
        self._joints, self._absent, self._faults = joints, absent, faults
        self._floor = [VELOCITY_STEP] * len(joints)
        self._floor += [EFFORT_STEP * scale for scale in effort_scale]
        self._smallest = min(self._floor)
        self._allowed = list(self._floor)
        self._level: Sequence[float] = [math.inf] * len(self._floor)
        self._held: deque[Reading] = deque()
        self._count = 0

    def push(self, reading: Reading) -> list[Reading]:
        """Take a reading, and return those that are checked."""
        self._count += 1
        if not self._count % FADE_EVERY:
            self._allowed = [max(0.9 * a, floor) for a, floor in zip(self._allowed, self._floor, strict=True)]
        if not self._held:
            values = (*reading.velocity, *reading.effort)
            distance = math.dist(values, self._level)
            if distance < self._smallest or (distance < LARGEST and not self._leaps(values)):
                self._level = values
                return [reading]
        self._held.append(reading)
        for kind, given in ("velocity", reading.velocity), ("effort", reading.effort):
            if given is not self._absent and (total := sum(given)) != total:
                self._faults.note(f"missing {kind}", "%.200s holds NaN", given)
        return self._release(WITNESSES)

    def flush(self) -> list[Reading]:
        """Return the readings still held."""
        return self._release(0)

    def _leaps(self, values: Sequence[float]) -> bool:
        return any(map(gt, map(abs, map(sub, values, self._level)), self._allowed))

    def _release(self, witnesses: int) -> list[Reading]:
        released, count = [], len(self._joints)
        while self._held:
            reading = self._held[0]
            values = [*reading.velocity, *reading.effort]
            leaps = self._leaps(values)
            if leaps and len(self._held) <= witnesses and not self._is_hit(values):
                break
            self._held.popleft()
            if leaps or math.inf in map(abs, values):
                self._blank(values, reading.stamp)
                reading = reading._replace(velocity=values[:count], effort=values[count:])
            self._level = [new if new == new else old for new, old in zip(values, self._level, strict=True)]
            released.append(reading)
        return released

    def _is_hit(self, values: list[float]) -> bool:
        leaps = map(gt, map(abs, map(sub, values, self._level)), self._allowed)
        return len(self._held) > 1 and all(
            self._is_seconded(index, values[index], self._held[1]) for index, leap in enumerate(leaps) if leap
        )

    def _is_seconded(self, index: int, value: float, following: Reading) -> bool:
        """Whether this is an effort that has stepped by what a hit could give, and the next is with it."""
        joint, level = index - len(self._joints), self._level[index]
        if joint < 0 or not abs(value - level) < HARDEST_HIT * self._allowed[index]:
            return False
        return 1 / 4 < (following.effort[joint] - level) / (value - level) < HARDEST_HIT

    def _blank(self, values: list[float], stamp: int) -> None:
        later = [(*reading.velocity, *reading.effort) for reading in self._held]
        found = {}
        for index, (value, level) in enumerate(zip(values, self._level, strict=True)):
            if not (math.isinf(value) or abs(value - level) > self._allowed[index]):
                continue
            around = [x for x in (level, *(other[index] for other in later)) if abs(x) < LARGEST]
            is_hit = bool(self._held) and self._is_seconded(index, value, self._held[0])
            if abs(value) >= LARGEST or (not is_hit and _stands_out(value, around, self._allowed[index])):
                kind, joint = divmod(index, len(self._joints))
                found[("absurd velocity", "absurd effort")[kind]] = self._joints[joint], value
                values[index] = math.nan
            elif math.isfinite(level):
                self._allowed[index] = min(2 * abs(value - level), 4 * self._allowed[index])
        for cause, (name, value) in found.items():
            self._faults.repair(
                cause, "%r spikes to %.6g at %.6f s, which is left out", name, value, stamp / 1e9
            )


def _stands_out(value: float, around: Sequence[float], allowed: float) -> bool:
    if len(around) < 3:  # too few to show how much they scatter
        return bool(around) and min(abs(value - other) for other in around) > 10 * allowed
    middle = median(around)
    spread = sorted(abs(other - middle) for other in around)[(len(around) - 1) // 2]
    return abs(value - middle) > allowed + 8 * spread
