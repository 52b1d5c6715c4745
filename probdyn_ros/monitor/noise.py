"""The band-passed residual's noise, measured as it comes. An arm is louder in motion than at rest."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.tuning import TUNING

FIRST = 2 * TUNING.slow  # s of samples that give a first variance


class Noise:
    """Two running variances, which each stand in for the other until they have been measured."""

    def __init__(self, joints: int) -> None:
        self._variances, self._seconds = [np.zeros(joints)] * 2, [0.0, 0.0]

    @property
    def is_known(self) -> bool:
        """Whether it has been measured for long enough."""
        return sum(self._seconds) > FIRST

    def variance(self, moving: float, expected: Array) -> Array:
        """Return the variance (n,) when `moving`, from 0 to 1. At first, motion has `expected`."""
        (resting, in_motion), (rested, moved) = self._variances, self._seconds
        if moving == 1 and moved >= FIRST:
            return in_motion
        if min(rested, moved) < FIRST:
            both = (rested * resting + moved * in_motion) / max(rested + moved, 1e-9)
            guess = np.maximum(both, expected)
            resting = both + min(rested / FIRST, 1) * (resting - both)
            in_motion = guess + min(moved / FIRST, 1) * (in_motion - guess)
        return resting + moving * (in_motion - resting)

    def update(self, seconds: float, moving: float, square: Array) -> None:
        """Take the residual's squares (n,)."""
        state = int(moving > 0.5)
        self._seconds[state] = span = min(self._seconds[state] + seconds, TUNING.memory)
        self._variances[state] = self._variances[state] + seconds / span * (square - self._variances[state])
