"""Is the residual out of its interval?"""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.monitor.onset import Onset
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING


def distance(residual: Array, covariance: Array) -> float:
    """Return the squared Mahalanobis distance."""
    return float(residual @ np.linalg.solve(covariance, residual))


def beyond_band(residual: Array, friction: Array, band: Array) -> Array:
    """Return the part of a residual that a stuck joint cannot account for, given the predicted `friction`.

    A resting joint holds anything within ± `band` of the torque without friction. That is a hard bound, so
    testing against it finds far lighter pushes than treating the band as Gaussian noise would.
    """
    used = np.minimum(np.maximum(friction, -band), band)
    return residual - np.minimum(np.maximum(residual, -band - used), band - used)


class Level:
    """For how many seconds the residual has been clearly out of its interval, or back in it.

    `begin` holds the distances that are exceeded at the false-alarm rate, for 0 to n measured efforts.
    """

    def __init__(self, false_alarm_rate: float, joints: int) -> None:
        from scipy.special import chdtri  # slow to import, and `fit` and `predict` never need it

        counts = np.maximum(np.arange(joints + 1), 1)
        self.begin: Array = chdtri(counts, false_alarm_rate)
        self._go_on = chdtri(counts, max(false_alarm_rate, TUNING.going_on))
        self.forget()

    def forget(self) -> None:
        """Start afresh, as the residual has just been explained."""
        self.out_for = self.in_for = 0.0
        self._recent: Array | float = 0.0

    def take(self, step: Step, onset: Onset, doubt: Array, shifted: float) -> None:
        """Judge the residual at the end of a step. `doubt` (n, n) is the covariance of the loads' torque.

        `shifted` is the distance from before a contact, which also keeps that going.
        """
        plain = beyond_band(onset.residual, onset.friction, step.band)
        far = distance(plain, np.diag(step.sliding + step.white) + doubt)
        self.out_for = (self.out_for + step.seconds) * (far > self.begin[onset.measured])
        self.in_for = (self.in_for + step.seconds) * (max(far, shifted) < self._go_on[onset.measured])
        self._recent = self._recent + step.seconds / (TUNING.knock + step.seconds) * (plain - self._recent)

    def is_steady(self, onset: Onset) -> bool:
        """Whether the residual's recent level is larger than its newest jump."""
        return bool(np.sum((np.square(self._recent) - onset.jump**2) / onset.variance) > 0)

    def looks_heavy(self, step: Step, tools: Sequence[Tool]) -> bool:
        """Whether the residual has lately had the pattern of a weight on one of the tools."""
        weights = np.array([step.table[:, tool.columns.start] for tool in tools])
        variance = step.sliding + step.white * step.seconds / (2 * TUNING.knock)
        scores = np.square(weights @ (self._recent / variance))
        return bool((scores > TUNING.suspicion**2 * (weights**2 @ (1 / variance))).any())
