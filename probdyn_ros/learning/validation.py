"""Prequential validation (Dawid, 1984): how the model has predicted new motion before it learned from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.learning.tuning import TUNING

WEIGHT, MODEL, URDF, NOISE, EFFORT = range(5)


class Validation(NamedTuple):
    """`sums` (5, n) fade as new motion comes. Per joint they integrate one, the squared errors of the model
    and of the URDF, the noise's variance, and the squared effort.

    `seconds` of new motion have been predicted in all. A repeat is next to nothing new, so it neither adds to
    the sums nor fades them, and an arm that repeats one cycle keeps what its first passes have shown.
    """

    sums: Array
    seconds: float = 0.0
    passed: bool = False

    @classmethod
    def none(cls, joints: int, passed: bool = False) -> "Validation":
        """Return the state before any prediction."""
        return cls(np.zeros((5, joints)), 0.0, passed)

    @property
    def error_ratio(self) -> float:
        """The model's RMS error over the URDF's, as a geometric mean of the joints."""
        return _geometric_mean(self._over(self.sums[URDF]))

    @property
    def unexplained(self) -> float:
        """The share of the RMS effort that the model must take for noise."""
        return float(np.sqrt(self.sums[NOISE].sum() / (self.sums[EFFORT].sum() + 1e-100)))

    def updated(self, torques: Sequence[Array], seconds: Array) -> "Validation":
        """Take the two errors, the noise's std and the effort, for `seconds` (N, n) of new motion."""
        squares = np.square(np.broadcast_arrays(np.ones(1), *torques))
        new = float(seconds.max(axis=1).sum())
        sums = self.sums * np.exp(-new / TUNING.validation_memory) + np.sum(seconds * squares, axis=1)
        return self._replace(sums=sums, seconds=self.seconds + new)

    def judged(self) -> "Validation":
        """Return it with the verdict. It takes more to pass than to stay passed, so the verdict is steady.

        No model can beat a URDF that leaves nothing but noise. There it is enough to do as well.
        """
        if self.seconds < TUNING.validation_seconds:
            return self
        slack = TUNING.validation_slack if self.passed else 1.0
        urdf = self.sums[URDF]
        tie = np.minimum(urdf, self.sums[NOISE]) / TUNING.better**2 + TUNING.negligible**2 * self.sums[EFFORT]
        ratios = self._over(np.maximum(TUNING.better**2 * urdf, tie))
        shares = (
            _geometric_mean(ratios),
            ratios.max() / TUNING.worst_joint,
            self.unexplained / TUNING.most_unexplained,
        )
        return self._replace(passed=bool(max(shares) < slack))

    def doubt(self) -> str:
        """Return why it has not passed, and what to do. It is empty if it has."""
        if self.passed:
            return ""
        if self.seconds < TUNING.validation_seconds:
            return (
                f"it has predicted only {self.seconds:.1f} s of motion that it had not learned, and needs "
                f"{TUNING.validation_seconds:g} s: move the arm through more poses and speeds"
            )
        if self.unexplained >= TUNING.most_unexplained:
            return (
                f"it leaves {self.unexplained:.0%} of the efforts unexplained: "
                "check that the efforts and the URDF are of the same arm, and what the driver reports"
            )
        return (
            f"on motion that it had not learned, its error was {self.error_ratio:.0%} of the URDF's, and "
            f"{self._over(self.sums[URDF]).max():.0%} on the worst joint: "
            "move the arm through more poses and speeds, with nothing touching it"
        )

    def _over(self, squares: Array) -> Array:
        """Return the model's RMS error over another, for each joint that has an effort. Without any, 1."""
        ratios = np.sqrt((self.sums[MODEL] + 1e-100) / (squares + 1e-100))
        return ratios[self.sums[WEIGHT] > 0] if self.sums[WEIGHT].any() else ratios


def _geometric_mean(values: Array) -> float:
    return float(np.exp(np.log(values).mean()))
