"""What a driver's signals have lately been worth, judged from the signals alone."""

import numpy as np

from probdyn_ros.base.arrays import Array

MEMORY = 30.0  # s
MOST_LAG = 0.25  # of the smoother's half-width
MOST_SCALE_ERROR = 0.08
MOST_ERROR = 0.7  # of the velocity's RMS, for one joint
MOST_NOISE = 1.2  # the power of the reported velocity's acceleration, over that from the position
NOISE_MARGIN = 1.5  # an encoder's steps are not quite white, and leave more in the lower band


class FadingSums:
    """Sums over time of k products per joint, fading over `MEMORY`."""

    def __init__(self) -> None:
        self._sums: Array | float = 0.0
        self._until: float | None = None

    def add(self, time: Array, products: Array) -> Array:
        """Take (k, N, n) and return the sums up to each row, in a scale that only ratios are free of."""
        until = time[0] if self._until is None else self._until
        growth = np.exp(np.minimum(time - until, 1e3) / MEMORY)
        weight = growth * np.minimum(time - np.concatenate([[until], time[:-1]]), 1.0)
        sums = self._sums + (products * weight[:, None]).cumsum(axis=1)
        self._sums, self._until = sums[:, -1:] / growth[-1], time[-1]
        return sums


class Quality:
    """Arrays are (N, n), for consecutive rows at `time` (N,)."""

    def __init__(self, half_width: float) -> None:
        self._most_lag = MOST_LAG * half_width
        self._agreement, self._power = FadingSums(), FadingSums()

    def reported_agrees(
        self, time: Array, velocity: Array, acceleration: Array, reported: Array, change: Array
    ) -> Array:
        """Whether the `reported` velocity, whose rate is `change`, has the right size, lag and noise."""
        error = velocity - reported
        first = np.array([error, reported, error, change, acceleration, error, velocity])
        second = np.array([reported, reported, change, change, acceleration, error, velocity])
        sums = self._agreement.add(time, first * second)
        # Lag and scale are mostly the driver's, so each joint also counts the others' evidence.
        pooled = np.abs(sums[:5] + sums[:5].sum(axis=2, keepdims=True) / 2)
        return (
            (pooled[0] < MOST_SCALE_ERROR * pooled[1])
            & (pooled[2] < self._most_lag * pooled[3])
            & (pooled[3] < MOST_NOISE * pooled[4])
            & (sums[5] < MOST_ERROR**2 * sums[6])
        )

    def signal_share(self, time: Array, detail: Array, noise: Array) -> Array:
        """The share of `detail` that is motion (Wiener's gain), given `noise` as strong as that in it."""
        total, noisy = self._power.add(time, np.square([detail, noise]))
        return np.maximum(1 - NOISE_MARGIN * noisy / np.maximum(total, 1e-100), 0)
