"""Adaptive conformal inference (Gibbs and Candès, 2021): intervals that correct themselves from their misses.

    std ← std · exp(x · s)        s ← s + RATE · Δt · (missed − 0.05) · x

The sum of (missed − 0.05) Δt over a run is s / RATE, which is bounded. So the share of misses tends to 5 %,
whatever the errors are. x has the shares of the variance, so a familiar cycle does not narrow the intervals
on new motion.
"""

from collections import deque

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Z_95, Prediction
from probdyn_ros.model.evaluator import Expected

MISSES = 0.05
RATE = 8.0  # per s; an interval that is never missed narrows by up to a third in a second
BOUNDS = np.log([1 / 30, 1000])  # exact efforts, or a stream of nonsense, must not wind s up without end
ONSET = 10.0  # s for which a force may rise before it is felt
REST = 1.0  # s; a shorter stop is part of the motion


class IntervalScale:
    """Scales what is published, and nothing else: the monitor's tests would swallow a slow push with it.

    `factor` (n,) is the last that was applied.
    """

    def __init__(self, joints: int) -> None:
        self.factor = np.ones(joints)
        self._logs = self._in_motion = np.zeros((3, joints))
        self._time = self._rested = 0.0
        self._earlier: deque[tuple[float, Array]] = deque()

    def applied(self, expected: Expected, moving: bool) -> Prediction:
        """Return the effort's prediction with the corrected spread. A rest does not narrow a move's."""
        if moving:
            if self._rested > REST:
                self._logs = np.maximum(self._logs, self._in_motion)
            self._in_motion, self._rested = self._logs, 0.0
        factors = np.exp((expected.shares * self._logs).sum(axis=1))
        self.factor = factors[-1]
        return expected.effort.scaled(factors)

    def learn(self, errors: Array, shares: Array, seconds: float) -> None:
        """Take the errors (N, n) of some `seconds` without contact, in published stds."""
        self._time += seconds
        self._rested += seconds
        self._earlier.append((self._time, self._logs))
        while self._earlier[0][0] < self._time - ONSET:
            self._earlier.popleft()
        missed = np.where(np.isnan(errors), 0, (np.abs(errors) > Z_95) - MISSES)
        step = RATE * seconds / len(errors) * (missed[:, None] * shares).sum(axis=0)
        self._logs = (self._logs + step).clip(*BOUNDS)

    def take_back(self) -> None:
        """Undo the widening of the last seconds, since a contact or a new load has come to light."""
        if self._earlier:
            least = np.min([logs for _, logs in self._earlier], axis=0)
            self._logs, self._in_motion = np.minimum([self._logs, self._in_motion], least)
            self._earlier.clear()
