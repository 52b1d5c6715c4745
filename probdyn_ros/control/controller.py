"""The controller: a joint state goes in, a safe torque command comes out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.control.blend import BlendedModel
from probdyn_ros.control.drive_watch import DriveWatch
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.gains import Feedback
from probdyn_ros.control.limits import Limits, clip, excess
from probdyn_ros.control.measurement import STANDSTILL, Measurement
from probdyn_ros.control.output import Output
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
LONGEST_WAIT = 60.0  # s before a trajectory starts


class Controller:
    """Holds the arm or follows a reference, within the limits, at one `step` per `period` seconds.

    Arrays are (n,), in the order of `robot.joints`, and stamps are in ns on the joint states' clock. `fault`
    is the reason of a latched fault, and `refusal` that of the last reference if it was refused. Set
    `contact` while the estimator suspects one, and let the controller `feel` it. After each step, pass
    `request()` on to the estimator, and bring its reply to `answer`.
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
        self._reflex = Reflex(self.robot, settings)
        self.feedforward = settings.feedforward
        self.enabled = self.contact = self.blind = False
        self.fault: str | None = None
        self.refusal: str | None = None
        self._time = 0.0  # s; runs on through gaps and resets of the stamps
        self._stirred_at = 0.0  # when the setpoint last moved, or the user asked for another model
        self._declaration = 0
        self._released, self._given_up = True, False
        self._next: tuple[Trajectory, int | None] | None = None
        self._streamed_at: float | None = None
        self._hold_here()

    @property
    def following(self) -> bool:
        """Whether a reference is running or about to start."""
        return self._next is not None or self._time < self._setpoint.end

    @property
    def status(self) -> str:
        """`disabled`, `holding`, `following` or `fault: why`, and then `; refused: why` if so."""
        activity = "disabled" if not self.enabled else "following" if self.following else "holding"
        text = f"fault: {self.fault}" if self.fault else activity
        return f"{text}; refused: {self.refusal}" if self.refusal else text

    def enable(self, period: float | None = None) -> None:
        """Hold the current pose, at a new `period` if given. The first command is gravity support."""
        if self.fault:
            raise ProbdynError(f"a fault is latched ({self.fault}): clear it first")
        if self.arm.stamp is None or self.blind:
            raise ProbdynError("there are no fresh joint states: start the arm's driver first")
        if self.enabled:
            return
        if too_fast := excess(self.robot.joints, self.arm.velocity, self.limits.speed):
            raise ProbdynError(f"the arm's speed is {too_fast}: let it stop first")
        if period is not None:
            self._tune(period)
        self._remainder = Remainder(self._model, self.limits, self.settings.model_ramp)
        if self._released:
            self._model.advance(self.feedforward, math.inf)
            self._output = Output(self.limits, self._output.driver, self._model)
        self.enabled, self._released, self.refusal = True, False, None
        self._watch_afresh()
        self._start_afresh()
        self._hold_here()

    def disable(self) -> None:
        """Go to gravity support, through `step` or `release`, and then send nothing."""
        self.enabled = False
        self._hold_here()

    def clear_fault(self) -> None:
        """Accept references again. The arm stays where it is held."""
        if self.fault and self.blind:
            raise ProbdynError("the joint states are still stale: bring them back first")
        if self.fault:
            self._start_afresh()
        if self._given_up:
            self._given_up = False
            self._watch_afresh()
            self._hold_here()
        self._reflex.clear()
        self.fault = self.refusal = None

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
            if self.fault or not self.enabled:
                raise ProbdynError("clear the fault first" if self.fault else "enable the controller first")
            trajectory = trajectory.select(self.robot.joints)
            if not checked:
                self.limits.check(trajectory)
            self._elapsed(trajectory, start)
        except ProbdynError as error:
            self.refusal = str(error)
            raise
        self._next, self.refusal = (trajectory, start), None

    def stop(self) -> None:
        """Drop the reference, and brake to rest."""
        if self._reflex.phase is not Phase.PUSHING:
            self._setpoint.brake(self._time)
        self._next, self._streamed_at = None, None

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
        seconds, timeout = self.arm.age(stamp), self.settings.state_timeout
        reset = seconds < -timeout
        if not self.arm.take(stamp, position, velocity, afresh=self.blind or reset or not self.enabled):
            if abs(seconds) > timeout:
                self.lose_states("the joint states are not finite, jump or repeat")
            return self.release() if self.blind or self._given_up or not self.enabled else self._output.last
        was_blind, self.blind = self.blind, False
        if not self.enabled or self._given_up:
            return self.release()
        if was_blind or reset or (seconds > timeout and self._time < self._setpoint.end):
            self._trip("the clock jumped back" if reset else f"the joint states paused for {seconds:.3g} s")
            self._remainder.forget()
            self._hold_here()
        if was_blind or not 0 < seconds <= timeout:
            self._watch_afresh()
        seconds = seconds if 0 < seconds <= timeout else self.period
        self._time += seconds
        held = self.fault is not None and self._reflex.phase is Phase.IDLE  # a soft arm need not come to rest
        self._released = False
        late = self._drives.check(self._output, self.arm, self.setpoint, effort, seconds)
        self._react(seconds)
        self._supervise()
        if reason := late or self._watchdog.check(
            self.arm.position, self.arm.velocity, self.setpoint, seconds, held
        ):
            self._let_go(reason)
            return self.release()
        first = self._output.last is None
        torque = self._model.gravity(self.arm.position) if first else self._torque(seconds)
        if not np.isfinite(torque).all():
            self._trip("the control law gave a torque that is not finite")
        return self._output.command(torque, self.arm.position, min(seconds, self.period))

    def lose_states(self, reason: str = "the joint states are stale") -> None:
        """Report that the joint states have stopped. Call `release` each period from now on."""
        if self.enabled:
            self._trip(reason)
        self.blind = True

    def release(self) -> Array | None:
        """Return the next command on the way to gravity support at the last pose, or None once there."""
        if self._released or self._output.last is None:
            self._released = True
            return None
        position = self.arm.position
        command = self._output.command(self._model.gravity(position), position, self.period)
        self._released = self._output.reached
        return command

    def request(self) -> Request | None:
        """Return the setpoint that the estimator should now be asked about, if it is time for one."""
        wanted = self.enabled and self.feedforward == "learned" and not self.blind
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

    def _start_afresh(self) -> None:
        self._remainder.forget()
        self._stirred_at = self._time

    def _needs_answers(self) -> bool:
        return self.enabled and not self.fault and self.feedforward == "learned"

    def _hold_here(self) -> None:
        self._setpoint = Setpoint(self.robot, self._time, self.arm.position)
        self.setpoint: State = self._setpoint.at(self._time)
        self._next = self._streamed_at = None

    def _trip(self, reason: str) -> None:
        self.fault = self.fault or reason
        self._reflex.hold()
        self.stop()

    def _let_go(self, reason: str) -> None:
        """Stop commanding, so that the timeout downstream can hold the arm."""
        self.fault = f"{self.fault}, and then {reason}" if self.fault else reason
        self._given_up = True
        self._hold_here()

    def _elapsed(self, trajectory: Trajectory, start: int | None) -> float:
        """Return how far into the trajectory the arm is now, or raise if it is not near there."""
        elapsed = 0.0 if start is None else -self.arm.age(start)
        if trajectory.is_streamed and abs(elapsed) > self.settings.feedforward_timeout:
            elapsed = 0.0
        if (
            not trajectory.is_streamed
            and start is not None
            and not -LONGEST_WAIT < elapsed < trajectory.time[-1]
        ):
            raise ProbdynError(
                f"the reference starts {-elapsed:.4g} s from now: "
                "stamp it by the joint states' clock, or with zero"
            )
        wanted = trajectory.sample(elapsed).position
        gaps = np.array([wanted - self.arm.position, wanted - self.setpoint.position])
        gap = np.abs(gaps - whole_turns(gaps, self.robot.continuous)).min(axis=0)
        if too_far := excess(self.robot.joints, gap, self.limits.reference_distance):
            raise ProbdynError(
                f"the reference's distance from the arm is {too_far}: start it where the arm is"
            )
        return elapsed

    def _watch_afresh(self) -> None:
        self._watchdog = Watchdog(self.robot, self.settings)
        self._drives = DriveWatch(self.robot, self.limits, self._model, self._feedback.rotors)

    def _react(self, seconds: float) -> None:
        """Give way to a hit, also while the arm is held after another fault."""
        reflex, arm = self._reflex, self.arm
        reflex.advance(seconds)
        if hit := reflex.check(may_float=self.feedforward == "learned" and self._model.is_trusted):
            self.fault = self.fault or hit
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

    def _supervise(self) -> None:
        """Start the next reference, renew the setpoint, and trip on whatever is wrong."""
        if self._next is not None:
            (trajectory, start), self._next = self._next, None
            try:
                self._setpoint.follow(self._time, trajectory, self._time - self._elapsed(trajectory, start))
                self._streamed_at = self._time if trajectory.is_streamed else None
            except ProbdynError as refusal:
                self.refusal = str(refusal)
        timeout = self.settings.feedforward_timeout
        if self._needs_answers() and self._remainder.overdue(self._time) > timeout:
            self._trip("the feedforward is stale: check the estimator")
        if self._streamed_at is not None and self._time - self._streamed_at > timeout:
            if (np.abs(self.setpoint.velocity) > 0.05 * self.limits.speed).any():
                self._trip("the streamed reference stopped in mid-motion")
            self.stop()
        self.setpoint = self._setpoint.at(self._time)
        if self.fault:
            return
        joints, error = self.robot.joints, self.setpoint.position - self.arm.position
        if too_fast := excess(joints, self.arm.velocity, OVERSPEED * self.limits.speed):
            self._trip(f"the speed was {too_fast}")
        elif too_far := excess(joints, error, self.limits.tracking_error):
            self._trip(f"the tracking error was {too_far}")
        if self.fault:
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
        if not (frozen or self.fault):
            self._model.advance(self.feedforward, seconds)
        self._remainder.advance(self._time, seconds, learned and not self.fault, frozen, self.contact)
        state, inertia = goal, None
        if self.settings.law == "computed_torque":
            state = State(arm.position, clip(arm.velocity, 2 * self.limits.speed), goal.acceleration)
            inertia = self._model.mass_matrix(arm.position)
        error, rate = self._reflex.firmness * (goal.position - arm.position), goal.velocity - arm.velocity
        feedback = self._feedback.torque(arm.position, error, rate, self._remainder.unsure, inertia)
        self._drives.planned = self._model.feedforward(state, goal.velocity, self._remainder.torque)
        return self._drives.planned + feedback
