"""Do the intervals hold what they claim? If not, widen them until they do."""

import numpy as np

from probdyn_ros.base.arrays import Array

Z95 = 1.96
MEMORY = 10.0  # s
GAIN = 0.5  # per s; at full miss, the log of the scale grows this fast
TOLERATED = 0.06  # the share of misses above which the scale grows
MOST_SCALE = 10.0


class Coverage:
    """Tracks each joint's coverage and error on predictions made before the effort was seen."""

    def __init__(self, scale: Array) -> None:
        self.scale = scale
        self._sums = np.zeros((3, len(scale)))

    def add(self, residual: Array, std: Array, seconds: float, moving: bool, correct: bool) -> None:
        """Take rows (N, n) that span `seconds`; NaN is left out. The scale moves only if `correct`."""
        seen = ~np.isnan(residual)
        sums = np.array([seen, np.abs(residual) > Z95 * std, np.where(seen, residual**2, 0)]).sum(axis=1)
        sums *= seconds / len(residual)
        self._sums = self._sums * np.exp(-seconds / MEMORY) + sums
        if correct:
            step = GAIN * (sums[1] - TOLERATED * sums[0])
            if not moving:
                # Rest is easy to predict, and must not talk the scale down for the next motion.
                step = np.where(self.covered < 1 - 2 * TOLERATED, np.maximum(step, 0), 0)
            self.scale = np.minimum(np.maximum(self.scale * np.exp(step), 1), MOST_SCALE)

    @property
    def covered(self) -> Array:
        """The share of efforts inside the 95 % interval, shape (n,)."""
        return 1 - self._sums[1] / np.maximum(self._sums[0], 1e-100)

    @property
    def error(self) -> Array:
        """The RMS residual, shape (n,)."""
        return np.sqrt(self._sums[2] / np.maximum(self._sums[0], 1e-100))
