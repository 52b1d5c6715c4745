"""One low-pass for both sides of a regression, with the output at an even, lower rate."""

import math
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array


class Averaged(NamedTuple):
    """A weighted mean (n, m) of the rows around `time`, and the share (n,) of their weight that was valid."""

    time: float
    mean: Array
    share: Array


class LowPass:
    """Averages with triangular weights, centred every `period` seconds and twice that wide.

    Any weighted mean of rows [Y, τ] still satisfies τ = Y θ, so uneven stamps and missing rows do no harm.
    """

    def __init__(self, period: float) -> None:
        self.period = period
        self._open: dict[int, tuple[Array, Array, float]] = {}

    def extend(self, time: Array, rows: Array, valid: Array) -> list[Averaged]:
        """Take finite `rows` (N, n, m) at rising times, and return the means that no later row can touch."""
        phase = time / self.period
        last = math.floor(phase[-1])
        centres = np.arange(math.floor(phase[0]), last + 2)
        kernel = np.maximum(1 - np.abs(phase - centres[:, None]), 0)
        weights = kernel * valid.T[:, None]
        sums, totals = weights @ rows.transpose(1, 0, 2), weights.sum(axis=2)
        for index, (centre, full) in enumerate(zip(centres.tolist(), kernel.sum(axis=1), strict=True)):
            old = self._open.get(centre, (0.0, 0.0, 0.0))
            self._open[centre] = (old[0] + sums[:, index], old[1] + totals[:, index], old[2] + full)
        closed = [(centre, *self._open.pop(centre)) for centre in sorted(self._open) if centre < last]
        return [
            Averaged(centre * self.period, total / np.maximum(weight, 1e-100)[:, None], weight / full)
            for centre, total, weight, full in closed
            if full > 1e-6
        ]
