"""How much a motion would teach a model."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import covariance_root
from probdyn_ros.signals.sample import Motion

NUDGE = 1e-4
ROWS_AT_ONCE = 500


class Information:
    """The rise in the log-determinant of a model's precision, as states (3, N, n) are added to it.

    For a `payload`, only what is learned about an unknown load counts, and the arm's doubt is in its way.
    """

    def __init__(self, model: Model, payload: bool = False) -> None:
        self._regressor = regressor = model.regressor
        self._root = covariance_root(model.belief.covariance)
        self._ignored = len(self._root) if payload else 0  # leading columns of the root
        if payload:
            load = np.eye(len(self._root))[:, regressor.slices["payload"]] @ regressor.mount.unknown
            self._root = np.hstack([self._root, load])
        self._weight = np.sqrt(model.information_rate)[:, None]
        self._precision = np.eye(self._root.shape[1])  # in units of the belief's own spread

    @property
    def gain(self) -> float:
        """The rise so far."""
        return self._gain(self._precision)

    def add(self, states: Array, seconds: Array | float) -> None:
        """Take in consecutive states, each of which stands for `seconds`."""
        self._precision = self._with(states, seconds)

    def gain_with(self, states: Array, seconds: float) -> float:
        """Return what the rise would be with these states too."""
        return self._gain(self._with(states, seconds))

    def slope(self, states: Array, seconds: float) -> Array:
        """Return the gradient (3, N, n) of `gain_with`.

        Friction that switches at standstill is left out of it: that depends on how often a joint turns
        round, not on where the rows happen to fall.
        """
        regressor = self._regressor
        rows = regressor.rows(*states)
        precision, ignored = self._with(states, seconds), slice(self._ignored)
        covariance = self._root @ np.linalg.solve(precision, self._root.T)
        covariance -= self._root[:, ignored] @ np.linalg.solve(
            precision[ignored, ignored], self._root.T[ignored]
        )
        pull = 2 * seconds * (rows * self._weight**2) @ covariance
        smooth = ~regressor.is_friction
        smooth[regressor.slices.get("viscous", slice(0))] = True
        pull *= smooth
        here, slope = np.einsum("sjp,sjp->s", pull, rows), np.empty_like(states)
        for order, joint in np.ndindex(3, states.shape[2]):
            moved, nudge = states.copy(), NUDGE * regressor.robot.unit[joint]
            moved[order, :, joint] += nudge
            slope[order, :, joint] = (np.einsum("sjp,sjp->s", pull, regressor.rows(*moved)) - here) / nudge
        return slope

    def _gain(self, precision: Array) -> float:
        return float(2 * np.log(np.linalg.cholesky(precision).diagonal()[self._ignored :]).sum())

    def _with(self, states: Array, seconds: Array | float) -> Array:
        memory: Memory = {}
        gram, share = np.zeros((len(self._root),) * 2), np.sqrt(np.zeros(states.shape[1]) + seconds)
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
