"""A driver whose efforts have changed their sign or scale."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING


class Fault:
    """`gains` (n,) are the factors on the efforts. A short window gave the first guess at them."""

    def __init__(self, gains: Array) -> None:
        self.gains = gains
        self._sums = np.array([gains, np.ones_like(gains)])

    def refine(self, step: Step, mean: Array) -> None:
        """Take a step in which the efforts were still wrong."""
        torque = step.table[:, :-1] @ mean
        self._sums += np.array([step.table[:, -1], torque]) * torque / (step.slow + step.white) * step.seconds
        self.gains = self._sums[0] / self._sums[1]

    def would_show(self, step: Step, mean: Array, threshold: float) -> bool:
        """Whether the factors would put this step far out of its interval. A small torque hides them."""
        misread = (self.gains - 1) * (step.table[:, :-1] @ mean)
        return bool(misread @ (misread / (step.slow + step.white)) > TUNING.widening * threshold)
