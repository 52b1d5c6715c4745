"""The controller's view of `joint_states`: the newest whole state of its joints, and how often one comes.

The estimator's guard holds samples back until later ones bear them out. Feedback cannot wait for that.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.signals.joints import JointReader
from probdyn_ros.signals.sample import Sample

RATE_STATES = 20


class ArmState(NamedTuple):
    """A stamp in ns, and position, velocity and effort (n,), with NaN for what is missing."""

    stamp: int
    position: Array
    velocity: Array
    effort: Array


class ArmStates:
    """Collects the joints, also from several publishers. A sample's arrival stands in for a stamp of zero."""

    def __init__(self, joints: Sequence[str]) -> None:
        self.newest: ArmState | None = None
        self._joints, self._reader = joints, JointReader(joints)
        self._stamps: deque[int] = deque(maxlen=5 * RATE_STATES)
        self._begin()

    def add(self, sample: Sample) -> None:
        """Take a sample. Once every joint has been heard again, `newest` is renewed."""
        named = self._reader.named(sample.names)
        for row, values in zip(self._values, (sample.position, sample.velocity, sample.effort), strict=True):
            row[named] = self._reader.ordered(sample.names, values)[named]
        self._missing.difference_update(named)
        if not self._missing:
            self.newest = ArmState(sample.stamp or sample.arrival or 0, *self._values)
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
        self._values = np.empty((3, len(self._joints)))
        self._missing = set(range(len(self._joints)))
