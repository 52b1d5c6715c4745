"""Takes each row as it comes, and says what acts on the arm and what may be learned."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor import contact, dwell, wrench
from probdyn_ros.monitor.causes import Finding, KnownLoad, Misreading, NewArm, NewLoad, explain
from probdyn_ros.monitor.fault import Fault
from probdyn_ros.monitor.first_look import FirstLook
from probdyn_ros.monitor.inquiry import Inquiry, Suspects
from probdyn_ros.monitor.interaction import Feeling
from probdyn_ros.monitor.ledger import Change, Ledger
from probdyn_ros.monitor.notices import Notice, Notices
from probdyn_ros.monitor.observer import Observer, Tick
from probdyn_ros.monitor.onset import UNHEARD, Onset
from probdyn_ros.monitor.scales import Scales
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.supervisor import Event, State, Supervisor
from probdyn_ros.monitor.touch import Touch
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.window import Window
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.stream import Row


class Monitor:
    """The stamps alone decide when it looks, so reading it changes nothing.

    Each tick it looks for a sudden change. Each step it looks at the residual's level, weighs the loads, and
    may seek a lasting cause. `feeling` is what the last `tick` showed. `fault` describes the driver, in the
    state of that name.
    """

    def __init__(
        self,
        regressor: Regressor,
        settings: Settings,
        knowledge: Knowledge,
        arm: Snapshot,
        loads: Sequence[Load],
    ) -> None:
        self._regressor = regressor = regressor.copy()
        joints = len(regressor.robot.joints)
        self.supervisor, self.notices, self.ledger = Supervisor(), Notices(regressor), Ledger()
        self.scales, self.onset = Scales(regressor, loads), Onset(regressor)
        self.fault = Fault(np.ones(joints))
        self._inquiry, self._observer = Inquiry(regressor), Observer(regressor)
        self._level = contact.Level(settings.false_alarm_rate, joints)
        self._touch = Touch(regressor.robot.unit)
        self._first_look = FirstLook(regressor.tools, knowledge.knows_motion)
        self._timeout = settings.contact_timeout
        self._rows: list[Row] = []
        self._ticks: list[tuple[Tick, Array]] = []
        self._newest: Row | None = None
        self.tick: Tick | None = None
        self._tick_due = self._adapting = self._touched_motion = 0.0
        self._weighed = -np.inf
        self._slow = np.zeros(joints)
        self._knowledge, self._arm = knowledge, arm
        self._believe()
        self._supervise()
        self._feel(np.zeros(joints), np.zeros(joints), np.full(joints, UNHEARD))

    @property
    def state(self) -> State:
        """The supervisor's state."""
        return self.supervisor.state

    def adopt(self, knowledge: Knowledge, arm: Snapshot) -> None:
        """Go on with a newer model of the arm."""
        if self._inquiry.steps:
            change = arm.mean - self._arm.mean
            self.scales.shift(self._inquiry.steps[-1].table[:, :-1] @ change)
            for step in self._inquiry.steps:
                step.error[0] -= step.table[:, :-1] @ change
        self._knowledge, self._arm = knowledge, arm
        self._believe()
        self._supervise()

    def notify(self, notice: Notice) -> None:
        """Take a notice about a load. One for a later stamp waits until then."""
        newest = self._newest
        if notice.stamp > (newest.stamp if newest else 0):
            self.notices.waiting = sorted([*self.notices.waiting, notice], key=lambda each: each.stamp)
            return
        time = newest.time - min((newest.stamp - notice.stamp) / 1e9, TUNING.notice) if newest else 0.0
        self.notices.open(notice, time, self.scales.loads[notice.tool])
        self._inquiry.start = max(self._inquiry.start, time)
        self.ledger.spoil(time + TUNING.margin, time)
        if notice.load:
            self.scales.replace(notice.tool, notice.load)
            self._inquiry.start, self._first_look.unchecked = self._now, 0.0
            self._handle(Event.WEIGHED if self.state is State.EXPECTING else Event.LEARNED)
            self._believe()
        self._supervise()
        self._feel(self.feeling.position, self.feeling.torque, self.feeling.variance)

    def push(self, row: Row, trusted: Array, learning: bool) -> None:
        """Take the next row. `trusted` (n,) says whose reported velocity is sound."""
        if self._newest and (row.restart or row.time > self._newest.time + TUNING.longest_gap):
            self._observer, self._rows, self._ticks = Observer(self._regressor), [], []
            self.onset.restart()
        self._newest = row
        while self.notices.waiting and self.notices.waiting[0].stamp <= row.stamp:
            self.notify(self.notices.waiting.pop(0))
        self._rows.append(row)
        if row.time >= self._tick_due:
            self._tick_due = row.time + 0.9 * TUNING.tick
            rows, self._rows = self._rows, []
            if tick := self._observer.observe(rows, trusted, self._arm.lag):
                self._tick(tick, learning)

    def felt_forces(self) -> Array:
        """Return the least sudden force at the tool that is felt now, in its best and worst direction."""
        if not self.onset.is_ready:
            return np.full(2, np.inf)
        regressor, position, threshold = self._regressor, self.feeling.position, self._level.begin[-1]
        return wrench.felt_forces(regressor.robot, regressor.mount, position, self.onset.variance, threshold)

    @property
    def _now(self) -> float:
        return self._newest.time if self._newest else 0.0

    @property
    def _learned(self) -> bool:
        return self._knowledge.knows_motion and self._adapting <= 0

    def _tick(self, tick: Tick, learning: bool) -> None:
        onset, self.tick = self.onset, tick
        onset.take(tick)
        if not onset.has_settled:
            return
        limit = self._level.begin[onset.measured]
        if onset.is_ready and onset.jump @ (onset.jump / onset.variance) > limit:
            self._judge_jump(tick, limit)
        quiet = not (self.state.contact or tick.time < self._inquiry.jumped + TUNING.margin)
        # Noise that has risen looks like a contact that never ends, but one without a level of its own.
        lasting = self.state is State.TOUCHED and tick.time > self.supervisor.since + TUNING.slow_causes
        if quiet or (lasting and not self._level.is_steady(onset)):
            onset.listen(tick.seconds)
        self._ticks.append((tick, onset.variance))
        if tick.time - self._ticks[0][0].time + self._ticks[0][0].seconds >= 0.95 * TUNING.step:
            self._step(learning)
        if self._inquiry.steps:
            torque = (
                onset.residual if onset.measured == len(tick.measured) else onset.residual * tick.measured
            )
            self._feel(tick.position, torque, self._slow + onset.variance)

    def _judge_jump(self, tick: Tick, limit: float) -> None:
        """Allow for all that is unsure in θ, such as friction at a joint's first reversal."""
        onset, arm = self.onset, self._arm
        rows = onset.sudden[:, :-1]
        covariance = np.diag(onset.variance + self._touch.ringing(tick.time)) + self.scales.doubt(
            onset.sudden
        )
        covariance += TUNING.widening * onset.moving**2 * (rows @ arm.covariance @ rows.T)
        if contact.distance(onset.jump, covariance) > limit and self._adapting <= 0:
            if not self.state.contact and tick.time > self._inquiry.jumped + TUNING.margin:
                self._inquiry.start = tick.time
            self._inquiry.jumped = tick.time
            if contact.distance(onset.jump, covariance + self.notices.excuse(onset.fast, tick.time)) > limit:
                if not self.state.contact:
                    self._touch.begin(tick.time, tick.position, onset)
                self._handle(Event.TOUCH)
            onset.rearm()

    def _step(self, learning: bool) -> None:
        ticks, variances = zip(*self._ticks, strict=True)
        self._ticks, steps = [], self._inquiry.steps
        white = np.mean(variances, axis=0) if self.onset.is_ready else self._arm.noise + variances[-1]
        step = Step.of(
            self._regressor, self._arm, ticks, white, self.onset.moving, steps[-1] if steps else None
        )
        self._inquiry.add(step)
        self.scales.advance(step)
        self._first_look.take(step, self.onset.residual)
        self._adapting -= step.seconds * step.moving
        self._touched_motion = (self._touched_motion + step.seconds * step.moving) * self.state.contact
        if self.notices.advance(step) and not self.state.contact:
            self._weigh_anyway(range(len(self._loads)))
        elif self.state is State.FREE and not self.notices.covers(step.time):
            rest = [each for each in dwell.rest_just_left(list(steps)) if each.time > self._weighed]
            tools = enumerate(self._regressor.tools)
            self._weigh_anyway([index for index, tool in tools if dwell.weight_has_stepped(rest, tool)])

        doubt = self.scales.doubt(step.table)
        self._slow = step.slow + doubt.diagonal()
        self._judge_level(step, doubt)
        if self.state.teaches and self._inquiry.jumped < step.time - step.seconds:
            self.scales.weigh(step, self._arm.mean)
        if not self.state.teaches:
            self.ledger.spoil(step.time, step.time)
        odd = self.state.contact or self._level.looks_heavy(step, self._regressor.tools)
        suspect = self.notices.expects or (self._learned and odd)
        load_is_known = bool((doubt.diagonal() <= step.slow).all())
        self.ledger.enter(step.time, learning and load_is_known, suspect, self.scales.loads)
        if suspect and self.state is not State.FAULT:
            self._inquire(learning)
        if self.scales.loads is not self._loads:
            self._believe()
        self._supervise()

    def _judge_level(self, step: Step, doubt: Array) -> None:
        """Begin or end a contact by the residual's level."""
        level, shifted = self._level, self._touch.held(step, self.onset) if self.state.contact else 0.0
        level.take(step, self.onset, doubt + self.notices.excuse(step.table, step.time), shifted)
        calm = level.in_for > 0
        if self.state is State.FAULT:
            if level.out_for:
                self.fault.refine(step, self._mean)
            calm = level.in_for > TUNING.recovery and self.fault.would_show(step, self._mean, level.begin[-1])
        if level.out_for > TUNING.slow_push and self._adapting <= 0:
            self._handle(Event.TOUCH)
        elif self.state.contact and calm and step.time > self._inquiry.jumped + TUNING.linger:
            self._handle(Event.RELEASE)

    def _inquire(self, learning: bool) -> None:
        if not (window := self._inquiry.window(self._mean)):
            return
        waits = self.notices.in_grace(self._now) and window.moving_seconds < TUNING.knock
        overdue = 0 < self._timeout < self._touched_motion
        most = 0.0 if not (learning and self.state.contact) else np.inf if overdue else TUNING.largest_change
        known = None if waits else self.notices.declared
        causes = self._inquiry.causes(window, Suspects(self._knowledge, self._mean, self._loads, known, most))
        pressed = self.state is State.PRESSED
        if finding := explain(window, self._regressor, causes, self.notices.expects, pressed):
            self._accept(finding, window)

    def _accept(self, finding: Finding, window: Window) -> None:
        cause, fit = finding
        start, size = window.steps[0].time - window.steps[0].seconds, TUNING.widening * fit.size
        match cause:
            case None:
                self._handle(Event.PRESS)
            case Misreading():
                self.fault = Fault(fit.coefficients)
                self.ledger.spoil(start - TUNING.windows[-1], self._now)
                self._handle(Event.MISREAD)
            case NewArm():
                self.ledger.acquit(start, Change(cause.directions, size, cause.friction))
                self._adapting, self._inquiry.start = TUNING.slow_causes, self._now
                self._handle(Event.CHANGE)
            case KnownLoad():
                self._take_load(cause.index, cause.load, window.steps)
                self.notices.close()
            case NewLoad():
                self._take_load(cause.index, self.scales.loosened(cause.index, min(size, 1.0)), window.steps)
                self.notices.close()

    def _weigh_anyway(self, tools: Sequence[int]) -> None:
        """These loads have changed too little to be proved: they are light, or hidden in friction."""
        for index in tools:
            steps = self._inquiry.since(max(self._inquiry.start, self._now - 2 * TUNING.step))
            self._take_load(index, self.scales.loosened(index), steps)
        self.notices.awaited = False

    def _take_load(self, index: int, load: Load, steps: Sequence[Step]) -> None:
        self.scales.replace(index, load, steps, self._arm.mean)
        self.ledger.spoil(steps[0].time if steps else self._now, self._now - TUNING.margin)
        self._inquiry.start = self._weighed = self._now
        self._first_look.unchecked = 0.0
        self._level.forget()
        self._touch.forget()
        self._believe()
        self.onset.rearm()
        self._handle(Event.WEIGHED)

    def _believe(self) -> None:
        self._loads, self._mean = self.scales.loads, self._arm.mean.copy()
        self._mean[self._regressor.load_columns] += np.concatenate([load.mean for load in self._loads])
        self.onset.believe(self._arm, self._mean, self._knowledge.moving_seconds > 1)

    def _supervise(self) -> None:
        """Raise the events that stand for a lasting condition."""
        self._handle(Event.LEARNED if self._learned else Event.UNLEARNED)
        if self.notices.awaited:
            self._handle(Event.ANNOUNCED)

    def _handle(self, event: Event) -> None:
        self.supervisor.handle(event, self._now)

    def _feel(self, position: Array, torque: Array, variance: Array) -> None:
        state, loads = self.state, (self._loads, self._first_look.unchecked)
        self.feeling = Feeling(
            self._regressor, state.contact, not state.teaches, *loads, position, torque, variance
        )
