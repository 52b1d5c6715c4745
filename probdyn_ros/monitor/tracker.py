"""Runs the filter bank through a stream, and draws from it the loads and the rows that may be learned."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from probdyn_ros.dynamics.tool import Load
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.announcements import Announcement, Announcements
from probdyn_ros.monitor.bank import Event, FilterBank
from probdyn_ros.monitor.loads import Loads
from probdyn_ros.monitor.probation import Probation
from probdyn_ros.monitor.state_space import StateSpace, Step
from probdyn_ros.monitor.transitions import Odds, Transitions
from probdyn_ros.monitor.tuning import TUNING


class Tracker:
    """`parameters` are the leader's φ and d. `bias` (n,) is what is left of the error at the last tare."""

    _put_off: Odds
    _branch_due: float

    def __init__(self, space: StateSpace, loads: Sequence[Load]) -> None:
        self.space, regressor, is_learned = space, space.regressor, space.knowledge.knows_motion
        self.loads = Loads(space.layout, loads, float(regressor.mount.unknown[0, 0]) if is_learned else 0.0)
        self.probation, self.announcements = Probation(space.layout), Announcements(regressor.tools)
        self.bias = np.zeros(len(regressor.robot.joints))
        self.expects_contact, self._is_first_run = False, not is_learned
        self._begin()

    @property
    def now(self) -> float:
        """The time of the last step."""
        return self.space.last.time if self.space.last else 0.0

    @property
    def is_young(self) -> bool:
        """Whether the model began in this run, and its errors are still much like light forces or loads."""
        return self._is_first_run and self.space.knowledge.is_young

    @property
    def is_weighing(self) -> bool:
        """Whether the loads may have changed, or be about to, by more than their own doubt."""
        return self.loads.likely is not self.loads.carried or self.announcements.awaits(self.loads.carried)

    def adopt(self, knowledge: Knowledge, arm: Snapshot) -> None:
        """Go on with a newer model. One that has given up what it had learned voids the hypotheses."""
        space, before = self.space, self.space.mean(self.parameters[0])
        continues = knowledge.continues(space.knowledge)
        space.adopt(knowledge, arm)
        if not continues:
            self._begin()
            self._transitions.forget_restart()
        elif space.last:
            self.bank.shift(space.last.rows @ (space.mean(self.parameters[0]) - before))

    def restart(self) -> None:
        """Take the next step as the first after a gap. A force that was there before it is no new zero."""
        if not self.bank.event.cause.disturbs:
            self._transitions.restart()

    def expect_contact(self, expected: bool) -> None:
        """Begin or end work in contact, during which only forces come and go."""
        if expected and not self.expects_contact:
            self.bank.keep_leader()
            self._put_off = {}
        self.expects_contact = expected

    def announce(self, announcement: Announcement) -> None:
        """Let the load change now, and make it likely that it does so soon."""
        tool, load, old = announcement.tool, announcement.load, self.loads.carried
        self.announcements.open(announcement, old)
        self.probation.bar(self.now, self.now)
        transitions = self._transitions
        self._impose(
            {transitions.declare(tool, load, old[tool]) if load else transitions.new_loads[tool]: 0.0}
        )
        self.loads.unchecked = 0.0
        self._conclude(list(self.announcements.pending))

    def tare(self, step: Step) -> None:
        """Rule out any force, and weigh the last `step` again."""
        residual = step.residual - step.columns @ self.parameters[0]
        self._impose(self._transitions.at_tare(residual, loads_change=not self.expects_contact))
        self.bank.update(step, self._transitions.log_prior)
        self.bias = self.bank.error
        self._conclude(range(len(self.loads.carried)))

    def update(self, step: Step, learning: bool) -> None:
        """Compare the causes on the next step."""
        bank, transitions, latest = self.bank, self._transitions, self.bank.event
        self.announcements.advance(step)
        self.loads.check(step)
        self.bias = self.bias * np.exp(-step.seconds * step.moving / TUNING.memory)
        if self.expects_contact:
            odds = transitions.during_work(latest.cause)
            known = step.columns @ self.parameters[0]
            step = replace(step, residual=step.residual - known, columns=0 * step.columns)
        else:
            odds = transitions.at_step(step, latest.cause, self.parameters[0], learning)
        if latest.cause.mimic and not latest.proven:  # what a new load still lacks is more of that load
            odds.pop(latest.cause.mimic, None)
        bank.predict(step)
        # Most of the cost is in the branches. So while all is quiet they are put off, and their odds add up.
        for cause, log_odds in odds.items():
            self._put_off[cause] = math.log(
                math.exp(log_odds) + math.exp(self._put_off.get(cause, -math.inf))
            )
        if step.time >= self._branch_due or latest.cause.disturbs or bank.is_surprised(step):
            bank.branch(step.time - step.seconds, self._put_off, step.stuck)
            self._put_off, self._branch_due = {}, step.time + TUNING.slow
        bank.update(step, transitions.log_prior)

        self.probation.hold(step.time, learning and not self.expects_contact)
        if not self.is_young:  # in which only a force that is felt keeps rows out
            self.probation.bar_suspects(bank, step.time)
        if not self.expects_contact:
            # At rest, a declared load may still be on its way, and any other is weighed only while it is new.
            announced, is_old = self.announcements.unknown, step.time > bank.event.time + TUNING.horizon
            is_settled = not announced if self.announcements.pending else is_old and bank.event is latest
            self._conclude(announced, keep=step.moving < 0.5 and is_settled)

    def _begin(self) -> None:
        self.parameters = self.space.begin(self.loads.carried)
        self._transitions = Transitions(self.space, self.announcements)
        self.bank = FilterBank(self.space.layout, Event(-np.inf, self._transitions.free, *self.parameters))
        self._put_off, self._branch_due = {}, 0.0

    def _impose(self, odds: Odds) -> None:
        self.bank.branch(self.now, odds, self.space.last.stuck if self.space.last else 0.0, only=True)
        self._put_off = {}

    def _conclude(self, announced: Iterable[int], keep: bool = False) -> None:
        self.parameters = self.bank.parameters
        self.loads.update(self.bank, self.now, [self._transitions.new_loads[i] for i in announced], keep)
