"""The controller: a joint state goes in, a safe torque command comes out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.control.blend import BlendedModel
from probdyn_ros.control.drive_watch import DriveWatch
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.fault import Cause, Fault, blame
from probdyn_ros.control.gains import Feedback
from probdyn_ros.control.limits import RESTING_SHARE, Limits, clip, excess
from probdyn_ros.control.measurement import STANDSTILL, Measurement
from probdyn_ros.control.output import Output
from probdyn_ros.control.reference import Reference
from probdyn_ros.control.reflex import Phase, Reflex
from probdyn_ros.control.remainder import LEAD, Remainder, Request
from probdyn_ros.control.setpoint import Setpoint
from probdyn_ros.control.trajectory import State, Trajectory
from probdyn_ros.control.watchdog import Watchdog
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.settings.controller import FEEDFORWARDS, REFLEX, ControllerSettings

OVERSPEED = 1.2
SETTLING_TIME = 0.1  # s


class Mode(Enum):
    """Who has the arm. After `HANDED_OVER`, that is whatever holds it when the commands stop."""

    DISABLED = auto()
    IN_CONTROL = auto()
    HANDED_OVER = auto()


class Activity(Enum):
    """What the controller does with the arm, as the real-time controller names it too."""

    INACTIVE = auto()
    FLOATING = auto()
    HOLDING = auto()
    FOLLOWING = auto()


class Controller:
    """Holds the arm or follows a reference, within the limits, at one `step` per `period` seconds.

    Arrays are (n,), in the order of `robot.joints`, and stamps are in ns on the joint states' clock. Its
    state is its `mode`, its `activity` and any `latched` fault. `refusal` says why the last reference was
    refused, if it was. Set `contact` while the estimator suspects one, and let the controller `feel` it.
    After each step, pass `request()` on to the estimator, and bring its reply to `answer`.
    """

    def __init__(self, robot: Robot, settings: ControllerSettings, period: float) -> None:
        self.robot, self.settings = robot.copy(), settings
        self.limits = Limits(robot, settings)
        self.arm = Measurement(robot, self.limits.speed)
        driver = Driver(robot, settings, settings.joints)
        self._tune(period)
        self._model = BlendedModel(self.robot, driver, self.limits.departure, settings.model_ramp)
        self._output = Output(self.limits, driver, self._model)
        self._remainder = Remainder(self._model, self.limits, settings.model_ramp)
        self._reference = Reference(robot, self.limits, self.arm, settings.feedforward_timeout)
        self._reflex = Reflex(self.robot, settings)
        self.mode, self.feedforward, self.contact = Mode.DISABLED, settings.feedforward, False
        self.latched: Fault | None = None
        self.refusal: str | None = None
        self._time = 0.0  # s; runs on through gaps and resets of the stamps
        self._stirred_at = 0.0  # when the setpoint last moved, or the user asked for another model
        self._declaration = 0
        self._hold_here()

    @property
    def enabled(self) -> bool:
        """Whether the user has given it the arm."""
        return self.mode is not Mode.DISABLED

    @property
    def activity(self) -> Activity:
        """What it does now."""
        if self.mode is not Mode.IN_CONTROL or self.arm.is_stale:
            return Activity.INACTIVE
        if self._reflex.phase is Phase.FLOATING:
            return Activity.FLOATING
        is_following = self._reference.is_waiting or self._time < self._setpoint.end
        return Activity.FOLLOWING if is_following else Activity.HOLDING

    @property
    def fault(self) -> str | None:
        """The latched fault in words."""
        return str(self.latched) if self.latched else None

    @property
    def status(self) -> str:
        """`disabled`, `holding`, `following` or `fault: why`, and then `; refused: why` if so."""
        activity = self.activity.name.lower() if self.enabled else "disabled"
        text = f"fault: {self.latched}" if self.latched else activity
        return f"{text}; refused: {self.refusal}" if self.refusal else text

    def enable(self, period: float | None = None) -> None:
        """Hold the current pose, at a new `period` if given. The first command is gravity support."""
        if self.latched:
            raise ProbdynError(f"a fault is latched ({self.latched}): clear it first")
        if self.arm.stamp is None or self.arm.is_stale:
            raise ProbdynError("there are no fresh joint states: start the arm's driver first")
        if self.enabled:
            return
        if too_fast := excess(self.robot.joints, self.arm.velocity, self.limits.speed):
            raise ProbdynError(f"the arm's speed is {too_fast}: let it stop first")
        if period is not None:
            self._tune(period)
        self._remainder = Remainder(self._model, self.limits, self.settings.model_ramp)
        if self._output.is_released:
            self._model.advance(self.feedforward, math.inf)
            self._output = Output(self.limits, self._output.driver, self._model)
        self.refusal = None
        self._take_control()

    def disable(self) -> None:
        """Go to gravity support, through `step` or `release`, and then send nothing."""
        self.mode = Mode.DISABLED
        self._hold_here()

    def clear_fault(self) -> None:
        """Accept references again. The arm stays where it is held."""
        if self.latched and self.arm.is_stale:
            raise ProbdynError("the joint states are still stale: bring them back first")
        if self.mode is Mode.HANDED_OVER:
            self._take_control()
        elif self.latched:
            self._start_afresh()
        self._reflex.clear()
        self.latched = self.refusal = None

    def set_feedforward(self, name: str) -> None:
        """Blend over to another value of the setting `feedforward`."""
        if name not in FEEDFORWARDS:
            raise unknown_name("feedforward", name, FEEDFORWARDS)
        if name != self.feedforward:
            self._start_afresh()
        self.feedforward = name

    def set_model(self, urdf: str) -> None:
        """Blend over to a learned URDF, while the arm moves with no contact or fault. Any thread may call.

        One from the estimator is refused if it is less proven than the last.
        """
        self._model.learn(urdf)

    def set_driver_tool(self, mass: float, center: Sequence[float] = (0, 0, 0), link: str = "") -> None:
        """Take the tool that the driver has just been told of, as the `driver_tool_` settings give it."""
        settings = replace(
            self.settings,
            driver_tool_mass=mass,
            driver_tool_center=tuple(center),
            driver_tool_link=link or self.settings.driver_tool_link,
        )
        self._output.driver, self.settings = self._output.driver.with_tool(settings), settings

    def set_reflex(
        self, force: float | None = None, torque: Sequence[float] | None = None, reaction: str | None = None
    ) -> None:
        """Change the `reflex_` settings. None leaves one as it is."""
        given = zip(REFLEX, (force, torque, reaction), strict=True)
        settings = self.settings.from_mapping(
            vars(self.settings) | {name: x for name, x in given if x is not None}
        )
        self._reflex.set(settings)
        self.settings = settings

    def feel(self, force: ArrayLike, covariance: ArrayLike, torque: ArrayLike) -> None:
        """Take a contact's force in the root's axes, its covariance, and measured minus predicted torque."""
        force, covariance, torque = (np.asarray(each, dtype=float) for each in (force, covariance, torque))
        if (force.shape, covariance.shape, torque.shape) != ((3,), (3, 3), self.limits.effort.shape):
            raise ProbdynError(
                "a contact needs a force (3,), its covariance (3, 3) and a torque for each joint"
            )
        if self.enabled and all(np.isfinite(each).all() for each in (force, covariance, torque)):
            self._reflex.feel(force, covariance, -torque)

    def follow(self, trajectory: Trajectory, start: int | None = None, checked: bool = False) -> None:
        """Follow a trajectory from the stamp `start`, or from the next step.

        A refusal raises `ProbdynError` with the reason, and leaves the running reference alone. `checked`
        says that `limits.check` has passed it already, which takes a while for a long one.
        """
        try:
            if self.latched:
                raise ProbdynError("clear the fault first")
            if not self.enabled:
                raise ProbdynError("enable the controller first")
            trajectory = trajectory.select(self.robot.joints)
            if not checked:
                self.limits.check(trajectory)
            self._reference.offer(trajectory, start, self.setpoint.position)
        except ProbdynError as error:
            self.refusal = str(error)
            raise
        self.refusal = None

    def stop(self) -> None:
        """Drop the reference, and brake to rest."""
        if self._reflex.phase is not Phase.PUSHING:
            self._setpoint.brake(self._time)
        self._reference.drop()

    def step(
        self,
        stamp: int,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        effort: ArrayLike | None = None,
    ) -> Array | None:
        """Return the command for a joint state, or None if nothing is to be sent.

        The measured `effort` is a torque, unless the estimator's URDF has said how to make it one.
        A state that is not believable repeats the last command, until the states count as stale.
        """
        arm, timeout = self.arm, self.settings.state_timeout
        seconds, was_stale = arm.age(stamp), arm.is_stale
        reset = seconds < -timeout
        is_taken = arm.take(stamp, position, velocity, afresh=was_stale or reset or not self.enabled)
        if not is_taken and abs(seconds) > timeout:
            self.lose_states(Cause.STATES_INVALID)
        if self.activity is Activity.INACTIVE:
            return self.release()
        if not is_taken:
            return self._output.last
        if was_stale or reset or (seconds > timeout and self._time < self._setpoint.end):
            self._trip(Fault(Cause.CLOCK_RESET if reset else Cause.STATES_PAUSED))
            self._remainder.forget()
            self._hold_here()
        if was_stale or not 0 < seconds <= timeout:
            self._watch_afresh()
        return self._control(effort, seconds if 0 < seconds <= timeout else self.period)

    def lose_states(self, cause: Cause = Cause.STATES_STALE) -> None:
        """Report that the joint states have stopped. Call `release` each period from now on."""
        if self.enabled:
            self._trip(Fault(cause))
        self.arm.lose()

    def release(self) -> Array | None:
        """Return the next command on the way to gravity support at the last pose, or None once there."""
        return self._output.release(self.arm.position, self.period)

    def request(self) -> Request | None:
        """Return the setpoint that the estimator should now be asked about, if it is time for one."""
        wanted = self.enabled and self.feedforward == "learned" and not self.arm.is_stale
        if not wanted or self.arm.stamp is None or not self._remainder.wants_request(self._time):
            return None
        request = Request(self.arm.stamp + round(LEAD * 1e9), self._setpoint.at(self._time + LEAD))
        self._remainder.expect(request, self._time + LEAD)
        return request

    def answer(
        self,
        stamp: int,
        effort: Array,
        std: Array | None = None,
        position: Array | None = None,
        standing: Standing = Standing.CHECKED,
    ) -> None:
        """Take the feedforward for a request. A `position` that is given must be the request's.

        It is not used if its model's `standing` is below that of the controller's own.
        """
        self._remainder.answer(stamp, effort, std, position, standing >= self._model.status.standing)

    def awaits_answer(self) -> bool:
        """Whether the next step would lack an answer that it needs. A simulation can wait for it."""
        return self._needs_answers() and self._remainder.overdue(self._time) > -LEAD / 2

    def _tune(self, period: float) -> None:
        if not 0 < period <= self.settings.state_timeout / 2:
            raise ProbdynError(
                f"joint states come every {period:.3g} s, too slowly for a 'state_timeout' of "
                f"{self.settings.state_timeout:g} s: use the driver's full-rate topic"
            )
        self._feedback = Feedback(self.robot, self.settings, period)
        self.period, self.gains = period, self._feedback.gains

    def _take_control(self) -> None:
        self.mode = Mode.IN_CONTROL
        self._watch_afresh()
        self._start_afresh()
        self._hold_here()

    def _start_afresh(self) -> None:
        self._remainder.forget()
        self._stirred_at = self._time

    def _needs_answers(self) -> bool:
        return self.enabled and not self.latched and self.feedforward == "learned"

    def _hold_here(self) -> None:
        self._setpoint = Setpoint(self.robot, self._time, self.arm.position)
        self.setpoint: State = self._setpoint.at(self._time)
        self._reference.drop()

    def _trip(self, fault: Fault) -> None:
        """Brake and hold the arm. The first fault stays."""
        self.latched = self.latched or fault
        self._reflex.hold()
        self.stop()

    def _hand_over(self, fault: Fault) -> None:
        """Stop commanding, so that the timeout downstream can hold the arm."""
        self.mode, self.latched = Mode.HANDED_OVER, fault
        self._hold_here()

    def _control(self, effort: ArrayLike | None, seconds: float) -> Array | None:
        """Return the command for a new state, `seconds` after the last."""
        arm = self.arm
        self._time += seconds
        held = self.latched is not None and self._reflex.phase is Phase.IDLE  # a soft arm need not rest
        late = self._drives.check(self._output, arm, self.setpoint, effort, seconds)
        self._react(seconds)
        self._aim()
        self._supervise()
        if fault := late or self._watchdog.check(arm.position, arm.velocity, self.setpoint, seconds, held):
            self._hand_over(fault)
            return self.release()
        torque = self._model.gravity(arm.position) if self._output.last is None else self._torque(seconds)
        if not np.isfinite(torque).all():
            self._trip(Fault(Cause.TORQUE_INVALID))
        return self._output.command(torque, arm.position, min(seconds, self.period))

    def _watch_afresh(self) -> None:
        self._watchdog = Watchdog(self.robot, self.settings)
        self._drives = DriveWatch(self.robot, self.limits, self._model, self._feedback.rotors)

    def _react(self, seconds: float) -> None:
        """Give way to a hit, also while the arm is held after another fault."""
        reflex, arm = self._reflex, self.arm
        reflex.advance(seconds)
        if hit := reflex.check(may_float=self.feedforward == "learned" and self._model.is_trusted):
            self.latched = self.latched or hit
            self._hold_here()
            self._watchdog.allow_jump(arm.position)
            self._setpoint.go_to(self._time, arm.position + reflex.way)
        elif reflex.is_free():
            self._setpoint.brake(self._time)
        elif reflex.phase is Phase.FLOATING and reflex.is_touched:
            # Its model lacks springs, so an arm that no one touches is held softly where it was left.
            self._hold_here()
            if excess(self.robot.joints, arm.velocity, OVERSPEED * self.limits.speed):
                reflex.hold()

    def _aim(self) -> None:
        """Start the next reference, or end one that cannot go on, and renew the setpoint."""
        try:
            self._reference.hand_to(self._setpoint, self._time, self.setpoint.position)
        except ProbdynError as refusal:
            self.refusal = str(refusal)
        if self._needs_answers() and self._remainder.overdue(self._time) > self.settings.feedforward_timeout:
            self._trip(Fault(Cause.FEEDFORWARD_STALE))
        if self._reference.has_stopped(self._time):
            if (np.abs(self.setpoint.velocity) > RESTING_SHARE * self.limits.speed).any():
                self._trip(Fault(Cause.REFERENCE_LOST))
            self.stop()
        self.setpoint = self._setpoint.at(self._time)

    def _supervise(self) -> None:
        """Hold the arm where it is, if it is too fast or too far from the setpoint."""
        if self.latched:
            return
        joints, limits, error = self.robot.joints, self.limits, self.setpoint.position - self.arm.position
        too_fast = blame(Cause.SPEED, joints, np.abs(self.arm.velocity) > OVERSPEED * limits.speed)
        if fault := too_fast or blame(Cause.TRACKING, joints, np.abs(error) > limits.tracking_error):
            self._trip(fault)
            self._hold_here()

    def _torque(self, seconds: float) -> Array:
        """Return the control law's torque, with the model moved on by `seconds` if it may be."""
        learned = self.feedforward == "learned"
        arm, goal = self.arm, self.setpoint
        declaration = self._model.status.declaration
        if np.abs(goal.velocity).max() > STANDSTILL or declaration not in (0, self._declaration):
            self._stirred_at, self._declaration = self._time, declaration
        # On a resting arm a hand looks just like a load, also to an estimator that has flagged nothing.
        resting = self._time - self._stirred_at > self.settings.model_ramp + SETTLING_TIME
        frozen = learned and (self.contact or resting)
        if not (frozen or self.latched):
            self._model.advance(self.feedforward, seconds)
        self._remainder.advance(self._time, seconds, learned and not self.latched, frozen, self.contact)
        state, inertia = goal, None
        if self.settings.law == "computed_torque":
            state = State(arm.position, clip(arm.velocity, 2 * self.limits.speed), goal.acceleration)
            inertia = self._model.mass_matrix(arm.position)
        error, rate = self._reflex.firmness * (goal.position - arm.position), goal.velocity - arm.velocity
        feedback = self._feedback.torque(arm.position, error, rate, self._remainder.unsure, inertia)
        self._drives.planned = self._model.feedforward(state, goal.velocity, self._remainder.torque)
        return self._drives.planned + feedback
