"""The arm's last believable state."""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.dynamics.robot import Robot

JUMP_ALLOWANCE = 0.05  # rad
STANDSTILL = 1e-3  # rad/s


class Measurement:
    """`stamp` in ns, or None before the first state; `position` (n,), unwrapped; and `velocity` (n,).

    It `is_stale` from `lose` until the next state is taken.
    """

    def __init__(self, robot: Robot, max_speed: Array) -> None:
        self._robot, self._max_speed = robot, max_speed
        self.stamp: int | None = None
        self.is_stale = False
        self.position = self.velocity = np.zeros(len(robot.joints))

    def age(self, stamp: int) -> float:
        """Return the time in s from the last state to a stamp."""
        return 0.0 if self.stamp is None else (stamp - self.stamp) * 1e-9

    def lose(self) -> None:
        """Note that no believable states come."""
        self.is_stale = True

    def take(self, stamp: int, position: ArrayLike, velocity: ArrayLike | None, afresh: bool) -> bool:
        """Take a state and return True, unless it is not finite, not newer, or an impossible jump.

        A moving arm's last state under a fresh stamp is not newer. `afresh` allows a jump and an older stamp.
        A missing velocity is found by differencing.
        """
        angles = np.array(position, dtype=float)
        if angles.shape != self.position.shape or not np.isfinite(angles).all() or stamp == self.stamp:
            return False
        if self.stamp is not None:  # a driver may wrap any angle
            wraps = self._robot.continuous if afresh else ~self._robot.prismatic
            angles += whole_turns(self.position - angles, wraps)
        seconds, moved = self.age(stamp), angles - self.position
        follows = seconds > 0 and (np.abs(moved) <= 3 * seconds * self._max_speed + JUMP_ALLOWANCE).all()
        if not (follows or afresh):
            return False
        speeds = np.array(() if velocity is None else velocity, dtype=float)
        if speeds.shape != angles.shape:
            speeds = np.full_like(angles, np.nan)
        if not moved.any() and (speeds == self.velocity).all() and np.abs(speeds).max() > STANDSTILL:
            return False
        known = np.isfinite(speeds)
        if not known.all():
            speeds = np.where(known, speeds, moved / seconds if follows else 0.0)
        self.stamp, self.position, self.velocity, self.is_stale = stamp, angles, speeds, False
        return True
