"""The torque that holds the arm still, as the model had it when it was commissioned.

A floating arm is commanded just that torque, so a change in it is the one that moves a machine.
"""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import rest_rows
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import variances
from probdyn_ros.model import spread
from probdyn_ros.model.snapshot import Snapshot

MOST_POSES = 16
COMMISSIONING = 60.0  # s of motion, after which a first run need not end for its model to be the baseline
SURE = 3.0  # stds


class Holding(NamedTuple):
    """At k learned poses: the `position`, and the bare arm's `torque` with its `std`, all (k, n)."""

    position: Array
    torque: Array
    std: Array

    @classmethod
    def of(cls, regressor: Regressor, arm: Snapshot) -> "Holding":
        """Return that of a model without its loads."""
        position = arm.experience.states(regressor.robot)[0]
        position = (
            position[:: len(position) // MOST_POSES + 1] if len(position) else np.zeros((1, len(arm.noise)))
        )
        rows = rest_rows(regressor, position)
        torque, own = rows @ arm.mean, variances(rows, arm.covariance) * arm.factors[spread.PARAMETERS]
        return cls(position, torque, np.sqrt(own + spread.between_runs(arm, torque, 0 * torque)))

    def moved(self, regressor: Regressor, arm: Array, loaded: Array) -> tuple[Array, Array]:
        """Return by how much (n,) it has moved, as an RMS, for θ with its loads. Then the same for θ without
        them, but zero where that is within what the model had allowed for.
        """
        rows = rest_rows(regressor, self.position)
        whole, bare, std = (
            np.sqrt(np.mean(each**2, axis=0))
            for each in (rows @ loaded - self.torque, rows @ arm - self.torque, self.std)
        )
        return whole, np.where(bare > SURE * std, bare, 0.0)
