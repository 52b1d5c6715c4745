"""How much a motion would teach a model."""

import numpy as np

from probdyn_ros.analysis.bodies import joint_unit
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import covariance_root
from probdyn_ros.signals.sample import Motion

NUDGE = 1e-4
ROWS_AT_ONCE = 500


class Information:
    """The rise in the log-determinant of a model's precision, as states (3, N, n) are added to it."""

    def __init__(self, model: Model) -> None:
        self._regressor = model.regressor
        self._root = covariance_root(model.belief.covariance)
        self._weight = np.sqrt(model.learning_rate / model.evidence_variance)[:, None]
        self._precision = np.eye(len(self._root))  # in units of the belief's own spread

    @property
    def gain(self) -> float:
        """The rise so far."""
        return float(np.linalg.slogdet(self._precision)[1])

    def add(self, states: Array, seconds: Array | float) -> None:
        """Take in consecutive states, each of which stands for `seconds`."""
        self._precision = self._with(states, seconds)

    def gain_with(self, states: Array, seconds: float) -> float:
        """Return what the rise would be with these states too."""
        return float(np.linalg.slogdet(self._with(states, seconds))[1])

    def slope(self, states: Array, seconds: float) -> Array:
        """Return the gradient (3, N, n) of `gain_with`.

        Friction that switches at standstill is left out of it: that depends on how often a joint turns
        round, not on where the rows happen to fall.
        """
        regressor = self._regressor
        rows = regressor.rows(*states)
        covariance = self._root @ np.linalg.solve(self._with(states, seconds), self._root.T)
        pull = 2 * seconds * (rows * self._weight**2) @ covariance
        smooth = ~regressor.is_friction
        smooth[regressor.slices.get("viscous", slice(0))] = True
        pull *= smooth
        here, slope = np.einsum("sjp,sjp->s", pull, rows), np.empty_like(states)
        for order, joint in np.ndindex(3, states.shape[2]):
            moved, nudge = states.copy(), NUDGE * joint_unit(regressor.robot)[joint]
            moved[order, :, joint] += nudge
            slope[order, :, joint] = (np.einsum("sjp,sjp->s", pull, regressor.rows(*moved)) - here) / nudge
        return slope

    def _with(self, states: Array, seconds: Array | float) -> Array:
        memory: Memory = {}
        gram, share = np.zeros_like(self._precision), np.sqrt(np.zeros(states.shape[1]) + seconds)
        for first in range(0, states.shape[1], ROWS_AT_ONCE):
            block = slice(first, first + ROWS_AT_ONCE)
            position, velocity, acceleration = states[:, block]
            rows = self._regressor.rows(position, velocity, acceleration, memory) * self._weight
            flat = (rows * share[block, None, None]).reshape(-1, len(gram))
            gram += flat.T @ flat
        return self._precision + self._root.T @ gram @ self._root


def information_gain(model: Model, motion: Motion) -> float:
    """Return how far learning from a motion would raise the log-determinant of the posterior precision."""
    information = Information(model)
    information.add(
        np.array([motion.position, motion.velocity, motion.acceleration]), np.gradient(motion.time)
    )
    return information.gain
