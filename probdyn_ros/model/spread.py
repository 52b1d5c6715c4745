"""How far the effort may be from the predicted torque: the law of the model's own error."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DriveState
from probdyn_ros.model.experience import places
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.model.tuning import TUNING

NOISE, PARAMETERS, DISTANCE, SPEED = range(4)


def parts(snapshot: Snapshot, robot: Robot, position: Array, velocity: Array, own: Array) -> Array:
    """Return the variances (N, 4, n) that `snapshot.factors` weigh, given the diagonal `own` of Y Σ Yᵀ.

    They are the noise; the parameters' doubt; the misfit, which grows away from what was learned, since
    the fit has hidden it only there; and vibration, which grows with speeds beyond the learned ones.
    """
    experience = snapshot.experience
    found = np.zeros((len(own), 4, own.shape[1]))
    found[:, NOISE], found[:, PARAMETERS] = snapshot.noise, own
    if not len(experience.landmarks):
        found[:, DISTANCE] = snapshot.misfit
        return found
    distance = experience.nearest(places(robot, position, velocity))[1]
    squares = np.maximum(distance - experience.radius, 0.0)[:, None] ** 2
    found[:, DISTANCE] = snapshot.misfit * (squares / (squares + TUNING.reach**2))
    speed, top = np.abs(velocity), experience.top_speed + TUNING.least_speed * robot.unit
    if np.count_nonzero(speed > top):
        excess = np.maximum(speed / top - 1, 0)
        shaking = excess + 2 * excess.mean(axis=1, keepdims=True)  # one fast joint shakes them all
        found[:, SPEED] = TUNING.vibration * snapshot.noise * shaking
    return found


def between_runs(snapshot: Snapshot, torque: Array, friction: Array) -> Array:
    """Return the variance (N, n) of what has changed since the training, for a torque and its friction."""
    shares = (TUNING.between_gain * torque) ** 2 + (TUNING.between_friction * friction) ** 2
    return TUNING.between_zero * snapshot.misfit + shares


def sticking(snapshot: Snapshot, regressor: Regressor, state: DriveState, half_width: float) -> Array:
    """Return the variance (N, n) that resting or reversing joints add, for a motion smoothed that widely."""
    blur = TUNING.reversal * half_width * state.motor_acceleration
    return TUNING.band * friction_band(snapshot, regressor, state.motor_velocity, state.load, blur) ** 2


def friction_band(
    snapshot: Snapshot, regressor: Regressor, motor_velocity: Array, load: Array, blur: Array | float = 0.0
) -> Array:
    """Return the torque (N, n) by which friction may differ either way, where a joint rests or reverses.

    `blur` is how far the motors' velocity may be off.
    """
    breakaway = snapshot.breakaway[0] + snapshot.breakaway[1] * load
    return regressor.at_joints(stuck_share(motor_velocity, blur) * breakaway)


def stuck_share(motor_velocity: Array, blur: Array | float = 0.0) -> Array:
    """Return how likely each motor is to be stuck or turning round, from 0 to 1."""
    return np.exp(-0.5 * np.minimum(motor_velocity**2 / (TUNING.creep**2 + blur**2), 100.0))
