"""Velocity and acceleration from unevenly stamped positions, with a fixed look-ahead."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array

AGREEMENT_SECONDS = 30.0  # how long a disagreement between velocity and position is remembered
MOST_LAG = 0.25  # of the half-width; a reported velocity that lags more is not used
MOST_SCALE_ERROR = 0.08
MOST_ERROR = 0.7  # of the velocity's RMS, for one joint
MOST_NOISE = 1.2  # the power of its acceleration, over that from the position
ROWS_AT_ONCE = 128


class Frame(NamedTuple):
    """N consecutive rows: `stamp` in ns, `time` in s and `settled` are (N,), and the others (N, n).

    A row is settled if the smoother saw a full window around it.
    """

    stamp: Array
    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    settled: Array


class Smoother:
    """Smooths one unbroken run of rows at a time, over ± `half_width` seconds.

    The kernel (1 − u²)² (1 − 3u²) has no second moment, so it keeps the size of accelerations up to about
    0.4 / half_width Hz. It averages differences between neighbours, which makes it exact for constant
    acceleration however the stamps fall. The result does not depend on how the rows are split into calls.
    """

    _stamp: Array
    _table: Array
    _done: int  # rows of the table that have been returned

    def __init__(self, joints: int, half_width: float) -> None:
        self.half_width = half_width
        self._joints = joints
        self._start = self._agreed_until = 0.0
        self._agreement = np.zeros((7, joints))
        self._begin_run()

    def extend(self, stamp: Array, table: Array) -> Frame | None:
        """Take rows of [time, position, velocity, acceleration, effort], and return those now complete.

        NaN means not reported. A row that brings its own velocity and acceleration is passed on unchanged.
        """
        if not len(self._table):
            self._start = self._agreed_until = table[0, 0]
        self._stamp = np.concatenate([self._stamp, stamp])
        self._table = np.concatenate([self._table, table])
        time = self._table[:, 0]
        frame = self._emit(int(time.searchsorted(time[-1] - self.half_width, "right")))
        spent = max(int(time.searchsorted(time[self._done] - self.half_width)) - 2, 0)
        self._stamp, self._table, self._done = self._stamp[spent:], self._table[spent:], self._done - spent
        return frame

    def finish(self) -> Frame | None:
        """Return the rows still held, and start a new run."""
        frame = self._emit(len(self._table))
        self._begin_run()
        return frame

    def _begin_run(self) -> None:
        self._stamp = np.empty(0, np.int64)
        self._table = np.empty((0, 1 + 4 * self._joints))
        self._done = 0

    def _emit(self, end: int) -> Frame | None:
        if end <= self._done:
            return None
        rows, self._done = slice(self._done, end), end
        time = self._table[:, 0]
        given = self._table[:, 1:].reshape(len(time), 4, -1).transpose(1, 0, 2)
        offset = time - time[rows.start]
        sums = self._kernel_sums(offset, rows, _features(offset, given[0], given[1]))
        means = sums[:, 1:] / sums[:, :1]
        here = offset[rows, None]
        lead, spread = means[:, :1] - here, means[:, 1:2] - here * (2 * means[:, :1] - here)
        position, velocity, acceleration, reported, change = (
            means[:, 2:].reshape(len(here), 5, -1).transpose(1, 0, 2)
        )

        trusted = self._agrees(time[rows], velocity, acceleration, reported, change)
        trusted &= ~np.isnan(given[1, rows])
        acceleration = np.where(trusted, change, acceleration)
        velocity = np.where(trusted, reported, velocity) - acceleration * lead
        position = position - velocity * lead - acceleration * (spread / 2)
        complete = ~np.isnan(given[1, rows] + given[2, rows])
        position, velocity, acceleration = np.where(
            complete, given[:3, rows], [position, velocity, acceleration]
        )
        settled = (time[rows] >= self._start + self.half_width) & (time[rows] <= time[-1] - self.half_width)
        return Frame(self._stamp[rows], time[rows], position, velocity, acceleration, given[3, rows], settled)

    def _kernel_sums(self, time: Array, rows: slice, features: Array) -> Array:
        scaled, parts = time / self.half_width, []
        for start in range(rows.start, rows.stop, ROWS_AT_ONCE):
            centres = scaled[start : min(start + ROWS_AT_ONCE, rows.stop)]
            window = slice(*scaled.searchsorted([centres[0] - 1, centres[-1] + 1]))
            inside = np.maximum(1 - np.square(scaled[window] - centres[:, None]), 0)
            parts.append((inside * inside * (3 * inside - 2)) @ features[window])
        return np.concatenate(parts)

    def _agrees(
        self, time: Array, velocity: Array, acceleration: Array, reported: Array, change: Array
    ) -> Array:
        """Whether the reported velocity has lately had the right size, little lag and no more noise."""
        growth = np.exp(np.minimum(time - self._agreed_until, 1e4) / AGREEMENT_SECONDS)
        weight = growth * (time - np.concatenate([[self._agreed_until], time[:-1]]))
        error = velocity - reported
        first = np.array([error, reported, error, change, acceleration, error, velocity])
        second = np.array([reported, reported, change, change, acceleration, error, velocity])
        sums = self._agreement[:, None] + np.cumsum(first * second * weight[:, None], axis=1)
        self._agreement, self._agreed_until = sums[:, -1] / growth[-1], time[-1]
        # Lag and scale are mostly the driver's, so each joint also counts the others' evidence.
        pooled = np.abs(sums[:5] + sums[:5].sum(axis=2, keepdims=True) / 2)
        return (
            (pooled[0] < MOST_SCALE_ERROR * pooled[1])
            & (pooled[2] < MOST_LAG * self.half_width * pooled[3])
            & (pooled[3] < MOST_NOISE * pooled[4])
            & (sums[5] < MOST_ERROR**2 * sums[6])
        )


def _features(time: Array, position: Array, reported: Array) -> Array:
    """Per row, the integrals over its share of time of 1, t, t², q, q̇, q̈, the reported q̇ and its rate."""

    def half_span(values: Array) -> Array:
        padded = np.concatenate([values[:1], values, values[-1:]])
        return (padded[2:] - padded[:-2]) / 2

    time = time[:, None]
    width, travel = np.maximum(half_span(time), 1e-12), half_span(position)
    bend = np.zeros_like(position)
    if len(time) > 2:
        slope = (position[1:] - position[:-1]) / (time[1:] - time[:-1])
        bend[1:-1] = slope[1:] - slope[:-1]
        bend[0], bend[-1] = bend[1] * (width[0] / width[1]), bend[-2] * (width[-1] / width[-2])
    reported = np.where(np.isnan(reported), travel / width, reported)
    return np.concatenate(
        [
            width,
            width * time,
            width * time**2,
            width * position,
            travel,
            bend,
            width * reported,
            half_span(reported),
        ],
        axis=1,
    )
