"""A sample goes in, a prediction comes out, and the belief follows the arm."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.fingerprint import Fingerprint
from probdyn_ros.estimator.gate import Gate, Served
from probdyn_ros.estimator.health import (
    Health,
    driver_fault,
    holding_moved,
    possible_loads,
    state_name,
    wear,
    widened,
)
from probdyn_ros.estimator.holding import Holding
from probdyn_ros.estimator.learning_queue import LearningQueue
from probdyn_ros.estimator.learning_steps import STEP, Batch, LocalSteps, MakeSteps
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.predictor import Predictor
from probdyn_ros.estimator.screening import Screening
from probdyn_ros.estimator.usable_efforts import UsableEfforts
from probdyn_ros.monitor.announcements import Announcement
from probdyn_ros.monitor.interaction import Interaction, Residual
from probdyn_ros.monitor.monitor import Monitor
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import CONTACT_LIMITS, Settings
from probdyn_ros.signals.kinematics import ONLINE_PERIOD, Kinematics
from probdyn_ros.signals.other_joints import HeldJoints
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.smoother import Frame
from probdyn_ros.signals.stream import Row

MOST_HELD = 100  # samples

Self = TypeVar("Self", bound="Estimator")


class Estimator:
    """Predicts each sample's effort from earlier samples only, and then learns from it.

    Most samples are only checked. One that ends a tick of the monitor renews the interaction, which
    `on_tick` is given first. Then it may end a frame of predictions, or start a step of the learner. That
    step's outcome takes effect one step later, so the output is the same wherever the `steps` are taken,
    as long as they keep up. The hints keep the same step.

    `model` is all that has been learned, and `served` what may reach a motor. `source` names the stream in
    the model's provenance, and `fingerprint` is that of its part that was offered for learning.
    """

    _frame_seconds, _tick_seconds = ONLINE_PERIOD, TUNING.tick

    def __init__(
        self, robot: Robot, settings: Settings | None = None, *, terms: Sequence[Term] = DRIVE_TERMS
    ) -> None:
        self._start(Model.from_urdf(robot, settings, terms), LocalSteps)

    @classmethod
    def from_model(
        cls: type[Self], model: Model, settings: Settings | None = None, *, steps: MakeSteps = LocalSteps
    ) -> Self:
        """Go on learning from a model."""
        estimator = cls.__new__(cls)
        estimator._start(model.with_settings(settings) if settings else model, steps)
        return estimator

    def _start(self, model: Model, steps: MakeSteps) -> None:
        self.robot, self.settings = model.robot, model.settings
        self.learning, self.source = True, ""
        self.on_tick: Callable[[Interaction], None] | None = None
        self._make_steps = steps
        self._kinematics = Kinematics(model.robot, model.settings, self._frame_seconds)
        self.guard = self._kinematics.guard
        self.guard.expect_efforts(model.learned_from)
        self.held_joints = HeldJoints(model.robot, model.regressor.roles, model.settings)
        self._unsmoothed: list[tuple[Model, bool, Residual]] = []
        self._held: dict[int, Residual] = {}
        self._stamp = 0
        self._expects_contact, self._limits = False, model.settings
        self._smoothed = self._step_due = 0.0
        self._adopt(model, declared=0)

    def _adopt(self, model: Model, declared: int) -> None:
        if model.in_doubt or model.faults:
            model = replace(model, in_doubt=False, faults=())
        regressor, settings = model.regressor, model.settings
        if model.knows_motion and not model.commissioned:
            model = replace(model, commissioned=Holding.of(regressor, model.arm))
        self.model, self._has_learned = model, False
        self.fingerprint, self._new_rows = Fingerprint(), list[Row]()
        learned = model.knowledge, model.arm
        self._monitor = Monitor(regressor, settings, learned, model.loads, self._tick_seconds)
        self._monitor.tracker.expect_contact(self._expects_contact)
        self._monitor.set_limits(self._limits)
        self._queue, self._steps = LearningQueue(), self._make_steps(regressor, settings, model.knowledge)
        self._screening, self._gate = Screening(model), Gate(model, declared)
        self._predictor, self._efforts = Predictor(model), UsableEfforts(model)

    def update(self, sample: Sample) -> Estimates | None:
        """Take a sample. Estimates come out in blocks, once the smoother has seen past their samples."""
        blocks: list[Estimates] = []
        self.held_joints.push(sample)
        self._monitor.follow_grippers(sample)
        for row in self.guard.push(sample):
            blocks += self._take(row)
        # If the guard waits for later samples, this one's row must not be told what they show.
        if sample.stamp != self._stamp:
            self._held[sample.stamp] = self._monitor.residual
            if len(self._held) > MOST_HELD:
                del self._held[next(iter(self._held))]
        return Estimates.join(blocks) if blocks else None

    def flush(self) -> Estimates | None:
        """End the stream: return the estimates still held, and learn all that is waiting."""
        blocks = [block for row in self.guard.flush() for block in self._take(row)]
        blocks += self._estimate(self._kinematics.finish())
        self._screening.excerpt.flush()
        self._step(final=True)
        self._collect(final=True)
        self._publish()
        return Estimates.join(blocks) if blocks else None

    def run(self, samples: Iterable[Sample]) -> Iterator[Estimates]:
        """Yield the estimates for a whole stream."""
        for sample in samples:
            if estimates := self.update(sample):
                yield estimates
        if estimates := self.flush():
            yield estimates

    def interaction(self) -> Interaction:
        """Return what acts on the arm, as of the newest sample."""
        return Interaction(self._stamp, self._monitor.residual)

    @property
    def until_tick(self) -> float:
        """The seconds of stamps after the newest sample in which no other can renew the interaction."""
        return self._monitor.until_tick

    @property
    def served(self) -> Served:
        """What may reach a motor: `model` if it is proven, else the last that was, else the URDF.

        Each of them carries the loads that `set_payload` has declared.
        """
        return self._gate.served

    def reset(self) -> None:
        """Go back to the URDF, without any load."""
        prior = Model.from_urdf(self.robot, self.settings, self.model.regressor.terms)
        self._adopt(prior.found_at(self.model.provenance.urdf_path), self.served.declared)

    def restore(self, earlier: Model) -> None:
        """Go back to an earlier model of this arm. The tools keep what they carry now."""
        self._adopt(earlier.in_place_of(self.model), self.served.declared)

    def expect_contact(self, expected: bool = True) -> None:
        """Begin or end work in contact, in which the arm and its loads stay as they are."""
        self._expects_contact = bool(expected)
        self._monitor.tracker.expect_contact(self._expects_contact)

    def tare(self) -> None:
        """Take it that nothing touches the arm now, so that any contact ends and the wrench is zero."""
        self._monitor.tare()
        self._publish()

    def set_contact_limits(self, force: float | None = None, torque: ArrayLike | None = None) -> None:
        """Change `contact_force` and `contact_torque` for this run alone. None leaves one as it is."""
        given = zip(CONTACT_LIMITS, (force, torque), strict=True)
        limits = Settings.from_mapping(vars(self._limits) | {name: x for name, x in given if x is not None})
        self._monitor.set_limits(limits)
        self._limits = limits

    def payload_changed(self, stamp: int | None = None) -> None:
        """Weigh the load again. It changes at `stamp` in ns, by default the newest, or within 3 s after."""
        for tool in range(len(self.model.loads)):
            self._notify(Announcement(self._stamp if stamp is None else int(stamp), tool))

    def set_payload(
        self,
        mass: float,
        center: ArrayLike = (0.0, 0.0, 0.0),
        inertia: ArrayLike | None = None,
        stamp: int | None = None,
        *,
        link: str = "",
    ) -> None:
        """Take the load as known from `stamp` on. It is still checked against the torques.

        `center` and the `inertia` (3, 3) about it are in the frame of `link`, by default `tool_link`.
        """
        index, tool = self.model.regressor.tool_at(link)
        load = tool.declared(mass, center, inertia)
        self._notify(Announcement(self._stamp if stamp is None else int(stamp), index, load))

    def health(self) -> Health:
        """Return the figures for diagnostics."""
        guard, monitor, coverage = self.guard, self._monitor, self._predictor.coverage
        fault = driver_fault(monitor, self.settings, self.robot.joints)
        payload = monitor.tracker.announcements.contradictions(self.model.loads) + possible_loads(monitor)
        holding, unexplained = holding_moved(self.model)
        friction = self.model.knowledge.friction_ratio(self.model.regressor)
        worn = () if fault else wear(friction, self.settings, self.robot.joints)
        beyond = self._predictor.excursions.lines("the arm", self._smoothed)
        warnings = self.held_joints.warnings() + payload + worn + unexplained
        return Health(
            rate=guard.rate,
            accepted=guard.accepted,
            rejected=dict(guard.dropped),
            state=state_name(monitor, self.learning),
            coverage=coverage.covered,
            interval_scale=self._predictor.intervals.factor,
            error=coverage.error,
            dead=tuple(compress(self.robot.joints, guard.dead)),
            hints=fault or self._screening.findings.hints,
            doubts=self.model.doubts,
            friction=friction.mean,
            warnings=warnings + widened(self.model, coverage) + beyond,
            holding_torque=holding,
            felt_force=monitor.felt_forces(),
        )

    def _take(self, row: Row) -> list[Estimates]:
        # A row is predicted by the model as it was before that row, however late the smoother gives it.
        before, monitor, self._stamp = self.model, self._monitor, row.stamp
        known = monitor.residual
        ends_tick = monitor.push(self._efforts.row(row), self._kinematics.trusts_velocity, self.learning)
        self._unsmoothed.append((before, known.touched, self._held.pop(row.stamp, monitor.residual)))
        if self.learning:
            self._new_rows.append(row)
        if ends_tick and self.on_tick:
            self.on_tick(self.interaction())
        if is_due := ends_tick and row.time >= self._step_due:
            self._step_due = row.time + STEP
            self._step(final=False)
        if is_due or monitor.residual is not known:
            self._publish()
        frames = self._kinematics.take(row, ends_tick)
        return self._estimate(frames) if frames else []

    def _estimate(self, frames: list[Frame]) -> list[Estimates]:
        blocks = []
        for frame in frames:
            models, touched, residuals = zip(*self._unsmoothed[: len(frame.time)], strict=True)
            del self._unsmoothed[: len(frame.time)]
            is_free = not any(each.in_doubt for each in set(residuals))
            usable = self._efforts.frame(frame)
            blocks += self._predict(usable, models[0], touched[0], residuals, is_free)
            self._smoothed = frame.time[-1]
            if is_free or not models[0].knows_motion:  # a young model's contact may be a mistaken setting
                self._screening.excerpt.watch(frame)
            self._queue.put(usable)
        return blocks

    def _predict(
        self, frame: Frame, model: Model, touched: bool, residuals: Sequence[Residual], is_free: bool
    ) -> list[Estimates]:
        predictor, moving = self._predictor, self._monitor.is_moving
        snapshot = model.loaded if touched else model.snapshot  # a contact must stand out
        own, published = predictor.predict(frame, snapshot, moving)
        if not is_free or model.in_doubt:
            predictor.intervals.take_back()
        else:
            seconds = min(frame.time[-1] - self._smoothed, STEP)
            predictor.judge(frame.effort, own, published, seconds, adapt=not self._expects_contact)
            if moving:
                self._gate.check(seconds, predictor.coverage)
        predictor.watch_range(frame, self.model.experience)
        return [Estimates.of(frame, own._replace(effort=published), residuals)]

    def _step(self, final: bool) -> None:
        self.fingerprint, self._new_rows = self.fingerprint.joined(Fingerprint.of(self._new_rows)), []
        is_idle = self._collect(final)
        self._queue.label(self._monitor.labels(np.inf if final else self._smoothed))
        self._efforts.judge(self._screening.excerpt.record)
        if is_idle:
            self._steps.submit(Batch(*self._queue.take(final), self._record(final), final))

    def _record(self, final: bool) -> Array | None:
        return self._screening.new_record(self._efforts.withheld)

    def _collect(self, final: bool) -> bool:
        """Put the last step's outcome to work, and return whether it was in time."""
        if (outcome := self._steps.collect(final)) is None:
            return False
        if outcome.learned:
            self._monitor.adopt(*outcome.learned)
            self.model = self.model.taught(*outcome.learned, self.source, self.fingerprint)
            self._has_learned = True
        if outcome.findings:
            self._screening.findings = outcome.findings
        if self._has_learned:
            self.model = self._screening.marked(self.model)
        return True

    def _notify(self, announcement: Announcement) -> None:
        self._monitor.announce(announcement)
        self._publish()

    def _publish(self) -> None:
        residual, loads, model = self._monitor.residual, self._monitor.tracker.loads.carried, self.model
        unlearned = () if self._has_learned else self._screening.findings.hints
        faults = driver_fault(self._monitor, self.settings, self.robot.joints) or unlearned
        now = residual.in_doubt, residual.unchecked, faults
        if loads is not model.loads or now != (model.in_doubt, model.unchecked, model.faults):
            self.model = replace(
                model, loads=loads, in_doubt=residual.in_doubt, unchecked=residual.unchecked, faults=faults
            )
        self._gate.offer(self.model, self._monitor.take_declared())
