"""A recording of the built-in arm as it follows a motion."""

import logging
from collections.abc import Callable

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.limits import MAX_SIMULATED_ROWS
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.arm import SimulatedArm

FREQUENCY = 60.0  # rad/s; the servo's, where the rate allows it
NOTICEABLE_ERROR = 0.05  # rad

log = logging.getLogger(__name__)


def track(
    arm: SimulatedArm,
    motion: Motion,
    hook: Callable[[SimulatedArm], object] | None = None,
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """Put the arm at the motion's start, follow it with a stiff servo, and return what the sensors recorded.

    The rows are at the arm's rate and on its clock, so a second call continues the first. Their acceleration
    is exact. `hook(arm)` runs before each row, and may change the load, the friction or the tool's force.
    """
    if motion.joints != arm.robot.joints:
        raise ProbdynError(f"the motion has the joints {motion.joints}: the arm needs {arm.robot.joints}")
    period, seconds = arm.period, motion.time[-1] - motion.time[0]
    if seconds / period > MAX_SIMULATED_ROWS:
        raise ProbdynError(
            f"{seconds:.4g} s at {1 / period:g} Hz are over the limit of "
            f"{MAX_SIMULATED_ROWS:,} rows: give a shorter motion, with its time in seconds"
        )
    offsets = period * np.arange(int(seconds / period + 1e-6) + 1)
    position, velocity, acceleration = _resampled(motion, offsets)
    friction = arm.sliding_friction(position, velocity + period / 2 * acceleration)
    # The integrator's velocity is that of the step just taken, so it is half a step old.
    lagged = velocity - period / 2 * acceleration
    frequency = min(FREQUENCY, 0.25 / period)
    # Gains that follow the inertia are too weak for a light wrist, whose viscous friction allows more.
    inertia = np.diag(arm.truth.mass_matrix(position[0]))
    stiffness = frequency * np.maximum(arm.truth.damping - frequency * inertia, 0.0)

    time = arm.time + offsets
    rows = np.empty((len(time), 4, len(motion.joints)))
    arm.position, arm.velocity = position[0], lagged[0]
    for index, row in enumerate(rows):
        if hook:
            hook(arm)
        if progress and index % 500 == 0:
            progress(index / len(rows))
        here, before, truth = arm.position, arm.velocity, arm.truth
        feedback = frequency * (frequency * (position[index] - here) + 2 * (lagged[index] - before))
        wanted = acceleration[index] + feedback
        torque = truth.inverse_dynamics(here, before, wanted)
        torque += arm.friction_scale * (friction[index] + stiffness * (position[index] - here))
        arm.command(torque if arm.tool_force is None else torque - arm.external_torque())
        arm.advance()
        row[:] = here, (before + arm.velocity) / 2, arm.effort, (arm.velocity - before) / period

    _warn_if_lost(motion.joints, np.abs(rows[:, 0] - position).max(axis=0))
    sensed = arm.sensed(rows[:, :3])
    return Motion(motion.joints, time, sensed[:, 0], sensed[:, 1], rows[:, 3], sensed[:, 2])


def _resampled(motion: Motion, offsets: Array) -> tuple[Array, Array, Array]:
    # Each from its own column, since differences of rounded or noisy positions would shake the arm.
    def between(*columns: Array) -> Array:
        return Trajectory(motion.joints, motion.time - motion.time[0], *columns).sample(offsets).position

    position, velocity, acceleration = motion.position, motion.velocity, motion.acceleration
    return between(position, velocity), between(velocity, acceleration), between(acceleration)


def _warn_if_lost(joints: tuple[str, ...], error: Array) -> None:
    if error.max() > NOTICEABLE_ERROR:
        log.warning(
            "joint %r was up to %.2g off the motion: keep the motion within the position and effort limits",
            joints[error.argmax()],
            error.max(),
        )
