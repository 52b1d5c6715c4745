"""From frames at the sensor's rate to the filtered rows that are learned."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.terms import STANDSTILL
from probdyn_ros.estimator.diagnosis import Diagnosis
from probdyn_ros.inference.evidence import Evidence
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.lowpass import LowPass
from probdyn_ros.signals.smoother import Frame

REST_LEARNED = 2.0  # s; after this, a resting arm has nothing more to teach
MOVING = 2 * STANDSTILL


class Observation(NamedTuple):
    """One filtered row for n joints, and one sample from its middle."""

    time: float
    rows: Array  # (n, p + 1) filtered [Y, τ]
    weight: Array  # (n,) the share that had an effort
    unfiltered: Array  # (n, p + 1) with NaN for a missing τ
    position: Array
    velocity: Array
    acceleration: Array
    contact: float  # the share of its samples that were flagged
    resting: float  # s since the arm last moved


class Observer:
    """Passes the regressor and the effort through the same low-pass."""

    def __init__(self, settings: Settings) -> None:
        self._filter = LowPass(1 / settings.learning_rate)
        self._frames: deque[tuple[Frame, Array, Array]] = deque()
        self._moved: float | None = None

    def restart_rest(self) -> None:
        """Count a rest from now, since the arm has something new to teach."""
        self._moved = None

    def observe(self, frame: Frame, regressor: Array, contact: Array) -> list[Observation]:
        """Take a frame with its Y (N, n, p) and contact flags (N,), and return the rows it completes."""
        valid = ~np.isnan(frame.effort) & frame.settled[:, None]
        table = np.empty((*regressor.shape[:2], regressor.shape[2] + 2))
        table[..., :-2], table[..., -2], table[..., -1] = (
            regressor,
            np.where(valid, frame.effort, 0),
            contact[:, None],
        )
        self._frames.append((frame, regressor, contact))
        observations = []
        for time, mean, share in self._filter.extend(frame.time, table, valid):
            while self._frames[0][0].time[-1] < time:
                self._frames.popleft()
            middle, rows, _ = self._frames[0]
            index = middle.time.searchsorted(time)
            if self._moved is None or np.abs(middle.velocity[index]).max() > MOVING:
                self._moved = time
            if share.any():
                unfiltered = np.column_stack([rows[index], middle.effort[index]])
                motion = middle.position[index], middle.velocity[index], middle.acceleration[index]
                flagged, resting = float(mean[:, -1].max()), time - self._moved
                observations.append(
                    Observation(time, mean[:, :-1], share, unfiltered, *motion, flagged, resting)
                )
        return observations


def teaches(observation: Observation) -> bool:
    """Whether the arm was moving, or had only just stopped."""
    return observation.resting <= REST_LEARNED


def learn(evidence: Evidence, observations: Sequence[Observation], trust: Array | float = 1.0) -> Evidence:
    """Return the evidence with consecutive observations added, each joint's weighted by `trust` (K, n)."""
    weights = np.array([each.weight for each in observations]) * trust
    unfiltered = np.array([each.unfiltered for each in observations])
    measured = ~np.isnan(unfiltered[..., -1])
    rows = np.array([each.rows for each in observations])
    return evidence.add(rows, weights, np.nan_to_num(unfiltered), weights * measured)


def seconds_of(observations: Sequence[Observation], settings: Settings) -> tuple[float, float]:
    """Return how long the observations last, and how much of that is motion."""
    moving = sum(np.abs(each.velocity).max() > MOVING for each in observations)
    return len(observations) / settings.learning_rate, float(moving) / settings.learning_rate


def diagnose(diagnosis: Diagnosis, observations: Sequence[Observation]) -> None:
    """Show observations to the search for mistakes in the settings."""
    table = np.array([each.unfiltered for each in observations])
    motion = np.array([(each.position, each.velocity, each.acceleration) for each in observations])
    diagnosis.add(motion[:, 0], motion[:, 1], motion[:, 2], table[..., -1], table[..., : 10 * table.shape[1]])
