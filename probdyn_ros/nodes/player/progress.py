"""How far along a trajectory an arm has come. A controller's success says only that its clock ran out."""

import numpy as np

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.control.trajectory import Trajectory

TOLERANCE_SHARE = 0.25  # of the motion's size
TOLERANCE_RANGE = (0.02, 0.1)  # rad or m; from what friction leaves, to the error of a soft controller


def first_missed(trajectory: Trajectory, passed: Array) -> float | None:
    """Return the time of the first point that the arm did not pass in its turn, or None if it passed all.

    `passed` (N, n) are the arm's positions from time to time. When they were taken does not count, so an arm
    that lags or is slowed down still follows. Between two of them it may have been a step further.
    """
    tolerance = np.clip(TOLERANCE_SHARE * np.ptp(trajectory.position, axis=0).max(), *TOLERANCE_RANGE)
    passed = np.vstack([trajectory.position[0], passed])
    steps = _distance(passed[1:], passed[:-1])
    reach = tolerance + np.maximum(np.append(0.0, steps), np.append(steps, 0.0))
    index = 0
    for time, point in zip(trajectory.time, trajectory.position, strict=True):
        while not _distance(point, passed[index]) <= reach[index]:
            index += 1
            if index == len(passed):
                return float(time)
    return None


def _distance(first: Array, second: Array) -> Array:
    """The largest at any joint. A driver may wrap its angles."""
    away = first - second
    return np.abs(away - whole_turns(away)).max(axis=-1)
