"""The band-passed residual's noise, measured as it comes. An arm is louder in motion than at rest."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.tuning import TUNING


class Noise:
    """`expected` (n,) is the least variance in motion, until some has been measured there."""

    def __init__(self, joints: int) -> None:
        self.expected = np.zeros(joints)
        self._variances, self._seconds = [np.zeros(joints)] * 2, [0.0, 0.0]

    @property
    def is_known(self) -> bool:
        """Whether it has been listened to for long enough."""
        return sum(self._seconds) > TUNING.first_listening

    def variance(self, moving: float) -> Array:
        """Return the variance (n,) for an arm that is `moving`, from 0 to 1."""
        (resting, in_motion), (rested, moved) = self._variances, self._seconds
        if moving == 1 and moved >= TUNING.first_listening:
            return in_motion
        if min(rested, moved) < TUNING.first_listening:
            both = (rested * resting + moved * in_motion) / max(rested + moved, 1e-9)
            guess = np.maximum(both, self.expected)
            resting = both + min(rested / TUNING.first_listening, 1) * (resting - both)
            in_motion = guess + min(moved / TUNING.first_listening, 1) * (in_motion - guess)
        return resting + moving * (in_motion - resting)

    def listen(self, seconds: float, moving: float, square: Array) -> None:
        """Take the residual's squares (n,)."""
        state = int(moving > 0.5)
        self._seconds[state] = heard = min(self._seconds[state] + seconds, TUNING.noise_memory)
        self._variances[state] = self._variances[state] + seconds / heard * (square - self._variances[state])
