"""Velocity and acceleration from unevenly stamped positions, with a fixed look-ahead."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.signals.quality import Quality

ROWS_AT_ONCE = 64
# The soft kernel, the sharp one and the probe, in the powers 2 to 5 of 1 − u². The probe is orthogonal to
# both, and scaled so that white noise on the position gives it as much acceleration as sharp minus soft.
KERNELS = np.array([[1, 0, 0, 0], [-2, 3, 0, 0], 0.19327 * np.array([32, -176, 286, -143])])


class Frame(NamedTuple):
    """N consecutive rows: `stamp` in ns, `time` in s and `settled` are (N,), and the others (N, n).

    A row is settled if the smoother saw a full window around it. `doubt` is how far the acceleration of any
    other row may be off.
    """

    stamp: Array
    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    settled: Array
    doubt: Array

    @classmethod
    def join(cls, frames: Sequence["Frame"]) -> "Frame":
        """Return consecutive frames as one."""
        return cls(*map(np.concatenate, zip(*frames, strict=True)))

    def leads(self, rate: float) -> Array:
        """Return which rows (N,) are the first of their period, at a `rate` in Hz from the first row on."""
        periods = np.floor((self.time - self.time[0]) * rate)
        return np.concatenate([[True], periods[1:] > periods[:-1]])

    def part(self, rows: slice | Array) -> "Frame":
        """Return some of the rows."""
        return Frame(*[field[rows] for field in self])


class Smoother:
    """Smooths one unbroken run of rows at a time, over ± `half_width` seconds.

    The soft kernel (1 − u²)² passes the least noise. The sharp one, (1 − u²)² (1 − 3u²), keeps the size of
    accelerations up to about 0.4 / half_width Hz. Each joint gets as much of their difference as is motion
    rather than noise, which a third kernel probes at a higher frequency. All average differences between
    neighbours, so constant acceleration is exact however the stamps fall. The result does not depend on
    how the rows are split into calls.

    A window that an end of the run cuts off would pass the noise of that end's sample undamped. So the rows
    there continue the motion of the nearest whole window.
    """

    _stamp: Array
    _table: Array
    _done: int  # rows of the table that have been returned

    def __init__(self, joints: int, half_width: float) -> None:
        self.half_width = half_width
        self._joints = joints
        self.trusts_velocity = np.zeros(joints, bool)
        self._start = 0.0
        self._quality = Quality(half_width)
        self._begin_run()

    def extend(self, stamp: Array, table: Array) -> Frame | None:
        """Take rows of [time, position, velocity, acceleration, effort], and return those now complete.

        NaN means not reported. A row that brings its own velocity and acceleration is passed on unchanged.
        """
        if not len(self._table):
            self._start = table[0, 0]
        self._stamp = np.concatenate([self._stamp, stamp])
        self._table = np.concatenate([self._table, table])
        time = self._table[:, 0]
        if time[-1] < self._start + 2 * self.half_width:
            return None
        frame = self._emit(int(time.searchsorted(time[-1] - self.half_width, "right")))
        spent = max(int(time.searchsorted(time[self._done] - 2 * self.half_width)) - 2, 0)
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
        given = self._table[:, 1:].reshape(len(time), 4, -1).transpose(1, 0, 2).copy()
        offset = time - time[rows.start]
        first = max(int(offset.searchsorted(-self.half_width)) - 1, 0)  # no earlier row has any weight
        features = _features(offset[first:], given[0, first:], given[1, first:])
        sums = self._kernel_sums(offset[first:], offset[rows], features)
        motion = self._blend(time[rows], offset[rows, None], sums, given[1, rows])
        doubt = np.zeros_like(motion[0])
        early, late = time[rows] < self._start + self.half_width, time[rows] > time[-1] - self.half_width
        for edge, begin in ((early, self._start), (late, time[-1] - 2 * self.half_width)):
            if np.count_nonzero(edge):
                window = slice(*time.searchsorted([begin - 1e-9, begin + 2 * self.half_width + 1e-9]))
                motion[:, edge], doubt[edge] = _continued(time[window], given[0, window], time[rows][edge])
        complete = ~np.isnan(given[1, rows] + given[2, rows])
        q, v, a = np.where(complete, given[:3, rows], motion)
        effort, settled = given[3, rows], ~(early | late)
        return Frame(self._stamp[rows], time[rows], q, v, a, effort, settled, doubt * ~complete)

    def _kernel_sums(self, time: Array, centres: Array, features: Array) -> Array:
        """The features' sums (3, N, ·) about N times, under the soft kernel, the sharp one and the probe."""
        time, centres, parts = time / self.half_width, centres / self.half_width, []
        for start in range(0, len(centres), ROWS_AT_ONCE):
            some = centres[start : start + ROWS_AT_ONCE]
            window = slice(time.searchsorted(some[0] - 1), time.searchsorted(some[-1] + 1))
            inside = np.maximum(1.0 - np.square(time[window] - some[:, None]), 0.0)
            powers = np.empty((KERNELS.shape[1], *inside.shape))
            power = inside
            for index in range(len(powers)):
                power = np.multiply(power, inside, out=powers[index])
            sums = powers.reshape(-1, inside.shape[1]) @ features[window]
            parts.append((KERNELS @ sums.reshape(len(powers), -1)).reshape(len(KERNELS), len(some), -1))
        return np.concatenate(parts, axis=1)

    def _blend(self, time: Array, offset: Array, sums: Array, given: Array) -> Array:
        """Choose each joint's source of velocity and its kernel, and return q, q̇ and q̈ (3, N, n)."""
        means = sums[:2] / sums[:2, :, :1]
        probe = (sums[2] - sums[2, :, :1] * means[1]) / sums[0, :, :1]
        lead = means[..., 1:2] - offset
        spread = means[..., 2:3] - offset * (lead + means[..., 1:2])
        columns = np.concatenate([means, probe[None]])[..., 3:].reshape(3, len(time), 5, -1)
        position, velocity, acceleration, reported, change = columns.transpose(2, 0, 1, 3).copy()

        trusted = self._quality.reported_agrees(time, velocity[1], acceleration[1], reported[1], change[1])
        self.trusts_velocity = trusted[-1].copy()
        trusted &= ~np.isnan(given)
        both = np.concatenate([change, acceleration], axis=2)
        shares = self._quality.signal_share(time, both[1] - both[0], both[2])
        share = np.where(trusted, shares[:, : self._joints], shares[:, self._joints :])
        acceleration = np.where(trusted, change, acceleration)
        velocity = np.where(trusted, reported[:2], velocity[:2]) - acceleration[:2] * lead
        position = position[:2] - velocity * lead - acceleration[:2] * (spread / 2)
        motion = np.array([position, velocity, acceleration[:2]])
        soft, sharp = motion[:, 0], motion[:, 1]
        return soft + share * (sharp - soft)


