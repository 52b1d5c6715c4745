"""Does feedback still work? If the states or the timing are wrong, holding the arm would only fling it.

`probdyn_controllers/core/src/watchdog.cpp` makes the same checks, and one table of cases tests both.
"""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.fault import Cause, Fault, blame
from probdyn_ros.control.limits import clip
from probdyn_ros.control.trajectory import State
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import ControllerSettings

# Distances are in joint units (`Robot.unit`), and speeds in those per second.
UNANSWERED_TRAVEL = 0.01  # of the setpoint; by then even a stuck arm's sensors show something
MISMATCH_SHARE = 0.15  # of each state, in the average mismatch
ONE_STATE = 3.0  # times the allowed mismatch that one state counts for at most, so that it takes three
SWING_FLOOR = 0.1  # speed; a smaller swing about the setpoint may be noise, or friction letting go
SWING_GROWTH = 1.1  # over the swing before
REBOUND = 2.0  # the same for a second swing; an arm that is pushed and let go can come back this fast
SWING_TIME = 0.3  # s; what takes longer is no oscillation of the loop
GROWING_TIME = 0.06  # s; a bump flings a light wrist ever harder too, but not for this long
BRAKING_TIME = 1.0  # s in which a held arm must have slowed down
CALM = 0.3  # speed about the setpoint, under which nothing is amiss yet


class Watchdog:
    """Checks the states against each other and against the setpoint, from the moment it is made."""

    def __init__(self, robot: Robot, settings: ControllerSettings) -> None:
        self._joints, self._unit = robot.joints, robot.unit
        allowed = settings.per_joint("max_velocity_mismatch", robot.joints)
        self._allowed = allowed * robot.unit
        self._last: tuple[Array, Array] | None = None
        self._mismatch, self._goal = np.zeros((2, len(robot.joints)))
        self._swing, self._before, self._swung, self._grown, self._growth = np.zeros((5, len(robot.joints)))
        self._turned_at, self._unrest = np.zeros(len(robot.joints)), 0.0

    def check(
        self, position: Array, velocity: Array, goal: State, seconds: float, held: bool
    ) -> Fault | None:
        """Take a state `seconds` after the last, and return why feedback cannot go on, if it cannot.

        `held` says that a fault has made the controller brake and hold.
        """
        last, self._last = self._last, (position, velocity)
        if last is None:
            self._goal = goal.position
            return None
        moved = position - last[0]
        if moved.any() or (velocity != last[1]).any():
            self._goal = goal.position
        elif (np.abs(goal.position - self._goal) > UNANSWERED_TRAVEL * self._unit).any():
            return Fault(Cause.STATES_REPEAT)
        mismatch = clip(moved / seconds - (velocity + last[1]) / 2, ONE_STATE * self._allowed)
        self._mismatch = self._mismatch + MISMATCH_SHARE * (mismatch - self._mismatch)
        error = (velocity - goal.velocity) / self._unit
        self._unrest = self._unrest + seconds if held else 0.0
        return (
            blame(Cause.STATES_DISAGREE, self._joints, np.abs(self._mismatch) > self._allowed)
            or blame(Cause.SWINGS, self._joints, self._swings_grow(error, velocity / self._unit, seconds))
            or blame(Cause.UNREST, self._joints, (np.abs(error) > CALM) & (self._unrest > BRAKING_TIME))
        )

    def allow_jump(self, position: Array) -> None:
        """Note that the setpoint has jumped to where the arm is, which asks for no motion."""
        self._goal = position

    def _swings_grow(self, error: Array, velocity: Array, seconds: float) -> Array:
        """Return the joints whose speed about the setpoint grows in a second swing running.

        In a stable loop each swing is smaller than the last. Most of it must be the joint's own doing, since
        one that sticks while the setpoint turns round is only left behind.
        """
        size, turned = np.abs(error), error * self._swing < 0
        self._swung = self._swung + seconds
        grew = (np.abs(self._swing) > np.maximum(self._before, SWING_FLOOR)) & (self._swung < SWING_TIME)
        self._growth = np.where(turned, np.where(self._grown > 0, SWING_GROWTH, REBOUND), self._growth)
        self._grown = np.where(turned, np.where(grew, self._grown + self._swung, 0.0), self._grown)
        self._before = np.where(turned, np.abs(self._swing), self._before)
        self._swung, self._turned_at = (
            np.where(turned, 0.0, self._swung),
            np.where(turned, velocity, self._turned_at),
        )
        self._swing = np.where(turned | (size > np.abs(self._swing)), error, self._swing)
        lasts = (self._grown > 0) & (self._grown + self._swung > GROWING_TIME) & (self._swung < SWING_TIME)
        is_own = np.sign(error) * (velocity - self._turned_at) > size / 2
        return lasts & is_own & (size > np.maximum(self._growth * self._before, CALM))
