"""A sample goes in, a prediction comes out, and the belief follows the arm."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np

from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.estimator import contact
from probdyn_ros.estimator.coverage import Coverage
from probdyn_ros.estimator.estimates import Estimates, Health
from probdyn_ros.estimator.kinematics import Kinematics
from probdyn_ros.estimator.learner import STEP, Learner, Report
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation, Observer
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.smoother import Frame

DOUBT_AFTER = 0.04  # s of unbroken contact that widen the intervals
GOING_ON = 1e-3  # the false-alarm rate just after such a contact, so that a light one does not flicker
DOUBT_FOR = 3 * STEP  # s; by then the learner has seen the contact too


class Estimator:
    """Predicts each sample's effort from earlier samples only, and then learns from it.

    The learner takes a step every `STEP` seconds of stamps, on `executor` if one is given. Its result takes
    effect exactly one step later, so the output is the same however fast either side runs.
    """

    def __init__(
        self,
        robot: Robot,
        settings: Settings | None = None,
        executor: Executor | None = None,
        *,
        terms: Sequence[Term] = DRIVE_TERMS,
    ) -> None:
        self._start(Model.from_urdf(robot, settings, terms), executor)

    @classmethod
    def from_model(
        cls, model: Model, executor: Executor | None = None, settings: Settings | None = None
    ) -> "Estimator":
        """Go on learning from a model."""
        estimator = cls.__new__(cls)
        estimator._start(model.with_settings(settings) if settings else model, executor)
        return estimator

    def _start(self, model: Model, executor: Executor | None) -> None:
        self.robot, self.settings = model.robot, model.settings
        self.learning = True
        self._executor = executor
        self._kinematics = Kinematics(model.robot, model.settings)
        self.guard = self._kinematics.guard
        self._memory: Memory = {}
        self._observer = Observer(model.settings, learn_rest=not model.knows_motion)
        rate, count = model.settings.false_alarm_rate, len(model.robot.joints)
        self._to_begin = contact.thresholds(rate, count)
        self._to_go_on = contact.thresholds(max(rate, GOING_ON), count)
        self._now = self._due = 0.0
        self._adopt(model)

    def _adopt(self, model: Model) -> None:
        self.model = model
        self._report = Report(model)
        self._learner = Learner(model)
        self._coverage = Coverage(model.interval_scale)
        self._observations: list[Observation] = []
        self._running: Future[Report] | None = None
        self._hinted = False
        self._untouched, self._doubt_until = self._now, -np.inf

    def update(self, sample: Sample) -> Estimates | None:
        """Take a sample. Estimates come out in blocks, once the smoother has seen past their samples."""
        return self._process(self._kinematics.push(sample))

    def flush(self) -> Estimates | None:
        """End the stream: return the estimates still held, and learn all that is waiting."""
        estimates = self._process(self._kinematics.flush())
        self._doubt_until = -np.inf
        self._step(final=True)
        self._collect()
        return estimates

    def run(self, samples: Iterable[Sample]) -> Iterator[Estimates]:
        """Yield the estimates for a whole stream."""
        for sample in samples:
            if estimates := self.update(sample):
                yield estimates
        if estimates := self.flush():
            yield estimates

    def reset(self) -> None:
        """Go back to the URDF."""
        self._observer.learn_rest()
        self._adopt(Model.from_urdf(self.robot, self.settings, self.model.regressor.terms))

    def payload_changed(self) -> None:
        """Take the payload as unknown from now on, and learn it again."""
        self._observer.learn_rest()
        self._hinted = True
        self._doubt_until = self._now + DOUBT_FOR
        self._publish()

    def health(self, executor: Executor | None = None) -> Health:
        """Return the figures for diagnostics. Given an `executor`, hints are renewed there, for later."""
        guard, coverage, diagnosis = self.guard, self._coverage, self._learner.diagnosis
        if executor:
            executor.submit(diagnosis.hints)
        states = {
            "paused": not self.learning,
            "contact": self.model.in_doubt,
            "warming up": not self.model.knows_motion,
            "resting": not self._observer.moving,
        }
        return Health(
            rate=guard.rate,
            accepted=guard.accepted,
            rejected=dict(guard.dropped),
            state=next((state for state, holds in states.items() if holds), "learning"),
            coverage=coverage.covered,
            interval_scale=coverage.scale,
            error=coverage.error,
            dead=tuple(joint for joint, dead in zip(self.robot.joints, guard.dead, strict=True) if dead),
            hints=diagnosis.last_hints if executor else diagnosis.hints(),
        )

    def _process(self, frames: list[Frame]) -> Estimates | None:
        return Estimates.join([self._estimate(frame) for frame in frames]) if frames else None

    def _estimate(self, frame: Frame) -> Estimates:
        model, seconds = self.model, min(frame.time[-1] - self._now, STEP)
        self._now = frame.time[-1]
        rows = model.regressor.rows(
            frame.position, frame.velocity, frame.acceleration, self._memory, frame.time
        )
        urdf_torque = rows @ model.regressor.urdf_parameters
        band = model.friction_band(frame.velocity, urdf_torque, frame.acceleration)
        torque = model.predict_rows(rows, band, frame.settled)
        residual = frame.effort - torque.mean

        touched = np.zeros(len(rows), bool)
        if model.knows_motion or model.in_doubt or (model.seconds > 1 and not self._observer.moving):
            excess = contact.beyond_band(residual, model.friction_part(rows), band)
            limits = self._to_go_on if self._now < self._doubt_until else self._to_begin
            touched = contact.flags(excess, torque, band, limits) & frame.settled
        self._observations += self._observer.observe(frame, rows, touched)
        if touched.any():
            residual[touched] = np.nan
        if not touched.all():
            self._untouched = frame.time[~touched][-1]
        self._coverage.add(residual, torque.std, seconds, self._observer.moving, self._report.may_correct)
        estimates = Estimates.of(frame, urdf_torque, model.widen(torque, rows), touched)

        if self._now - self._untouched > DOUBT_AFTER:
            self._doubt_until = self._now + DOUBT_FOR
            self._publish()
        if self._now >= self._due:
            self._step()
        return estimates

    def _step(self, final: bool = False) -> None:
        self._collect()
        self._due = self._now + STEP
        work = self._observations, self._now, self._coverage.scale, self.learning, self._hinted, final
        self._observations, self._hinted = [], False
        if self._executor:
            self._running = self._executor.submit(self._learner.step, *work)
        else:
            self._running = Future()
            self._running.set_result(self._learner.step(*work))

    def _collect(self) -> None:
        if self._running:
            self._report, self._running = self._running.result(), None
            if self._report.changed and not self._hinted:
                self._coverage = Coverage(self._report.model.interval_scale)
                self._untouched, self._doubt_until = self._now, -np.inf
            self._publish()

    def _publish(self) -> None:
        """Make `model` the learner's latest, in doubt if a contact has begun that it has not yet seen."""
        latest = self._report.model
        if latest.in_doubt or self._now >= self._doubt_until:
            self.model = latest
        elif not (self.model.in_doubt and self.model.posterior is latest.posterior):
            self.model = replace(latest, in_doubt=True)