def _continued(time: Array, position: Array, wanted: Array) -> tuple[Array, Array]:
    """Return q, q̇ and q̈ (3, K, n) at the `wanted` times, from the middle of one window of positions.

    The jerk is followed as far as it stands out of its own noise. It also says how far the acceleration
    (K, n) may have moved since.
    """
    middle, half = (time[0] + time[-1]) / 2, max((time[-1] - time[0]) / 2, 1e-9)
    place, degree = (time - middle) / half, min(len(time) - 1, 3)
    taper = 1 - (place * (1 - 1 / len(time))) ** 2
    powers, series = place[:, None] ** np.arange(degree + 1), np.zeros((4, position.shape[1]))
    fitting = np.linalg.pinv(powers * taper[:, None]) * taper
    series[: degree + 1] = fitting @ position
    noise = np.sum((position - powers @ series[: degree + 1]) ** 2, axis=0) * (fitting[-1] @ fitting[-1])
    clear = series[3] ** 2 / (series[3] ** 2 + noise + 1e-300) * (len(time) > 2 * len(series))
    q, v, a, jerk = series * np.array([1, 1 / half, 2 / half**2, 6 / half**3])[:, None]
    lead = wanted[:, None] - middle
    bend = clear * jerk * lead
    motion = q + lead * (v + lead * (a / 2 + bend / 6)), v + lead * (a + bend / 2), a + bend
    return np.array(motion), np.abs(jerk * lead)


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
