"""How the recent predictions have fared."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Z_95

MEMORY = 10.0  # s


class Coverage:
    """Tracks each joint's coverage and error on predictions made before the effort was seen."""

    def __init__(self, joints: int) -> None:
        self._sums = np.zeros((3, joints))

    def add(self, residual: Array, std: Array, seconds: float) -> None:
        """Take rows (N, n) that span `seconds`; NaN is left out."""
        seen = ~np.isnan(residual)
        sums = np.array([seen, np.abs(residual) > Z_95 * std, np.where(seen, residual**2, 0)]).sum(axis=1)
        self._sums = self._sums * np.exp(-seconds / MEMORY) + sums * (seconds / len(residual))

    @property
    def covered(self) -> Array:
        """The share of efforts inside the 95 % interval, shape (n,)."""
        return 1 - self._sums[1] / np.maximum(self._sums[0], 1e-100)

    @property
    def error(self) -> Array:
        """The RMS residual, shape (n,)."""
        return np.sqrt(self._sums[2] / np.maximum(self._sums[0], 1e-100))
