"""Adaptive conformal inference (Gibbs and Candès, 2021): intervals that correct themselves from their misses.

    std ← std · exp(x · s)        s ← s + RATE · Δt · (missed − 0.05) · x

The sum of (missed − 0.05) Δt over a run is s / RATE, which is bounded. So the share of misses tends to 5 %,
whatever the errors are. x has the shares of the variance, and rest and motion each have their own s. A
familiar cycle therefore does not narrow the intervals on new motion, nor a rest those of the next move.
"""

from collections import deque

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Z_95, Prediction
from probdyn_ros.model.evaluator import Expected

MISSES = 0.05
RATE = 6.0  # per s; an interval that is never missed narrows by up to a quarter in a second
BOUNDS = np.log([1 / 30, 1000])  # exact efforts, or a stream of nonsense, must not wind s up without end
ONSET = 5.0  # s for which a force may rise before it is felt


class IntervalScale:
    """Scales what is published, and nothing else: the monitor's tests would swallow a slow push with it.

    `factor` (n,) is the last that was applied.
    """

    def __init__(self, joints: int) -> None:
        self.factor = np.ones(joints)
        self._logs, self._time = np.zeros((2, 3, joints)), 0.0
        self._earlier: deque[tuple[float, Array]] = deque()

    def applied(self, expected: Expected, moving: bool) -> Prediction:
        """Return the effort's prediction with the corrected spread."""
        factors = np.exp((expected.shares * self._logs[int(moving)]).sum(axis=1))
        self.factor = factors[-1]
        return expected.effort.scaled(factors)

    def learn(self, errors: Array, shares: Array, moving: bool, seconds: float, suspected: bool) -> None:
        """Take the errors (N, n) of the last `seconds`, in published stds.

        While a force is `suspected`, the intervals stay at most as wide as they were before.
        """
        if not (suspected and self._earlier):
            self._time += seconds
            self._earlier.append((self._time, self._logs))
            while self._earlier[0][0] < self._time - ONSET:
                self._earlier.popleft()
        missed = np.where(np.isnan(errors), 0, (np.abs(errors) > Z_95) - MISSES)
        logs = self._logs.copy()
        logs[int(moving)] += RATE * seconds * (missed[:, None] * shares).mean(axis=0)
        self._logs = logs.clip(BOUNDS[0], self._earlier[-1][1] if suspected else BOUNDS[1])

    def take_back(self) -> None:
        """Undo the widening of the last seconds, since a contact or a new load has come to light."""
        if self._earlier:
            self._logs = np.minimum(self._logs, self._earlier[0][1])
            self._earlier.clear()
