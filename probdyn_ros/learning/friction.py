"""Friction as a whole, and not term by term."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Gaussian, variances
from probdyn_ros.model.experience import Experience

MULTIPLES = 2.0 ** np.arange(7)  # of the top speed that was learned
STATES = 64
SLOWEST, USUAL = 0.02, 0.5  # rad/s


def rising(regressor: Regressor, belief: Gaussian, top_speed: Array) -> Array:
    """Return the most likely θ whose sliding friction rises with speed, from `top_speed` (n,) on.

    Within a slow lesson the terms that grow with speed look alike, and can cancel there and diverge beyond.
    """
    motors = np.maximum(np.abs(regressor.transmission) @ top_speed, SLOWEST)
    rows = np.linalg.inv(regressor.transmission.T) @ regressor.friction_rows(np.outer(MULTIPLES, motors))
    slopes = np.diff(rows, axis=0).reshape(-1, len(belief.mean))
    if (slopes @ belief.mean >= 0).all():
        return belief.mean
    from scipy.optimize import nnls  # slow to import

    # The dual of: least (θ − μ)ᵀ Σ⁻¹ (θ − μ) with slopes θ ≥ 0.
    slopes /= np.sqrt(np.maximum(variances(slopes, belief.covariance), 1e-300))[:, None]
    pull = belief.covariance @ slopes.T
    root = np.linalg.cholesky(slopes @ pull + 1e-6 * np.eye(len(slopes)))
    return belief.mean + pull @ nnls(root.T, -np.linalg.solve(root, slopes @ belief.mean), maxiter=10_000)[0]


def breakaway(regressor: Regressor, belief: Gaussian) -> Array:
    """Return each motor's friction (2, n) as it starts to slide, with its doubt: unloaded, and per load."""
    idle, loaded = regressor.breakaway_rows
    variance = variances(idle, belief.covariance)
    return np.array(
        [np.sqrt((idle @ belief.mean) ** 2 + variance), np.maximum((loaded - idle) @ belief.mean, 0)]
    )


def typical_rows(regressor: Regressor, experience: Experience) -> Array:
    """Return the rows (n, p) that turn θ into each motor's mean friction over the motion that was learned."""
    robot = regressor.robot
    position, velocity = (each[:: len(each) // STATES + 1] for each in experience.states(robot))
    if not len(position):
        position, velocity = np.outer([0.0], robot.unit), np.outer([USUAL], robot.unit)
    speed = np.maximum(np.abs(regressor.at_motors(velocity)), SLOWEST)
    load = regressor.load(robot.torque(position, velocity, 0 * velocity))
    rows = np.linalg.inv(regressor.transmission.T) @ regressor.friction_rows(speed, load)
    weight = np.tanh(speed / (4 * SLOWEST)) ** 4  # a joint that rests shows nothing
    return np.einsum("sj,sjp->jp", weight / weight.sum(axis=0), rows)
