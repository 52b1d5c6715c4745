"""From frames at the sensor's rate to the segments of filtered rows that are learned."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame


class Segment(NamedTuple):
    """N consecutive states at an even pace. `time` is (N,), `load` (N, 10 tools), and the others (N, n).

    `effort` is what was `measured`, but NaN where it is not to be learned. `scatter` is the variance of the
    raw efforts about it.
    """

    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    measured: Array
    scatter: Array
    load: Array

    def moves(self, unit: Array) -> bool:
        """Whether the arm moves. That is judged by position, since a velocity may be noisy at rest."""
        return bool((np.ptp(self.position, axis=0) > TUNING.least_travel * unit).any())

    def rows(self, regressor: Regressor, memory: Memory) -> Array:
        """Return Y (N, n, p)."""
        return regressor.rows(self.position, self.velocity, self.acceleration, memory, self.time)

    def load_torque(self, regressor: Regressor, rows: Array) -> Array:
        """Return the loads' part (N, n) of the torque, given Y."""
        return (rows[..., regressor.load_columns] @ self.load[..., None])[..., 0]


class Segmenter:
    """Cuts a run into segments by its stamps, so that they do not depend on how its frames fall."""

    def __init__(self, settings: Settings) -> None:
        self._rate = settings.thinned_rate
        self._bins = max(round(TUNING.segment * self._rate), 1)
        self._held: list[tuple[Array, Array, Array]] = []

    def push(self, frame: Frame, load: Array, free: Array) -> Iterator[Segment]:
        """Take the next frame as `Learner.push` does, and yield the segments that it completes."""
        measured = np.where(frame.settled[:, None], frame.effort, np.nan)
        effort = np.where(free[:, None], measured, np.nan)
        table = np.stack([frame.position, frame.velocity, frame.acceleration, effort, measured], axis=1)
        index = np.floor(frame.time * self._rate) // self._bins
        for rows in np.split(np.arange(len(index)), np.flatnonzero(np.diff(index)) + 1):
            if self._held and np.floor(self._held[0][0][0] * self._rate) // self._bins != index[rows[0]]:
                yield from self.flush()
            self._held.append((frame.time[rows], table[rows], load[rows]))

    def flush(self) -> Iterator[Segment]:
        """Yield what is held."""
        if self._held:
            time, table, load = (np.concatenate(each) for each in zip(*self._held, strict=True))
            self._held = []
            yield _thinned(time, table, load, self._rate)


def _thinned(time: Array, table: Array, load: Array, rate: float) -> Segment:
    """Average over short bins. The motion is smooth, so the regressor of a mean is the regressors' mean."""
    bins = np.floor(time * rate)
    starts = np.unique(bins, return_index=True)[1]
    counts = np.diff(starts, append=len(time))
    middles = np.add.reduceat(time, starts) / counts
    means = np.add.reduceat(table, starts) / counts[:, None, None]
    scatter = np.zeros_like(means[:, 3])
    if 1 < len(starts) < len(time):
        slope = np.nan_to_num(np.gradient(means[:, 3], middles, axis=0))
        own = np.repeat(np.arange(len(starts)), counts)
        left = table[:, 3] - means[own, 3] - slope[own] * (time - middles[own])[:, None]
        scatter = np.nan_to_num(np.add.reduceat(left**2, starts) / counts[:, None])
    position, velocity, acceleration, effort, measured = means.transpose(1, 0, 2)
    return Segment(middles, position, velocity, acceleration, effort, measured, scatter, load[starts])
