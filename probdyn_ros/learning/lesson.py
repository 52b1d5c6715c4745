"""What one stretch of a run teaches."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.terms import STANDSTILL
from probdyn_ros.inference.gaussian import Gaussian, variances
from probdyn_ros.learning import drift, friction, repetition
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.rows import Stretch
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model import spread
from probdyn_ros.model.lag import Sensor
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.lowpass import LowPass


class Lesson:
    """Takes `knowledge` through the consecutive stretches of one run, under the lag that it has.

    `jump` is the share by which friction may have changed just before the first.
    """

    def __init__(
        self, regressor: Regressor, settings: Settings, prior: Prior, knowledge: Knowledge, jump: float
    ) -> None:
        self.knowledge = knowledge
        self._regressor, self._settings, self._prior = regressor, settings, prior
        self._memory: Memory = {}
        self._sensor, self._lowpass = Sensor(), LowPass(1 / settings.learning_rate)
        self._aged: float | None = None
        self._jump = jump
        self._solved = self._judged = self._rows
        self._judge = self._next_judge = knowledge
        self._snapshot_of = lru_cache(1)(lambda judge: judge.snapshot(regressor))  # a judge serves for long

    def learn(self, stretch: Stretch) -> None:
        """Judge the model on a stretch, and then learn from it."""
        regressor, old = self._regressor, self.knowledge
        moving, measured = stretch.moves(regressor.robot.unit), ~np.isnan(stretch.effort)
        if old.knows_motion and not moving:  # rest teaches little, and hides a light push
            return
        rows = self._sensor.respond(old.lag, stretch.time, stretch.rows(regressor, self._memory))
        if not (seen := measured.any(axis=1)).any():
            return
        novelty = np.zeros(len(rows))
        experience, novelty[seen] = repetition.visit(
            old.experience, regressor.robot, stretch.position[seen], stretch.velocity[seen]
        )
        sliding = 1 - np.exp(-0.5 * np.minimum((stretch.velocity / STANDSTILL) ** 2, 100))
        trust = measured * (TUNING.stuck_weight + (1 - TUNING.stuck_weight) * sliding)
        step = min(float(np.ptp(stretch.time)) / max(len(rows) - 1, 1), TUNING.stretch / len(rows))

        along = old.drift_directions(regressor)
        effort = np.nan_to_num(stretch.effort) - stretch.load_torque(regressor, rows)
        table = np.concatenate([rows, (effort - rows @ (along @ old.drift.mean))[..., None]], axis=2)
        if old.knows_motion:
            trust *= self._calm(table)
        sparse = slice(None, None, max(round(1 / (self._settings.learning_rate * step or np.inf)), 1))
        self._calibrate(
            Stretch(*(field[sparse] for field in stretch)), table[sparse], novelty[sparse], step * len(rows)
        )

        weights = trust * novelty[:, None]
        filtered, shares = self._filtered(stretch.time, table, trust, novelty)
        raw = table[sparse], weights[sparse], stretch.scatter[sparse]
        error = effort - rows @ regressor.urdf_parameters
        in_motion = (
            step * measured * novelty[:, None] * np.tanh(stretch.velocity / (2 * STANDSTILL)) ** 2 * moving
        )
        self.knowledge = replace(
            self.knowledge,
            evidence=old.evidence.add(filtered, shares[1], *raw),
            urdf_error=old.urdf_error + np.sum([in_motion, in_motion * error**2], axis=1),
            drift=self._drifted(stretch.time[-1], along, filtered, shares[0]),
            experience=experience,
            seconds=old.seconds + step * seen.sum(),
            moving_seconds=old.moving_seconds + step * seen.sum() * moving,
        )
        if self._rows > (1 + TUNING.solve_growth) * self._solved:
            self.solve(1 if old.knows_motion else 2)

    def solve(self, rounds: int) -> None:
        """Bring the posterior up to date with the evidence."""
        old = self.knowledge
        evidence = replace(old.evidence, structure=self._prior.structure(old.urdf_error))
        evidence, posterior = evidence.solve(rounds)
        mean = friction.rising(self._regressor, posterior, old.experience.top_speed)
        self.knowledge = replace(old, evidence=evidence, posterior=Gaussian(mean, posterior.covariance))
        self._solved = self._rows
        if self._rows > 1.5 * self._judged:
            self._judge, self._next_judge, self._judged = self._next_judge, self.knowledge, self._rows

    @property
    def _rows(self) -> float:
        return float(self.knowledge.evidence.bands.counts[0].sum())

    def _calm(self, table: Array) -> Array:
        """Return weights (N, n) under which no jolt counts as more than an outlier of the noise."""
        old, rows = self.knowledge, table[..., :-1]
        residual = table[..., -1] - rows @ old.posterior.mean
        own = variances(rows, old.posterior.covariance)
        variance = old.evidence.variance[-1] * old.calibration.factors[spread.NOISE] + own
        squares = (residual - np.median(residual, axis=0)) ** 2 / variance
        return 1 / np.maximum(squares / TUNING.outlier**2, 1) ** 2

    def _filtered(self, time: Array, table: Array, trust: Array, novelty: Array) -> tuple[Array, Array]:
        """Return low-passed rows (K, n, p + 1), and their weights (2, K, n) without and with the novelty."""
        column = np.broadcast_to(novelty[:, None, None], (*trust.shape, 1))
        found = self._lowpass.extend(time, np.concatenate([table, column], axis=2), trust)
        means = np.reshape([each.mean for each in found], (len(found), table.shape[1], table.shape[2] + 1))
        shares = np.reshape([each.share for each in found], means.shape[:2])
        return means[..., :-1], np.array([shares, shares * means[..., -1]])

    def _calibrate(self, stretch: Stretch, table: Array, novelty: Array, seconds: float) -> None:
        """Fit the spread's law to the errors of an earlier model, to which more of the motion is new."""
        regressor, judge = self._regressor, self._judge
        if not judge.seconds:
            return
        snapshot, rows = self._snapshot_of(judge), table[..., :-1]
        own = variances(rows, snapshot.covariance)
        parts = spread.parts(snapshot, regressor.robot, stretch.position, stretch.velocity, own)
        state = regressor.parts(stretch.position, stretch.velocity, stretch.acceleration)[1]
        sticking = spread.sticking(snapshot, regressor, state, self._settings.half_width)
        squares = (table[..., -1] - rows @ judge.posterior.mean) ** 2 + stretch.scatter
        weights = ~np.isnan(stretch.effort) * seconds / len(rows)
        calibration = self.knowledge.calibration.updated(parts, sticking, squares, weights, novelty)
        self.knowledge = replace(self.knowledge, calibration=calibration)

    def _drifted(self, now: float, along: Array, filtered: Array, weights: Array) -> drift.Drift:
        old, rows = self.knowledge, filtered[..., :-1]
        minutes, self._aged = 0.0 if self._aged is None else (now - self._aged) / 60, now
        step = self._jump + min(self._settings.friction_drift * np.sqrt(minutes), TUNING.most_drift)
        self._jump = 0.0
        if not (old.knows_motion and (step or old.drift.covariance.any())):
            return old.drift
        # What θ's own doubt explains is the same all through a stretch, so it does not average out.
        own = variances(rows, old.posterior.covariance)
        whiten = np.sqrt(weights / (1 / old.evidence.band_weights[-1] + len(rows) * own))
        columns = (rows @ along * whiten[..., None]).reshape(-1, along.shape[1])
        residual = (filtered[..., -1] - rows @ old.posterior.mean) * whiten
        return old.drift.loosened(step).updated(columns, residual.ravel())
