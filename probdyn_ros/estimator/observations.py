"""From frames at the sensor's rate to the filtered rows that are learned."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.diagnosis import Diagnosis
from probdyn_ros.inference.evidence import Evidence
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.lowpass import LowPass
from probdyn_ros.signals.smoother import Frame

REST_LEARNED = 2.0  # s; a rest is learned for this long, or for as long as the motion before it if less
LEAST_TRAVEL = 0.005  # rad or m; an arm moves if some joint has gone this far in
TRAVEL_SECONDS = 0.25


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
    moving: bool
    teaches: bool  # the arm is moving, or has only just stopped


class Observer:
    """Passes the regressor and the effort through the same low-pass."""

    def __init__(self, settings: Settings, learn_rest: bool = True) -> None:
        self._filter = LowPass(1 / settings.learning_rate)
        self._frames: deque[tuple[Frame, Array, Array]] = deque()
        self._path: deque[Array] = deque(maxlen=2 + int(TRAVEL_SECONDS * settings.learning_rate))
        self.moving = False
        self._rest_left = REST_LEARNED if learn_rest else 0.0

    def learn_rest(self) -> None:
        """Take the next moments as worth learning even at rest."""
        self._rest_left = REST_LEARNED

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
            # By position, since a driver's velocity may be noisy at rest.
            self._path.append(middle.position[index])
            self.moving = bool(np.ptp(self._path, axis=0).max() > LEAST_TRAVEL)
            if share.any():
                moving, period = self.moving, self._filter.period
                self._rest_left = min(max(self._rest_left + (period if moving else -period), 0), REST_LEARNED)
                unfiltered = np.column_stack([rows[index], middle.effort[index]])
                motion = middle.position[index], middle.velocity[index], middle.acceleration[index]
                state = float(mean[:, -1].max()), moving, self._rest_left > 0
                observations.append(Observation(time, mean[:, :-1], share, unfiltered, *motion, *state))
        return observations


def learn(evidence: Evidence, observations: Sequence[Observation], trust: Array | float = 1.0) -> Evidence:
    """Return the evidence with consecutive observations added, each joint's weighted by `trust` (K, n)."""
    weights = np.array([each.weight for each in observations]) * trust
    unfiltered = np.array([each.unfiltered for each in observations])
    measured = ~np.isnan(unfiltered[..., -1])
    rows = np.array([each.rows for each in observations])
    return evidence.add(rows, weights, np.nan_to_num(unfiltered), weights * measured)


def seconds_of(observations: Sequence[Observation], settings: Settings) -> tuple[float, float]:
    """Return how long the observations last, and how much of that is motion."""
    moving = sum(each.moving for each in observations)
    return len(observations) / settings.learning_rate, moving / settings.learning_rate


def diagnose(diagnosis: Diagnosis, observations: Sequence[Observation]) -> None:
    """Show observations to the search for mistakes in the settings."""
    table = np.array([each.unfiltered for each in observations])
    motion = np.array([(each.position, each.velocity, each.acceleration) for each in observations])
    diagnosis.add(motion[:, 0], motion[:, 1], motion[:, 2], table[..., -1], table[..., : 10 * table.shape[1]])
