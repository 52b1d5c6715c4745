"""Friction as a whole, and not term by term."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Gaussian, variances
from probdyn_ros.model.experience import Experience

STATES = 64
SLOWEST, USUAL = 0.02, 0.5  # rad/s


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
