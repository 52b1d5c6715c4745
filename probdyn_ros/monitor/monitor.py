"""Takes each row as it comes, and says what acts on the arm and what may be learned."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor import wrench
from probdyn_ros.monitor.announcements import Announcement
from probdyn_ros.monitor.causes import DriverFault
from probdyn_ros.monitor.grippers import Grippers
from probdyn_ros.monitor.interaction import Residual
from probdyn_ros.monitor.jump_test import UNMEASURED, JumpTest
from probdyn_ros.monitor.lasting_contact import LastingContact
from probdyn_ros.monitor.limits import ContactLimits
from probdyn_ros.monitor.observer import Observer, Tick
from probdyn_ros.monitor.probation import Label
from probdyn_ros.monitor.state_space import StateSpace
from probdyn_ros.monitor.tracker import Tracker
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.stream import Row


class Monitor:
    """The stamps alone decide when it looks, so reading it changes nothing.

    Each tick, which is about a `period` of rows, it tests the residual for a jump. Each step its `tracker`
    compares the causes. `residual` is what the last `tick` showed.
    """

    def __init__(
        self,
        regressor: Regressor,
        settings: Settings,
        learned: tuple[Knowledge, Snapshot],
        loads: Sequence[Load],
        period: float = TUNING.tick,
    ) -> None:
        from scipy.special import chdtri  # slow to import, and `predict` never needs it

        self._regressor = regressor = regressor.copy()
        joints = len(regressor.robot.joints)
        self._significant = chdtri(np.maximum(np.arange(joints + 1), 1), settings.false_alarm_rate)
        self._space = StateSpace(regressor, settings, *learned)
        self.tracker, self._observer = Tracker(self._space, loads), Observer(regressor)
        self._jumps = JumpTest(regressor, self._significant)
        self._contact = LastingContact(regressor, self._significant)
        self._grippers, self._untouched = Grippers(regressor, settings), 0.0
        self._rows: list[Row] = []
        self._ticks: list[Tick] = []
        self._waiting: list[Announcement] = []
        self._declared: list[tuple[int, Load]] = []
        self._newest: Row | None = None
        self.tick: Tick | None = None
        self._period, self._tick_due, self._slow = period, 0.0, np.zeros(joints)
        self.set_limits(settings)

    @property
    def is_moving(self) -> bool:
        """Whether the arm moves."""
        return self._jumps.moving == 1

    @property
    def until_tick(self) -> float:
        """The seconds of stamps after the newest row in which no other can end a tick."""
        return self._tick_due - self._newest.time if self._newest else 0.0

    @property
    def remedy(self) -> Array | None:
        """The factors (n,) that mend the efforts, if a fault of the driver explains a contact best."""
        bank, cause = self.tracker.bank, self.tracker.bank.event.cause
        return (
            cause.remedy(bank.disturbance) if self._contact.holds and isinstance(cause, DriverFault) else None
        )

    def set_limits(self, settings: Settings) -> None:
        """Take the settings `contact_force` and `contact_torque`."""
        self._limits = ContactLimits(settings, self._regressor.robot.joints, self._significant[-1])
        self._refresh()

    def adopt(self, knowledge: Knowledge, arm: Snapshot) -> None:
        """Go on with a newer model of the arm."""
        if not np.array_equal(arm.gravity, self._regressor.gravity):
            self._regressor.gravity = arm.gravity
            self._restart()  # the rows in the filters are under the old one
        self.tracker.adopt(knowledge, arm)
        self._adopt_mean()

    def announce(self, announcement: Announcement) -> None:
        """Take word of a load. It waits for its stamp, and an unknown load also for the end of work."""
        self._waiting = sorted([*self._waiting, announcement], key=lambda each: each.stamp)
        self._open_announcements()

    def follow_grippers(self, sample: Sample) -> None:
        """Take a sample before its row, and announce a change of load where it shows a gripper at work."""
        newest = self._newest
        if not newest:
            return
        for tool, begins in self._grippers.push(sample, newest.time):
            announcements = self.tracker.announcements
            if not self._heeds_gripper(tool):
                continue
            if begins or not (self.is_moving or tool in announcements.pending):
                self._jumps.excuse()
                self.announce(Announcement(newest.stamp, tool))
            elif not self.is_moving:
                announcements.prolong(tool)

    def take_declared(self) -> tuple[tuple[int, Load], ...]:
        """Return the declared loads that have taken effect since the last call, with their tools' indices."""
        declared, self._declared = self._declared, []
        return tuple(declared)

    def tare(self) -> None:
        """Take it that nothing touches the arm now."""
        if not (self.tick and self.tick.efforts and self._space.last):
            raise ProbdynError("there are no efforts to tare: call it while the arm's samples are coming")
        self.tracker.tare(self._space.last)
        self._contact.end(self.tick.time)
        self._refresh()

    def push(self, row: Row, trusted: Array, learning: bool) -> bool:
        """Take the next row, and return whether it ends a tick. `trusted` (n,) marks sound velocities."""
        if self._newest and (row.restart or row.time > self._newest.time + TUNING.longest_gap):
            self._restart()
        self._newest = row
        if self._waiting:
            self._open_announcements()
        self._rows.append(row)
        if row.time < self._tick_due:
            return False
        self._tick_due = row.time + 0.9 * self._period
        rows, self._rows = self._rows, []
        if tick := self._observer.observe(rows, trusted, self._space.arm.lag):
            self._tick(tick, learning)
        return True

    def labels(self, until: float) -> list[Label]:
        """Return the final labels of the rows up to a time. With no end to that time, all are final."""
        if until == np.inf:  # no later step will rule out what is suspected now
            self.tracker.probation.bar_suspects(self.tracker.bank, self.tracker.now)
        return self.tracker.probation.release(self.tracker.bank, until)

    def felt_forces(self) -> Array:
        """Return the least sudden force at the tool that is felt now, in its best and worst direction."""
        if not self._jumps.is_ready:
            return np.full(2, np.inf)
        robot, tool, position = self._regressor.robot, self._regressor.mount, self.residual.position
        return wrench.felt_forces(robot, tool, position, self._jumps.variance, self._significant[-1])

    @property
    def _was_touched(self) -> bool:
        return self.residual.touched and self._untouched < self.tracker.now - TUNING.margin

    def _heeds_gripper(self, tool: int) -> bool:
        """A declaration is more exact, and a force that was there before the gripper moved is no load."""
        tracker, announcements = self.tracker, self.tracker.announcements
        is_declared = tool in announcements.pending and tool in announcements.declared
        is_waiting = any(each.tool == tool and not each.load for each in self._waiting)
        is_learning = not tracker.space.knowledge.knows_motion or (tracker.is_young and self.is_moving)
        return not (
            is_declared or is_waiting or is_learning or (self._was_touched and not tracker.expects_contact)
        )

    def _restart(self) -> None:
        self._observer, self._rows, self._ticks = Observer(self._regressor), [], []
        self._jumps.restart()
        self.tracker.restart()

    def _open_announcements(self) -> None:
        stamp = self._newest.stamp if self._newest else 0
        for each in self._waiting:
            if each.stamp <= stamp and (each.load or not self.tracker.expects_contact):
                self._waiting = [other for other in self._waiting if other is not each]
                self.tracker.announce(each)
                if each.load:
                    self._declared.append((each.tool, each.load))
                self._refresh()

    def _tick(self, tick: Tick, learning: bool) -> None:
        jumps, tracker, self.tick = self._jumps, self.tracker, tick
        jumps.update(tick)
        if not jumps.has_settled:
            return
        gripping = [] if self.is_moving or self._was_touched else self._grippers.at_work(tick.time)
        if jumps.test(tick, tracker.parameters[1], tracker.announcements, gripping):
            tracker.probation.bar_contact(tick.time, tick.time)
        if not isinstance(tracker.bank.event.cause, DriverFault):
            jumps.measure_noise(tick, self._contact.holds)
        self._ticks.append(tick)
        if tick.time - self._ticks[0].time + self._ticks[0].seconds >= 0.95 * TUNING.step:
            self._step(learning)
        self._describe()

    def _step(self, learning: bool) -> None:
        jumps, tracker, contact, space = self._jumps, self.tracker, self._contact, self._space
        white = jumps.noise + TUNING.typical * (jumps.variance - jumps.noise)
        step = space.step(self._ticks, white if jumps.is_ready else white + space.arm.noise, jumps.moving)
        self._ticks = []
        tracker.update(step, learning)
        (mean, covariance), event = tracker.parameters, tracker.bank.event
        doubt = step.columns @ covariance @ step.columns.T
        self._slow = step.sliding + step.band**2 / 3 + doubt.diagonal()
        # An unlearned model's error in motion is as large as any force.
        can_tell = step.moving < 0.5 or space.knowledge.knows_motion or tracker.expects_contact
        force = float(np.linalg.norm(tracker.bank.disturbance)) if can_tell and event.cause.disturbs else 0.0
        has_jumped = jumps.stirred > max(step.time - TUNING.slow, contact.ended)
        contact.follow(step, step.residual - step.columns @ mean, jumps.friction)
        contact.decide(step, force, has_jumped, doubt + tracker.announcements.covariance(step.rows))
        if contact.holds:
            tracker.probation.bar_contact(event.time if force else step.time, step.time)
        self._adopt_mean()

    def _adopt_mean(self) -> None:
        space = self._space
        self._jumps.adopt(
            space.arm, space.mean(self.tracker.parameters[0]), space.knowledge.moving_seconds > 1
        )

    def _refresh(self) -> None:
        self._adopt_mean()
        self._describe()

    def _describe(self) -> None:
        tick, jumps, tracker = self.tick, self._jumps, self.tracker
        if tick and self._space.last:
            torque = np.where(tick.measured, jumps.residual - tracker.bias, 0)
            measured = tick.position, torque, self._slow + jumps.variance
            # A jump counts until the bank has seen it. Without any effort, no contact can be ruled out.
            has_jumped = jumps.jumped > max(tick.time - 1.25 * TUNING.step, self._contact.ended)
            touched = has_jumped or self._contact.holds or not tick.efforts
            self._untouched = self._untouched if touched else tick.time
        else:
            measured, touched = (self._slow, self._slow, self._slow + UNMEASURED), False
        loads = touched or tracker.is_weighing, tracker.loads.likely, tracker.loads.unchecked
        self.residual = Residual(self._regressor, touched, touched and not jumps.waits, *loads, *measured)
        if self._limits.are_set and tick and tick.efforts and self.remedy is None:
            self.residual.contact = self._limits.are_exceeded(self.residual)
