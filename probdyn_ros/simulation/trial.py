"""How one motion went in a closed loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.signals.sample import Motion, Values


@dataclass(frozen=True)
class Trial:
    """`recording` is what the arm reported, on its clock, with the reference's acceleration.

    `start` is when the motion began. `error` is the reference minus the reported position, and `mean` and
    `std` are the estimator's prediction of the reported effort; each is (N, n).
    """

    recording: Motion
    start: float
    error: Array
    mean: Array
    std: Array

    @classmethod
    def from_rows(
        cls, reference: Trajectory, start: float, times: Sequence[float], rows: Sequence[Sequence[Values]]
    ) -> "Trial":
        """Build from times since `start`, and rows of position, velocity, effort, mean and std."""
        if not rows:
            raise ProbdynError("no estimates came during the motion: see the estimator's log")
        position, velocity, effort, mean, std = np.array(rows).transpose(1, 0, 2)
        wanted = reference.sample(times)
        time = start + np.array(times)
        recording = Motion(reference.joints, time, position, velocity, wanted.acceleration, effort)
        return cls(recording, start, wanted.position - position, mean, std)

    @property
    def tracking_error(self) -> Array:
        """The RMS position error (n,)."""
        return np.sqrt(np.mean(self.error**2, axis=0))

    @property
    def torque_error(self) -> Array:
        """The RMS of the reported minus the predicted effort (n,)."""
        return np.sqrt(np.mean((self.recording.effort - self.mean) ** 2, axis=0))

    @property
    def coverage(self) -> Array:
        """The share of reported efforts (n,) inside the 95 % intervals."""
        return np.mean(np.abs(self.recording.effort - self.mean) <= Z_95 * self.std, axis=0)


def rms(values: Array) -> float:
    """Return the root of the mean square of all values."""
    return float(np.sqrt(np.mean(np.square(values))))
