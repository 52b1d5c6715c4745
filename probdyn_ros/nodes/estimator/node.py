"""The node `probdyn`: joint states in; predicted torque, feedforward and the learned URDF out."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from std_msgs.msg import String

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.driver import Driver
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.gate import Served, Standing
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.store import ModelStore
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.nodes.common import LATCHED, BaseNode, run
from probdyn_ros.nodes.estimator.declarations import Declarations
from probdyn_ros.nodes.estimator.diagnostics import Diagnostics
from probdyn_ros.nodes.estimator.expectation import Expectation
from probdyn_ros.nodes.estimator.feedforward import Feedforward
from probdyn_ros.nodes.estimator.filling import Filling
from probdyn_ros.nodes.estimator.intake import Intake
from probdyn_ros.nodes.estimator.interactions import Interactions
from probdyn_ros.nodes.estimator.outputs import Outputs
from probdyn_ros.nodes.estimator.remote_steps import RemoteSteps
from probdyn_ros.nodes.estimator.services import Services
from probdyn_ros.nodes.estimator.serving import Serving
from probdyn_ros.nodes.estimator.worker import Worker
from probdyn_ros.settings.controller import DRIVER_TOOL
from probdyn_ros.settings.estimator import CONTACT_LIMITS, Settings
from probdyn_ros.settings.node import NodeSettings
from probdyn_ros.signals.joints import choose_joints, enough_samples
from probdyn_ros.signals.late_joints import LateJoints
from probdyn_ros.signals.recent import newest_motion
from probdyn_ros.signals.sample import Sample

TURN = 0.01  # s of work on a backlog before references and services are served again
REFERENCE_TURN = 0.002  # s of publishing predictions before references are served again
OUTPUT_TURN = 0.0005  # s of publishing predictions, once the next tick may come
LAST_WORK = 4.0  # s that the worker gets at the end; `ros2 launch` kills the node after 10


class EstimatorNode(BaseNode):
    """`estimator` exists once the settings, the model file or the first samples have named the joints."""

    def __init__(self) -> None:
        super().__init__("probdyn", Settings, NodeSettings, changeable=(*DRIVER_TOOL, *CONTACT_LIMITS))
        self._settings, self._wiring = self.parameters.read(Settings), self.parameters.read(NodeSettings)
        wiring = self._wiring
        self._worker = Worker()
        atexit.register(lambda: self._worker.process.kill())
        urdf = self.wait_for_urdf(wiring, optional=os.path.exists(os.path.expanduser(wiring.model)))
        self._learner, self._chores = ThreadPoolExecutor(1, "learner"), ThreadPoolExecutor(1, "chores")
        self._store = ModelStore(wiring, self._chores, self._worker.do_chore) if wiring.model else None
        model = self._store.load(urdf, self.parameters.given_for(Settings)) if self._store else None
        self._urdf = urdf or (self._borrow_urdf(model) if model else self.wait_for_urdf(wiring))
        roles = Roles(Description(self._urdf), model.settings if model else self._settings)
        self._candidates = roles.candidates()
        self._learning, self._expectation = wiring.learning, Expectation(self, self._expect_contact)
        self._has_given_prior = bool(model and not model.seconds)
        self._first: list[Sample] = []
        self._prior: Model | None = None
        self._obstacle = ""
        self.estimator: Estimator | None = None
        self._steps: RemoteSteps | None = None
        self._outputs, self._interactions = Outputs(self), Interactions(self)
        if model:
            self._start(model)
        elif self._settings.joints or not self._candidates:
            self._start(self._prior_for(self._settings.joints))

        self._worker.wait_until_ready()
        self._declarations = Declarations(self)
        self._feedforward = Feedforward(self, wiring, self._served_for, self._motion)
        self._filling = Filling(
            self, self._served_for, self._motion, self._feedforward.watch_whole, self._chores, self._worker
        )
        self._serving = Serving(self, self._chores, self._worker, has_efforts=not wiring.effort_topic)
        self.parameters.on_change = self._take_parameters
        self._intake = Intake(self, wiring.effort_topic)
        self._diagnostics = Diagnostics(self, self._intake, self._store, self._worker)
        self._status = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        Services(self, lambda: self.estimator, self._store, self._reset, self._set_learning)

    def step(self) -> None:
        """Take in the joint states, answer references and services, and publish predictions.

        Only a sample that ends a tick gives a new wrench, so earlier ones do not wake the node.
        """
        self.loop.wait(0.0 if self._intake.backlog or self._outputs.waiting else 0.05)
        self._intake.take()
        deadline = time.monotonic() + TURN
        while self._intake.backlog and time.monotonic() < deadline:
            self._update(self._intake.backlog.popleft())
        self.loop.dispatch()
        self._expectation.renew()
        if self.estimator:
            self._declarations.apply(self.estimator)
            self._serving.offer(self.estimator.served, self._driver)
            if self._store:
                self._store.save_if_due(self.estimator.model)
            self.loop.quiet_until = self._intake.heard_at + self.estimator.until_tick
        turn_ends = max(self.loop.quiet_until, time.monotonic() + OUTPUT_TURN)
        self._outputs.publish(
            0.0 if self._intake.backlog else min(turn_ends, time.monotonic() + REFERENCE_TURN)
        )

    def close(self) -> None:
        """Publish and learn what is still held, and save."""
        self._intake.flush()
        impatience = threading.Timer(LAST_WORK, self._worker.process.kill)
        impatience.start()
        try:
            while self.estimator and self._intake.backlog:
                self._update(self._intake.backlog.popleft())
            self._hold(self.estimator.flush() if self.estimator else None)
            self._outputs.publish(float("inf"))
        finally:
            self._filling.close()
            if self._store:
                self._store.close(self.estimator.model if self.estimator else None)
            self._chores.shutdown()
            impatience.cancel()

    def _borrow_urdf(self, model: Model) -> str:
        """Return the file's URDF. One that is published later must still be of the same arm."""

        def check(message: String) -> None:
            self.destroy_subscription(subscription)
            if store := self._store:
                self._store = None  # so that the file is left alone if the node ends here
                store.described(model, message.data)
                self._store = store

        subscription = self.create_subscription(String, "robot_description", check, LATCHED)
        self.get_logger().info(f"no URDF on {subscription.topic_name}: taking that of the model file")
        return model.robot.urdf

    def _update(self, sample: Sample) -> None:
        if self.estimator:
            self.estimator.source = self._intake.topic
            self._hold(self.estimator.update(sample))
            self._watch_joints(self.estimator, sample)
            return
        self._first.append(sample)
        if not enough_samples(self._first):
            return
        first, self._first = self._first, []
        joints: Sequence[str] = ()
        try:
            joints = choose_joints(self._candidates, first, self._settings)
            self._start(self._prior_for(joints))
        except ProbdynError as error:  # more drivers may start, with the joints that the settings are for
            if len(joints) == len(self._candidates):
                raise
            self._hinder(str(error))
            return
        self._intake.backlog.extendleft(reversed(first))

    def _watch_joints(self, estimator: Estimator, sample: Sample) -> None:
        """Start again with joints that come late, unless that would give up a model of some worth."""
        try:
            if not self._late.push(sample):
                return
            prior = self._prior_with_late(estimator)
            if estimator.model.commissioned or self._has_given_prior:
                raise ProbdynError("call ~/reset to learn them all, or name the model's own in 'joints'")
            self._start_anew(estimator, prior)
        except ProbdynError as error:
            late = ", ".join(self._late.late) or "more joints"
            self._hinder(f"the joint states also have {late}, which the model holds at zero: {error}")

    def _prior_with_late(self, estimator: Estimator) -> Model:
        robot = Robot(self._urdf, [*estimator.robot.joints, *self._late.late], estimator.robot.gravity)
        Driver(robot, self.parameters.read(NodeSettings))  # its lists must fit too
        return Model.from_urdf(robot, estimator.settings.updated(self.parameters.given_for(Settings)))

    def _start_anew(self, estimator: Estimator, prior: Model | None) -> None:
        """Go back to the URDF, or to a `prior` for more joints, once the present model is in the history."""
        if self._store:
            self._store.set_aside(estimator.model)
        self._has_given_prior = False
        if prior:
            self._start(prior)
            self._declarations.repeat()
        else:
            estimator.reset()

    def _hinder(self, obstacle: str) -> None:
        self._obstacle = obstacle
        self.warn(obstacle)

    def _start(self, model: Model) -> None:
        model = model if model.seconds else model.found_at(self._wiring.urdf)
        self._driver = Driver(model.robot, self.parameters.read(NodeSettings), model.settings.joints)
        if model.settings.effort_without_gravity and (
            self._wiring.driver_urdf or self._wiring.driver_tool_mass
        ):
            self.warn(
                "effort_without_gravity allows for the driver's masses: unset driver_urdf, driver_tool_mass"
            )
        self.estimator, self._obstacle = Estimator.from_model(model, steps=self._remote_steps), ""
        self.estimator.on_tick = self._interactions.publish
        self._late = LateJoints(model.robot.joints, self._candidates, model.settings)
        self.estimator.learning = self._learning
        self.estimator.expect_contact(self._expectation.stands)
        origin = f"{model.seconds:.0f} s of saved learning" if model.seconds else "the URDF"
        self.get_logger().info(f"estimating {', '.join(model.robot.joints)}, starting from {origin}")

    def _remote_steps(self, regressor: Regressor, settings: Settings, knowledge: Knowledge) -> RemoteSteps:
        self._steps = RemoteSteps(self._worker, self._learner, regressor, settings, knowledge)
        return self._steps

    def _hold(self, estimates: Estimates | None) -> None:
        if estimates and self.estimator:
            self._outputs.hold(estimates, list(self.estimator.robot.joints))

    def _take_parameters(self) -> None:
        """Refuse bad settings now, and not when they are used."""
        wiring, settings = self.parameters.read(NodeSettings), self.parameters.read(Settings)
        if self.estimator:
            driver, given = self._driver.with_tool(wiring), self.parameters.given
            self.estimator.set_contact_limits(*map(given.get, CONTACT_LIMITS))
            self._driver = driver
        self._settings, self._prior = settings, None

    def _motion(self) -> tuple[Array, Array] | None:
        """Return the arm's newest state. Under a backlog, the estimator's is far behind."""
        if not self.estimator:
            return None
        self._intake.take()
        return newest_motion(list(self._intake.recent), self.estimator.robot, self.estimator.settings)

    def _served_for(self, names: Sequence[str]) -> Served:
        """Return what the gate serves, or until the joints are known, the URDF for those of a reference."""
        if self.estimator:
            return self.estimator.served
        if not (joints := [name for name in self._candidates if name in names]):
            raise ProbdynError(f"it has none of the URDF's joints: name {', '.join(self._candidates)}")
        return Served(self._prior_for(joints), Standing.UNPROVEN, 0)

    def _prior_for(self, joints: Sequence[str]) -> Model:
        if not (self._prior and set(self._prior.robot.joints) == set(joints)):
            self._prior = Model.from_urdf(Robot(self._urdf, joints, self._settings.gravity), self._settings)
        return self._prior

    def _report(self) -> None:
        self._feedforward.match_publishers()
        self._worker.revive()
        late = self._steps.warnings() if self._steps else ()
        status = self._diagnostics.status(self.estimator, self._obstacle, self._feedforward.warnings() + late)
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._status.publish(message)

    def _reset(self, estimator: Estimator) -> str:
        prior = None
        with suppress(ProbdynError):  # the diagnostics already say why they stay out
            prior = self._prior_with_late(estimator) if self._late.late else None
        self._start_anew(estimator, prior)
        return "back to the URDF"

    def _expect_contact(self, expected: bool) -> None:
        if self.estimator:
            self.estimator.expect_contact(expected)

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning
        if self.estimator:
            self.estimator.learning = learning


def main() -> None:
    """Run the node."""
    sys.setswitchinterval(0.0005)  # by default a background thread keeps the stream waiting 5 ms at a time
    run(EstimatorNode)
