"""The controller's view of `joint_states`: the newest whole state of its joints, and how often one comes."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import JointState

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.nodes.messages import nanoseconds

RATE_STATES = 20


class ArmState(NamedTuple):
    """A stamp in ns, and position and velocity (n,), with NaN for what is missing."""

    stamp: int
    position: Array
    velocity: Array


class ArmStates:
    """Matches joints by name, also over several publishers. `now` gives the time for stamps that are zero."""

    def __init__(self, joints: tuple[str, ...], now: Callable[[], int]) -> None:
        self.newest: ArmState | None = None
        self._joints, self._now = joints, now
        self._stamps: deque[int] = deque(maxlen=5 * RATE_STATES)
        self._begin()

    def add(self, message: JointState) -> None:
        """Take a message. Once every joint has been heard again, `newest` is renewed."""
        names = tuple(message.name)
        ours, theirs = _matches(self._joints, names)
        for row, values in zip(self._values, (message.position, message.velocity), strict=True):
            row[ours] = np.asarray(values)[theirs] if len(values) == len(names) else np.nan
        self._missing.difference_update(names)
        if not self._missing:
            self.newest = ArmState(nanoseconds(message.header.stamp) or self._now(), *self._values)
            self._stamps.append(self.newest.stamp)
            self._begin()

    def period(self) -> float:
        """Return the time in s between states. Where it is uneven, this errs on the long side."""
        intervals = np.diff(list(self._stamps))
        intervals = intervals[intervals > 0]
        if len(intervals) < RATE_STATES:
            raise ProbdynError(
                f"too few joint states have come with all of {', '.join(self._joints)}: "
                "check the topic and the setting 'joints', and try again"
            )
        return float(np.quantile(intervals, 0.75)) * 1e-9

    def _begin(self) -> None:
        self._values = np.empty((2, len(self._joints)))
        self._missing = set(self._joints)


def by_name(joints: tuple[str, ...], names: Sequence[str], values: Sequence[float]) -> Array:
    """Return the values (n,) of `joints`, with NaN for those that are missing."""
    found = np.full(len(joints), np.nan)
    if len(values) == len(names):
        ours, theirs = _matches(joints, tuple(names))
        found[ours] = np.asarray(values)[theirs]
    return found


@lru_cache(maxsize=32)
def _matches(joints: tuple[str, ...], names: tuple[str, ...]) -> tuple[Array, Array]:
    """Return where the shared names are in `joints`, and where in `names`."""
    pairs = [(joints.index(name), index) for index, name in enumerate(names) if name in joints]
    ours, theirs = np.array(pairs, dtype=int).reshape(-1, 2).T
    return ours, theirs
