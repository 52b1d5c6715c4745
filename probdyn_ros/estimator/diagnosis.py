"""Likely mistakes in the settings, found by comparing the measured effort with the URDF's torque."""

import threading
from collections import deque

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.mistakes import Record, find_mistakes
from probdyn_ros.settings.estimator import Settings

MOST_ROWS = 300
WIDEST_STRIDE = 16  # then the record slides, and covers the last few minutes
FEWEST_ROWS = 10
RETHINK = 0.2  # the share of new rows that makes the hints stale


class Diagnosis:
    """Keeps a small, evenly thinned record of the stream. `add` and `hints` may run in different threads."""

    def __init__(self, robot: Robot, settings: Settings) -> None:
        self._robot, self._settings = robot.copy(), settings
        self._rows: deque[Array] = deque(maxlen=MOST_ROWS)
        self._seen = self._fresh = 0
        self._stride = 1
        self.last_hints: tuple[str, ...] = ()
        self._lock, self._thinking = threading.Lock(), threading.Lock()

    def add(
        self, position: Array, velocity: Array, acceleration: Array, effort: Array, rigid_regressor: Array
    ) -> None:
        """Take N smoothed rows (N, n) and their rigid-body regressor (N, n, 10 n). Efforts may be NaN."""
        with self._lock:
            for row in range(len(position)):
                self._seen += 1
                if self._seen % self._stride:
                    continue
                if len(self._rows) == MOST_ROWS and self._stride < WIDEST_STRIDE:
                    self._rows = deque(list(self._rows)[::2], MOST_ROWS)
                    self._stride *= 2
                torque = rigid_regressor[row] @ self._robot.parameters
                self._rows.append(
                    np.array([position[row], velocity[row], acceleration[row], effort[row], torque])
                )
                self._fresh += 1

    def hints(self) -> tuple[str, ...]:
        """Return one line for each likely mistake, with the setting that mends it. This can take 50 ms."""
        with self._thinking:
            with self._lock:
                if len(self._rows) < FEWEST_ROWS or self._fresh <= RETHINK * len(self._rows):
                    return self.last_hints
                record, self._fresh = Record(*np.array(self._rows).transpose(1, 0, 2)), 0
            self.last_hints = tuple(find_mistakes(record, self._robot, self._settings))
            return self.last_hints
