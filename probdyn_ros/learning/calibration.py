"""The factors of the spread's law, fitted to the errors of predictions made before the efforts were seen."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model.spread import NOISE


class Calibration(NamedTuple):
    """Online expectation-maximisation, for a variance that is a sum of parts with a factor on each.

    Each error is shared out among the parts, by how much of the variance they claim. Per part and joint,
    `seconds` is how much it has been given, and `scaled` sums the factors that would have been right.
    """

    seconds: Array
    scaled: Array

    @classmethod
    def none(cls, joints: int) -> "Calibration":
        """Return the state before any error."""
        return cls(*np.zeros((2, len(TUNING.factors), joints)))

    @property
    def factors(self) -> Array:
        """The factors (parts, n). A joint leans on all the joints, and they lean on the first guess.

        None is under one: errors that happen to be small do not undo what the evidence leaves open.
        """
        weight, guess = TUNING.factor_seconds, np.array(TUNING.factors)
        pooled = (self.scaled.sum(axis=1) + weight * guess) / (self.seconds.sum(axis=1) + weight)
        return np.maximum((self.scaled + weight * pooled[:, None]) / (self.seconds + weight), 1)

    def updated(
        self, parts: Array, rest: Array, squares: Array, seconds: Array, novelty: Array
    ) -> "Calibration":
        """Take squared errors (N, n) whose variance was `parts` (N, ·, n) by the factors, plus `rest`.

        Each stands for `seconds` (N, n). One on a familiar motion, whose `novelty` (N,) is low, tells only
        of the noise.
        """
        factors = self.factors
        claimed = parts * factors
        variance = claimed.sum(axis=1) + rest
        weights = np.repeat(novelty[:, None], len(factors), axis=1)
        weights[:, NOISE] = 1
        shares = claimed * (seconds / variance)[:, None] * weights[..., None]
        surprise = np.minimum(squares / variance, TUNING.outlier**2)
        kept = np.ones_like(factors)
        kept[NOISE] = np.exp(-seconds.sum(axis=0) / TUNING.noise_memory)
        scaled = factors * np.sum(shares * surprise[:, None], axis=0)
        return Calibration(kept * self.seconds + shares.sum(axis=0), kept * self.scaled + scaled)
