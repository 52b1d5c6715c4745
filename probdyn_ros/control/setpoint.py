"""Where the arm should be: the reference, joined so that position and velocity never jump."""

import math

import numpy as np

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.control.trajectory import State, Trajectory
from probdyn_ros.dynamics.robot import Robot

JOIN_RATE = 10.0  # 1/s


class Setpoint:
    """The reference, plus what it differed by from the last one, which dies away critically damped.

    Times are in s. `end` is when the reference runs out; a streamed point is extrapolated without end.
    """

    def __init__(self, robot: Robot, time: float, position: Array) -> None:
        self._robot = robot
        self._trajectory: Trajectory | None = None
        self._rest = np.zeros(len(position))
        # An arm that starts beyond a limit is held there, not pulled in.
        self._lower, self._upper = np.minimum(robot.lower, position), np.maximum(robot.upper, position)
        self._hold(time, State(position, self._rest, self._rest), position)

    def at(self, time: float) -> State:
        """Return the setpoint now, or a little ahead."""
        position, velocity, acceleration = self._reference(time)
        phase = JOIN_RATE * (time - self._joined)
        if phase < 30:
            offset, slope = self._offset * math.exp(-phase), self._slope * math.exp(-phase)
            position = position + offset + slope * phase
            velocity = velocity + JOIN_RATE * (slope * (1 - phase) - offset)
            acceleration = acceleration + JOIN_RATE**2 * (slope * (phase - 2) + offset)
        inside = np.minimum(np.maximum(position, self._lower), self._upper)
        free = inside == position
        return State(inside, velocity * free, acceleration * free)

    def follow(self, time: float, trajectory: Trajectory, start: float) -> None:
        """Switch at `time` to a trajectory whose own time is zero at `start`."""
        before = self.at(time)
        self._start = start
        if trajectory.is_streamed:
            self._trajectory, self._point, self.end = None, trajectory.sample(0.0), math.inf
        else:
            self._trajectory, self.end = trajectory, start + trajectory.time[-1]
        self._turns = self._rest
        self._turns = whole_turns(before.position - self._reference(time).position, self._robot.continuous)
        self._join(time, before)

    def brake(self, time: float) -> None:
        """Slow down to rest, and stay there."""
        before = self.at(time)
        self.go_to(time, before.position + before.velocity / JOIN_RATE)

    def go_to(self, time: float, goal: Array) -> None:
        """Move to a pose that is near, and stay there."""
        self._hold(time, self.at(time), np.clip(goal, self._lower, self._upper))

    def _hold(self, time: float, before: State, goal: Array) -> None:
        self._trajectory = None
        self._point = State(goal, self._rest, self._rest)
        self._start, self.end, self._turns = time, -math.inf, self._rest
        self._join(time, before)

    def _join(self, time: float, before: State) -> None:
        after = self._reference(time)
        self._joined = time
        self._offset = before.position - after.position
        self._slope = self._offset + (before.velocity - after.velocity) / JOIN_RATE

    def _reference(self, time: float) -> State:
        elapsed = time - self._start
        if self._trajectory is not None:
            position, velocity, acceleration = self._trajectory.sample(elapsed)
        else:
            position, velocity, acceleration = self._point
            position = position + elapsed * (velocity + elapsed / 2 * acceleration)
            velocity = velocity + elapsed * acceleration
        return State(position + self._turns, velocity, acceleration)
