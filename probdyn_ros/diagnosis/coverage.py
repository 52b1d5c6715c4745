"""How the recent predictions have fared."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Z_95

MEMORY = 10.0  # s
LEAST_COVERAGE = 0.8  # of the efforts; a model whose own 95 % intervals hold fewer does not describe the arm


class Coverage:
    """Tracks each joint's coverage and error on predictions made before the effort was seen."""

    def __init__(self, joints: int) -> None:
        self._sums = np.zeros((4, joints))

    def add(self, residual: Array, std: Array, own_std: Array, seconds: float) -> None:
        """Take rows (N, n) that span `seconds`, with the published and the model's std. NaN is left out."""
        seen, least = ~np.isnan(residual), np.abs(residual) / Z_95
        sums = np.array([seen, least > std, np.where(seen, residual**2, 0), least > own_std]).sum(axis=1)
        self._sums = self._sums * np.exp(-seconds / MEMORY) + sums * (seconds / len(residual))

    @property
    def covered(self) -> Array:
        """The share of efforts inside the published 95 % interval, shape (n,)."""
        return 1 - self._sums[1] / np.maximum(self._sums[0], 1e-100)

    @property
    def own(self) -> Array:
        """The same for the model's own interval, before any correction."""
        return 1 - self._sums[3] / np.maximum(self._sums[0], 1e-100)

    @property
    def error(self) -> Array:
        """The RMS residual, shape (n,)."""
        return np.sqrt(self._sums[2] / np.maximum(self._sums[0], 1e-100))
