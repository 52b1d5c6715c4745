"""Values of θ that some real arm could have."""

from collections.abc import Iterator

import numpy as np

from probdyn_ros.analysis.bodies import body_matrix
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.physical import PossibleSet
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Gaussian, Seed

LEEWAY = 1e-5  # of the prior's std; how far even a parameter that the belief pins exactly may give


class PossibleBelief:
    """A belief about θ, restricted to possible bodies and to rotor inertias that are not negative."""

    def __init__(self, regressor: Regressor, belief: Gaussian) -> None:
        robot, identity = regressor.robot, np.eye(len(belief.mean))
        rotors = identity[regressor.slices.get("rotor", slice(0))]
        self._belief, self._set = belief, PossibleSet(robot.parameters, len(rotors))
        self._constrained = np.vstack([body_matrix(regressor), rotors])
        leeway = rotors.T @ prior.torque_scale(robot)[: len(rotors)] / 100
        leeway[regressor.slices["links"]] = prior.link_std(robot).ravel()
        shared = (belief.covariance + np.diag((LEEWAY * leeway) ** 2)) @ self._constrained.T
        self._precision = np.linalg.inv(self._constrained @ shared)
        self._follow = shared @ self._precision

    def closest(self, parameters: Array) -> Array:
        """Return the possible θ nearest to `parameters` (p,), under the belief's precision."""
        wanted = self._constrained @ parameters
        return parameters + self._follow @ (self._set.closest(wanted, self._precision, 1e-4) - wanted)

    def draws(self, count: int, seed: Seed = None) -> Iterator[Array]:
        """Yield Gaussian draws, each moved to the closest possible θ.

        Rejecting the impossible ones would leave none: most of a link's parameters never show in the torque,
        so they stay as wide as the prior. The move is mostly along those, and so changes the torque little.
        """
        for draw in self._belief.draw(count, seed):
            yield self.closest(draw)
