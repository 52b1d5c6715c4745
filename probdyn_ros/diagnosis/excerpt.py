"""The few rows of a stream that are searched for mistakes in the settings."""

from collections import deque

import numpy as np

from probdyn_ros.base.arrays import Array, changes
from probdyn_ros.diagnosis.evidence import MOVING
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

MOST_ROWS = 300
WIDEST_STRIDE = 16  # then the record slides, and covers the last few minutes
FEWEST_ROWS = 10
RETHINK = 0.2  # the share of new rows that is worth thinking again for
REST = 2.0  # s of a rest that are recorded


class Excerpt:
    """Keeps a small, evenly thinned record of the stream.

    `record` (4, N, n) is replaced whenever it is worth judging again, which the samples alone decide.
    """

    def __init__(self, joints: int, settings: Settings) -> None:
        self._settings = settings
        self._rows: deque[Array] = deque(maxlen=MOST_ROWS)
        self._seen = self._fresh = 0
        self._stride = 1
        self._bin, self._pose, self._rest_left = -1.0, np.zeros(joints), REST
        self.record: Array | None = None

    def watch(self, frame: Frame) -> None:
        """Take a few of a frame's rows, unless the arm has long been at rest."""
        period = 1 / self._settings.learning_rate
        if frame.time[-1] // period == self._bin:
            return
        bins = frame.time // period
        for row in np.flatnonzero(changes(bins, np.array([self._bin])) * frame.settled):
            moved = np.abs(frame.position[row] - self._pose).max() > MOVING * period
            self._pose = frame.position[row]
            self._rest_left = min(max(self._rest_left + (period if moved else -period), 0), REST)
            if self._rest_left > 0:
                self.add(frame.position[row], frame.velocity[row], frame.acceleration[row], frame.effort[row])
        self._bin = bins[-1]

    def add(self, position: Array, velocity: Array, acceleration: Array, effort: Array) -> None:
        """Take one smoothed row (n,). Efforts may be NaN."""
        self._seen += 1
        if self._seen % self._stride:
            return
        if len(self._rows) == MOST_ROWS and self._stride < WIDEST_STRIDE:
            self._rows = deque(list(self._rows)[::2], MOST_ROWS)
            self._stride *= 2
        self._rows.append(np.array([position, velocity, acceleration, effort]))
        self._fresh += 1
        if self._fresh > RETHINK * len(self._rows):
            self.flush()

    def flush(self) -> None:
        """Let the hints cover all the rows so far."""
        if self._fresh and len(self._rows) >= FEWEST_ROWS:
            self.record, self._fresh = np.array(self._rows).transpose(1, 0, 2), 0
