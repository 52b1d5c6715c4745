"""What the arm may be asked to do, from the URDF and the settings."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import ControllerSettings

FULL_EFFORT_TIME = 0.05  # s
FULL_SPEED_TIME = 0.01  # s: a reference that would reach the speed limit sooner is a step
CORNER_SHARE = 0.3  # of the speed limit; after a larger step of velocity, the slew limit starves the feedback
RESTING_SHARE = 0.05  # of the speed limit
DEPARTURE_SHARE = 0.3
CHECKED_STATES = 5000
ROUNDING = 1e-6
SPLINE_SPEED = 1.1  # times the limit; a spline through a planner's points passes the limits that they keep


class Limits:
    """Each limit is (n,), in the order of the robot's joints."""

    def __init__(self, robot: Robot, settings: ControllerSettings) -> None:
        def given(name: str, default: Array | float = np.inf) -> Array:
            if getattr(settings, name):
                return settings.per_joint(name, robot.joints)
            return np.full(len(robot.joints), default)

        self.joints, self.lower, self.upper = robot.joints, robot.lower, robot.upper
        self.effort = np.minimum(given("max_effort"), robot.effort_limit)
        if np.isinf(self.effort).any():
            name = robot.joints[self.effort.argmax()]
            raise ProbdynError(f"the URDF gives {name} no effort limit: set 'max_effort'")
        speed = np.minimum(given("max_speed"), robot.velocity_limit)
        self.speed = np.where(np.isinf(speed), np.where(robot.prismatic, 1.0, 3.0), speed)
        self.effort_rate = given("max_effort_rate", self.effort / FULL_EFFORT_TIME)
        self.departure = given("max_departure", self.effort * DEPARTURE_SHARE)
        self.tracking_error = given("max_tracking_error")
        self.reference_distance = given("max_reference_distance")
        self._robot, self._extrapolation = robot.copy(), settings.feedforward_timeout

    def check(self, trajectory: Trajectory) -> None:
        """Raise if the arm cannot follow the trajectory, at its points or between them."""
        knots = len(trajectory.time)
        pieces = min(max(CHECKED_STATES // knots, 2), 64)
        times = np.interp(np.arange((knots - 1) * pieces + 1) / pieces, np.arange(knots), trajectory.time)
        state = trajectory.sample(times)
        self._within("position", times, state.position, self.lower, self.upper)
        most = self.speed * (1 if trajectory.is_streamed else SPLINE_SPEED)
        self._within("velocity", times, state.velocity, -most, most)
        most = self.speed / FULL_SPEED_TIME
        self._within("acceleration", times, state.acceleration, -most, most)
        if trajectory.is_streamed:
            ahead = state.velocity + self._extrapolation * state.acceleration
            self._within("extrapolated velocity", times + self._extrapolation, ahead, -self.speed, self.speed)
        else:
            most = RESTING_SHARE * self.speed
            self._within("last velocity", times[-1:], trajectory.velocity[-1:], -most, most)
            most = CORNER_SHARE * self.speed
            self._within("sudden change of velocity", trajectory.time[1:], trajectory.corners(), -most, most)
        self._within("torque", times, self._robot.torque(*state), -self.effort, self.effort)

    def _within(self, what: str, times: Array, values: Array, low: Array, high: Array) -> None:
        inside = (values >= low - ROUNDING) & (values <= high + ROUNDING)
        if not inside.all():
            row, joint = np.argwhere(~inside)[0]
            raise ProbdynError(
                f"at {times[row]:.3f} s the reference's {what} of {self.joints[joint]} is "
                f"{values[row, joint]:.4g}: keep it within {low[joint]:.4g} to {high[joint]:.4g}"
            )


def excess(joints: Sequence[str], values: Array, limit: Array) -> str | None:
    """Describe the joint whose value (n,) is furthest over its limit in size, if any is over."""
    sizes = np.abs(values)
    if (sizes <= limit).all():
        return None
    joint = int((sizes / limit).argmax())
    return f"{sizes[joint]:.3g} at {joints[joint]}, over {limit[joint]:.3g}"


def clip(values: Array, bound: Array) -> Array:
    """Return the values within ±bound. On a few joints this is several times faster than `numpy.clip`."""
    return np.minimum(np.maximum(values, -bound), bound)
