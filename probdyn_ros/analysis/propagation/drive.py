"""What moves the arm in a propagation: a torque profile, or a controller that tracks a reference."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.analysis.rows import torque_along
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.gains import Gains, derive_gains
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.analysis import PropagationSettings, per_joint
from probdyn_ros.settings.controller import ControllerSettings
from probdyn_ros.signals.sample import Motion


class Drive(NamedTuple):
    """The torque at step k: torque[k] + stiffness[k] (position[k] − q) + damping[k] (velocity[k] − q̇).

    The first three are (steps, n), and the gains (steps, n, n). `step` is in s.
    """

    torque: Array
    position: Array
    velocity: Array
    stiffness: Array
    damping: Array
    step: float


def open_loop(motion: Motion, effort: Array, time: Array, settings: PropagationSettings) -> Drive:
    """Return the drive that applies the motion's `effort`, at each `time`."""
    if settings.stiffness:
        raise ProbdynError("a torque profile has no feedback: leave out the gains, or give a reference")
    torque, count = _resampled(motion, effort, time), len(motion.joints)
    reference, gain = np.broadcast_to(0.0, torque.shape), np.broadcast_to(0.0, (len(time), count, count))
    return Drive(torque, reference, reference, gain, gain, settings.step)


def closed_loop(
    motion: Motion,
    time: Array,
    settings: PropagationSettings,
    regressor: Regressor,
    parameters: Array,
    urdf: Robot,
) -> Drive:
    """Return the drive that tracks the motion, with the feedforward of θ = `parameters` and PD feedback.

    The gains are those of the settings, or else those that the controller would derive from the `urdf`.
    """
    columns = motion.position, motion.velocity, motion.acceleration
    states = np.array([_resampled(motion, values, time) for values in columns])
    position, velocity, _ = states
    if settings.stiffness:
        joints = motion.joints
        gains = Gains(0.0, per_joint(settings, "stiffness", joints), per_joint(settings, "damping", joints))
    else:
        gains = derive_gains(urdf, ControllerSettings(), max(1 / settings.control_rate, settings.step))
    inertia = np.array([urdf.mass_matrix(pose) for pose in position])
    stiffness = np.diag(gains.stiffness) + gains.frequency**2 * inertia
    damping = np.diag(gains.damping) + 2 * gains.frequency * inertia
    torque = torque_along(regressor, parameters, states)
    return Drive(torque, position, velocity, stiffness, damping, settings.step)


def _resampled(motion: Motion, values: Array, time: Array) -> Array:
    if not np.isfinite(values).all():
        raise ProbdynError("the motion holds a value that is missing or not finite: fill it in")
    return np.column_stack([np.interp(time, motion.time, column) for column in values.T])
