"""The sequential update: what a segment of a run adds to the evidence, the drift and the factors."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.terms import STANDSTILL
from probdyn_ros.inference.gaussian import Gaussian, variances
from probdyn_ros.learning import drift, repetition
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.segments import Segment
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model import spread
from probdyn_ros.model.lag import Sensor
from probdyn_ros.model.possible import PossibleBelief
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.lowpass import LowPass


class SequentialUpdate:
    """Takes `knowledge` through the consecutive segments of one run, under the lag that it has.

    `drift_step` is the std by which the drift may have stepped just before the first.
    """

    def __init__(
        self,
        regressor: Regressor,
        settings: Settings,
        prior: Prior,
        knowledge: Knowledge,
        drift_step: Array | float,
    ) -> None:
        self.knowledge = knowledge
        self._regressor, self._settings, self._prior = regressor, settings, prior
        self._memory: Memory = {}
        self._sensor, self._lowpass = Sensor(), LowPass(1 / settings.learning_rate)
        self._aged: float | None = None
        self._drift_step = drift_step
        self._solved = self._held_out = self._rows
        self._holdout = self._next_holdout = knowledge
        # One model is held out for many segments.
        self._snapshot_of = lru_cache(1)(lambda holdout: holdout.snapshot(regressor))

    def learn(self, segment: Segment) -> None:
        """Test the model on a segment, and then learn from it."""
        regressor, old = self._regressor, self.knowledge
        moving, measured = segment.moves(regressor.robot.unit), ~np.isnan(segment.effort)
        if old.knows_motion and not moving:  # rest teaches little, and hides a light push
            return
        rows = self._sensor.respond(old.lag, segment.time, segment.rows(regressor, self._memory))
        if not (seen := measured.any(axis=1)).any():
            return
        novelty = np.zeros(len(rows))
        experience, novelty[seen] = repetition.visit(
            old.experience, regressor.robot, segment.position[seen], segment.velocity[seen]
        )
        sliding = 1 - np.exp(-0.5 * np.minimum((segment.velocity / STANDSTILL) ** 2, 100))
        trust = measured * (TUNING.stuck_weight + (1 - TUNING.stuck_weight) * sliding)
        step = min(float(np.ptp(segment.time)) / max(len(rows) - 1, 1), TUNING.segment / len(rows))

        along = old.drift_directions(regressor)
        effort = np.nan_to_num(segment.effort) - segment.load_torque(regressor, rows)
        table = np.concatenate([rows, effort[..., None]], axis=2)
        if old.knows_motion:
            trust *= self._robust_weights(_without(table, along @ old.drift.mean))
        filtered, shares = self._filtered(segment.time, table, trust, novelty)
        drifted = self._drifted(
            segment.time[-1], along, _without(filtered, along @ old.drift.mean), shares[0]
        )
        sparse = slice(None, None, max(round(1 / (self._settings.learning_rate * step or np.inf)), 1))
        if self._holdout.seconds:
            tested = Segment(*(field[sparse] for field in segment))
            seconds = measured[sparse] * step * len(rows) / len(tested.time)
            error = _without(table[sparse], self._holdout.posterior.mean + along @ old.drift.mean)[..., -1]
            self._calibrate(tested, rows[sparse], error, novelty[sparse], seconds)
            if moving:
                self._validate(table[sparse], error, seconds * novelty[sparse, None])

        weights = trust * novelty[:, None]
        filtered = _without(filtered, along @ drifted.mean)
        raw = _without(table[sparse], along @ drifted.mean), weights[sparse], segment.scatter[sparse]
        error = effort - rows @ regressor.urdf_parameters
        in_motion = (
            step * measured * novelty[:, None] * np.tanh(segment.velocity / (2 * STANDSTILL)) ** 2 * moving
        )
        self.knowledge = replace(
            self.knowledge,
            evidence=old.evidence.add(filtered, shares[1], *raw),
            urdf_error=old.urdf_error + np.sum([in_motion, in_motion * error**2], axis=1),
            drift=drifted,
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
        mean = PossibleBelief(self._regressor, posterior).mode
        drifted = old.drift.rescaled(np.sqrt(old.evidence.misfit / evidence.misfit))
        self.knowledge = replace(
            old, evidence=evidence, posterior=Gaussian.unchecked(mean, posterior.covariance), drift=drifted
        )
        self._solved = self._rows
        if self._rows > 1.5 * self._held_out:
            self._holdout, self._next_holdout, self._held_out = self._next_holdout, self.knowledge, self._rows

    @property
    def _rows(self) -> float:
        return float(self.knowledge.evidence.bands.counts[0].sum())

    def _variances(self, rows: Array, covariance: Array) -> Array:
        return np.einsum("sjp,sjp->sj", self._regressor.times(rows, covariance), rows)

    def _robust_weights(self, table: Array) -> Array:
        """Return weights (N, n) under which no jolt counts as more than an outlier of the noise."""
        old, rows = self.knowledge, table[..., :-1]
        residual = table[..., -1] - rows @ old.posterior.mean
        squares = ((residual - np.median(residual, axis=0)) / TUNING.outlier) ** 2
        variance = np.tile(old.evidence.variance[-1] * old.calibration.factors[spread.NOISE], (len(rows), 1))
        jolts = squares > variance  # the costly doubt about θ matters only for these
        variance[jolts] += variances(rows[jolts], old.posterior.covariance)
        return 1 / np.maximum(squares / variance, 1) ** 2

    def _filtered(self, time: Array, table: Array, trust: Array, novelty: Array) -> tuple[Array, Array]:
        """Return low-passed rows (K, n, p + 1), and their weights (2, K, n) without and with the novelty."""
        column = np.broadcast_to(novelty[:, None, None], (*trust.shape, 1))
        found = self._lowpass.extend(time, np.concatenate([table, column], axis=2), trust)
        means = np.reshape([each.mean for each in found], (len(found), table.shape[1], table.shape[2] + 1))
        shares = np.reshape([each.share for each in found], means.shape[:2])
        return means[..., :-1], np.array([shares, shares * means[..., -1]])

    def _calibrate(self, segment: Segment, rows: Array, error: Array, novelty: Array, seconds: Array) -> None:
        """Fit the spread's law to the errors of an earlier model, to which more of the motion is new."""
        regressor, snapshot = self._regressor, self._snapshot_of(self._holdout)
        own = self._variances(rows, snapshot.covariance)
        parts = spread.parts(snapshot, regressor.robot, segment.position, segment.velocity, own)
        state = regressor.parts(segment.position, segment.velocity, segment.acceleration)[1]
        sticking = spread.sticking(snapshot, regressor, state, self._settings.half_width)
        squares = error**2 + segment.scatter
        calibration = self.knowledge.calibration.updated(parts, sticking, squares, seconds, novelty)
        self.knowledge = replace(self.knowledge, calibration=calibration)

    def _validate(self, table: Array, error: Array, seconds: Array) -> None:
        """Compare the same errors with the URDF's. Both models are given the loads."""
        old, regressor = self.knowledge, self._regressor
        urdf_error = _without(table, regressor.urdf_parameters)[..., -1]
        torques = error, urdf_error, np.sqrt(old.evidence.variance[-1]), table[..., -1]
        validation = old.validation.updated([each * regressor.robot.unit for each in torques], seconds)
        self.knowledge = replace(old, validation=validation.judged() if old.knows_motion else validation)

    def _drifted(self, now: float, along: Array, filtered: Array, weights: Array) -> drift.Drift:
        old, rows = self.knowledge, filtered[..., :-1]
        minutes, self._aged = 0.0 if self._aged is None else (now - self._aged) / 60, now
        walk = self._settings.friction_drift * np.sqrt(minutes)
        prior = old.drift.predicted(walk).stepped(self._drift_step)
        self._drift_step = 0.0
        if not (old.knows_motion and prior.covariance.any()):
            return old.drift
        # What θ's own doubt explains is the same all through a segment, so it does not average out.
        own = self._variances(rows, old.posterior.covariance)
        whiten = np.sqrt(weights / (1 / old.evidence.band_weights[-1] + len(rows) * own))
        columns = (rows @ along * whiten[..., None]).reshape(-1, along.shape[1])
        residual = (filtered[..., -1] - rows @ old.posterior.mean) * whiten
        return prior.updated(columns, residual.ravel())


def _without(table: Array, change: Array) -> Array:
    """Return a table [Y, τ] whose τ is without the torque of a `change` (p,) of θ."""
    found = table.copy()
    found[..., -1] -= table[..., :-1] @ change
    return found
