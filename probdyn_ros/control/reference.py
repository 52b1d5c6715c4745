"""The motion that the user has asked for, until the setpoint takes it up."""

import numpy as np

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.limits import Limits, excess
from probdyn_ros.control.measurement import Measurement
from probdyn_ros.control.setpoint import Setpoint
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot

LONGEST_WAIT = 60.0  # s before a trajectory starts


class Reference:
    """Keeps the next trajectory, and the time of a stream's last point, which counts for `timeout` s."""

    def __init__(self, robot: Robot, limits: Limits, arm: Measurement, timeout: float) -> None:
        self._robot, self._limits, self._arm, self._timeout = robot, limits, arm, timeout
        self._next: tuple[Trajectory, int | None] | None = None
        self._streamed_at: float | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether a trajectory is about to start."""
        return self._next is not None

    def offer(self, trajectory: Trajectory, start: int | None, aim: Array) -> None:
        """Keep a trajectory from the stamp `start`, or raise unless it is near the arm or its `aim` (n,)."""
        self._elapsed(trajectory, start, aim)
        self._next = trajectory, start

    def hand_to(self, setpoint: Setpoint, time: float, aim: Array) -> None:
        """Start any trajectory that waits, or raise if the arm has moved away from it."""
        if self._next is not None:
            (trajectory, start), self._next = self._next, None
            setpoint.follow(time, trajectory, time - self._elapsed(trajectory, start, aim))
            self._streamed_at = time if trajectory.is_streamed else None

    def has_stopped(self, time: float) -> bool:
        """Return whether a stream's next point is overdue."""
        return self._streamed_at is not None and time - self._streamed_at > self._timeout

    def drop(self) -> None:
        """Forget the trajectory and the stream."""
        self._next = self._streamed_at = None

    def _elapsed(self, trajectory: Trajectory, start: int | None, aim: Array) -> float:
        """Return how far into the trajectory the arm is now, or raise if it is not near there."""
        elapsed = 0.0 if start is None else -self._arm.age(start)
        if trajectory.is_streamed:
            elapsed = elapsed if abs(elapsed) <= self._timeout else 0.0
        elif start is not None and not -LONGEST_WAIT < elapsed < trajectory.time[-1]:
            raise ProbdynError(
                f"the reference starts {-elapsed:.4g} s from now: "
                "stamp it by the joint states' clock, or with zero"
            )
        gaps = trajectory.sample(elapsed).position - [self._arm.position, aim]
        gap = np.abs(gaps - whole_turns(gaps, self._robot.continuous)).min(axis=0)
        if too_far := excess(self._robot.joints, gap, self._limits.reference_distance):
            raise ProbdynError(
                f"the reference's distance from the arm is {too_far}: start it where the arm is"
            )
        return elapsed
