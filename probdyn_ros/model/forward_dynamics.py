"""From a snapshot and a torque to the acceleration."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.inference.gaussian import Prediction
from probdyn_ros.model.evaluator import Evaluator
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.settings.estimator import Settings

NUDGE = 1e-3  # joint units per second squared
MOST_STEPS = 30
SETTLED = 1e-10  # of the torque


def acceleration(
    regressor: Regressor, settings: Settings, snapshot: Snapshot, states: list[Array], memory: Memory
) -> Prediction:
    """Return the acceleration at which consecutive `states` (N, n) of position, velocity and torque need it.

    Friction grows with the load, and so with the acceleration, which Newton's method therefore solves for.
    The spread is the torque's, to first order.
    """
    position, velocity, torque = states

    def needed(guess: Array) -> Array:
        return Evaluator(regressor, settings, snapshot, dict(memory)).mean(position, velocity, guess)

    def compliance(guess: Array, at_guess: Array) -> Array:
        nudges = np.diag(NUDGE * regressor.robot.unit)
        inertia = np.stack([(needed(guess + nudge) - at_guess) / nudge.sum() for nudge in nudges], axis=-1)
        if (np.linalg.matrix_rank(inertia, 1e-11 * np.abs(inertia).max()) < len(nudges)).any():
            raise ProbdynError(
                "a joint moves no inertia in this model, so it has no acceleration: "
                "learn the model first, or give that link an inertia in the URDF"
            )
        return np.linalg.inv(inertia)

    found = np.zeros_like(position)
    now = needed(found)
    tolerance = SETTLED * np.abs([now, torque]).max()
    for _ in range(MOST_STEPS):
        inverse = compliance(found, now)
        found = found + (inverse @ (torque - now)[..., None])[..., 0]
        now = needed(found)
        if np.abs(now - torque).max() <= tolerance:
            break
    else:
        raise ProbdynError(
            "no acceleration needs that torque, as friction grows faster with the load than a joint's "
            "inertia takes it: learn that joint from brisker motion, or use `pinocchio()`"
        )
    spread = Evaluator(regressor, settings, snapshot, memory).torque(position, velocity, found)
    covariances = spread.parameter_covariance, spread.noise_covariance
    return Prediction(found, *(inverse @ each @ inverse.swapaxes(1, 2) for each in covariances))
