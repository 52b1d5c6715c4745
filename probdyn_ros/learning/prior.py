"""The prior on θ: centred on the URDF, and as wide as this arm has proved the URDF to be wrong."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.evidence import Structure
from probdyn_ros.learning.tuning import TUNING

FINGER_DOUBT = 1e-4  # of a link's


class Prior:
    """Effort limits play no part in it, and nor do a URDF's damping and friction: all are often made up."""

    def __init__(self, regressor: Regressor) -> None:
        robot, terms = regressor.robot, regressor.terms
        self._regressor, self._support = regressor, regressor.support()
        zeros = regressor.slices.get("offset")
        own_zero = zeros and self._support == np.arange(zeros.start, zeros.stop)[:, None]
        self._constant = None if own_zero is None else own_zero.argmax(axis=1)
        self._guess = prior.guessed_torque_scale(robot)
        bodies = prior.link_std(robot)
        # The arm's efforts cannot tell a finger's mass from its hand's, so the hand takes all the doubt.
        fingers = np.isin(robot.movers, list(regressor.roles.fingers(robot.movers)))
        fingers[[tool.joint for tool in regressor.tools]] = False
        bodies[fingers] *= FINGER_DOUBT
        self._bodies = np.concatenate([bodies.ravel(), np.zeros(10)])
        kinds = np.where(prior.lacks_inertia(robot), "unknown link", "link").tolist()
        for tool in regressor.tools:
            kinds[tool.joint] = "tool link"  # URDFs omit grippers
        families = [f"{kind} {power}" for kind in kinds for power in prior.POWERS] + ["payload"] * 10
        families += [f"term {term.family or term.name}" for term in terms for _ in robot.joints]
        names, self._family = np.unique(families, return_inverse=True)
        self._most = np.where(np.char.startswith(names, "term "), TUNING.most_widening, np.inf)
        self._coupling = np.eye(len(regressor.names))
        alike = np.linalg.inv(TUNING.likeness + (1 - TUNING.likeness) * np.eye(len(robot.joints)))
        for block in (regressor.slices[term.name] for term in terms if term.is_passive):
            self._coupling[block, block] = alike

    def torque_scale(self, urdf_error: Array) -> Array:
        """Return a large torque for each joint (n,).

        `urdf_error` (2, n) holds the seconds for which each joint has moved, and the integral of the URDF's
        squared error over them. A resting joint hides its friction, so it takes after those that move.
        """
        seconds, squares = urdf_error
        seen = TUNING.scale_over_error * np.sqrt(squares / np.maximum(seconds, 1e-9))
        ratio = np.log(np.maximum(seen / self._guess, 1e-4))
        share = seconds / (seconds + TUNING.guess_seconds)
        pooled = (share @ ratio + 0.1 * np.log(TUNING.unseen)) / (share.sum() + 0.1)
        return self._guess * np.exp(share * ratio + (1 - share) * pooled)

    def unseen_friction(self, urdf_error: Array) -> Array:
        """Return the std (n,) of friction that a joint may still show, if it has hardly moved.

        The prior lets such a joint take after the others. That serves the mean, but is no proof.
        """
        return TUNING.unseen_friction * self._guess * np.exp(-urdf_error[0] / TUNING.guess_seconds)

    def structure(self, urdf_error: Array) -> Structure:
        """Return the prior that goes with that error."""
        regressor, scale = self._regressor, self.torque_scale(urdf_error)
        drives = [term.spread * scale ** (not term.dimensionless) for term in regressor.terms]
        return Structure(
            mean=regressor.urdf_parameters,
            std=np.concatenate([self._bodies, *drives]),
            family=self._family,
            most=self._most,
            support=self._support,
            noise_std=TUNING.noise_guess * scale,
            misfit_std=TUNING.hidden_misfit * scale / TUNING.scale_over_error,
            constant=self._constant,
            coupling=self._coupling,
        )
