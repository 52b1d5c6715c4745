"""The information that a motion would add to a model: the criterion of a Bayesian D-optimal design."""

import numpy as np

from probdyn_ros.analysis.rows import row_blocks
from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import covariance_root
from probdyn_ros.signals.sample import Motion

NUDGE = 1e-4


class Information:
    """The rise in the log-determinant of a model's precision, as states (3, N, n) are added to it.

    For a `payload`, only an unknown load's precision counts, and the arm's own are nuisance parameters.
    """

    def __init__(self, model: Model, payload: bool = False) -> None:
        self._regressor = regressor = model.regressor
        self._root = covariance_root(model.belief.covariance)
        self._nuisance = len(self._root) if payload else 0  # leading columns of the root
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

    def gradient(self, states: Array, seconds: float) -> Array:
        """Return the gradient (3, N, n) of `gain_with`.

        Friction that switches at standstill is left out of it: that depends on how often a joint turns
        round, not on where the rows happen to fall.
        """
        regressor = self._regressor
        precision, nuisance = self._with(states, seconds), slice(self._nuisance)
        root, nuisance_root = self._root, self._root[:, nuisance]
        covariance = root @ np.linalg.solve(precision, root.T)
        covariance -= nuisance_root @ np.linalg.solve(precision[nuisance, nuisance], nuisance_root.T)
        rows = regressor.rows(*states)
        by_rows = 2 * seconds * (rows * self._weight**2) @ covariance
        switching = regressor.is_friction.copy()
        switching[regressor.slices.get("viscous", slice(0))] = False
        by_rows[..., switching] = 0
        here, gradient = np.einsum("sjp,sjp->s", by_rows, rows), np.empty_like(states)
        for order, joint in np.ndindex(3, states.shape[2]):
            moved, nudge = states.copy(), NUDGE * regressor.robot.unit[joint]
            moved[order, :, joint] += nudge
            there = np.einsum("sjp,sjp->s", by_rows, regressor.rows(*moved))
            gradient[order, :, joint] = (there - here) / nudge
        return gradient

    def _gain(self, precision: Array) -> float:
        return float(2 * np.log(np.linalg.cholesky(precision).diagonal()[self._nuisance :]).sum())

    def _with(self, states: Array, seconds: Array | float) -> Array:
        gram, share = np.zeros((len(self._root),) * 2), np.sqrt(np.broadcast_to(seconds, states.shape[1]))
        for block, rows in row_blocks(self._regressor, states):
            flat = (rows * self._weight * share[block, None, None]).reshape(-1, len(gram))
            gram += flat.T @ flat
        return self._precision + self._root.T @ gram @ self._root


def information_gain(model: Model, motion: Motion) -> float:
    """Return how far learning from a motion would raise the log-determinant of the posterior precision."""
    information = Information(model)
    states = np.array([motion.position, motion.velocity, motion.acceleration])
    information.add(states, np.gradient(motion.time))
    return information.gain
