"""Friction and the sensors' zeros change as an arm warms and cools. A small filter of their own follows them.

The evidence is taught the efforts without that drift, so it never has to forget.
"""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.tuning import TUNING

GROWS_WITH_SPEED = ("viscous", "saturating", "root")


def directions(regressor: Regressor, mean: Array, misfit: Array) -> Array:
    """Return (p, 3 n) changes of θ: per joint, all friction doubled, dry traded for viscous, zero moved."""
    found = np.zeros((len(mean), 3, len(regressor.robot.joints)))
    for term in regressor.terms:
        block = regressor.slices[term.name]
        if term.friction:
            # Warmth lowers both kinds. A slow motion shows only the dry kind, and would miss the other.
            found[block, 0] = np.diag(mean[block])
            found[block, 1] = found[block, 0] * (
                TUNING.trade if term.name in GROWS_WITH_SPEED else -TUNING.trade
            )
    found[:, 2] = zero_columns(regressor, TUNING.zero * np.sqrt(misfit))
    return found.reshape(len(mean), -1)


def zero_columns(regressor: Regressor, size: Array) -> Array:
    """Return the changes of θ (p, n) that move each sensor's zero by `size` (n,)."""
    found = np.zeros((len(regressor.names), len(size)))
    if "offset" in regressor.slices:
        found[regressor.slices["offset"]] = np.diag(size)
    return found


class Drift(NamedTuple):
    """How far the arm is along the `directions` from its first training: (3 n,) and (3 n, 3 n)."""

    mean: Array
    covariance: Array

    @classmethod
    def none(cls, joints: int) -> "Drift":
        """Return the state of an arm that has only just been met."""
        return cls(np.zeros(3 * joints), np.zeros((3 * joints, 3 * joints)))

    def predicted(self, std: float) -> "Drift":
        """Return the belief after a random walk. That adds no doubt beyond a bound, however long it lasts."""
        values, axes = np.linalg.eigh(self.covariance)
        values = np.maximum(values, np.minimum(values + std**2, TUNING.most_drift**2))
        return Drift(self.mean, axes * values @ axes.T)

    def stepped(self, std: Array | float) -> "Drift":
        """Return the belief after a sudden step of `std` (3 n,), unless it is that unsure already."""
        added = np.maximum(np.square(std) - self.covariance.diagonal(), 0)
        return Drift(self.mean, self.covariance + np.diag(added))

    def rescaled(self, factor: Array) -> "Drift":
        """Return the same belief once the zeros' directions have shrunk by `factor` (n,)."""
        scale = np.append(np.ones(2 * len(factor)), factor)
        return Drift(self.mean * scale, self.covariance * np.outer(scale, scale))

    def updated(self, columns: Array, residual: Array) -> "Drift":
        """Take in observations (K,) of `columns` (K, 3 n) times the change, with noise of unit variance."""
        gain = np.eye(len(self.mean)) + self.covariance @ columns.T @ columns
        covariance = np.linalg.solve(gain, self.covariance)
        return Drift(self.mean + covariance @ (residual @ columns), (covariance + covariance.T) / 2)
