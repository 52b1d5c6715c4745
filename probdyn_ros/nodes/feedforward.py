"""The estimator node's answers to a wanted motion: `~/feedforward`, and `~/trajectory_with_effort`."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.feedforward import with_feedforward
from probdyn_ros.control.trajectory import State, Trajectory
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import BaseNode, best_effort
from probdyn_ros.nodes.messages import joint_state, nanoseconds
from probdyn_ros.nodes.trajectories import read_trajectory, trajectory_message
from probdyn_ros.settings.node import NodeSettings

DEPTH = 10


class Feedforward:
    """`model_for(names)` gives the latest model for a motion of those joints. The node sets `pose`."""

    def __init__(
        self, node: BaseNode, settings: NodeSettings, model_for: Callable[[Sequence[str]], Model]
    ) -> None:
        self.pose: Array | None = None
        self._node, self._settings, self._model_for = node, settings, model_for
        self._mean = node.create_publisher(JointState, "~/feedforward", 100)
        self._std = node.create_publisher(JointState, "~/feedforward/std", 100)
        self._filled = node.create_publisher(JointTrajectory, "~/trajectory_with_effort", DEPTH)
        self._reference = node.create_subscription(JointTrajectory, "~/reference", self._take, DEPTH)
        node.create_subscription(JointTrajectory, "~/trajectory", self._fill, DEPTH)
        self._timer = node.create_timer(1 / settings.feedforward_rate, self._follow)
        self._timer.cancel()
        self._worker = ThreadPoolExecutor(1, "trajectory")
        self._waiting: deque[Future[None]] = deque()
        self._memories: dict[tuple[str, ...], Memory] = {}
        self._followed: Trajectory | None = None
        self._start = self._latest = 0

    def match_publishers(self) -> None:
        """Listen best-effort once a publisher of references does; till then, no long message is lost."""
        node, reliable = self._node, ReliabilityPolicy.RELIABLE
        if self._reference.qos_profile.reliability == reliable:
            publishers = node.get_publishers_info_by_topic(self._reference.topic_name)
            if any(publisher.qos_profile.reliability != reliable for publisher in publishers):
                node.destroy_subscription(self._reference)
                self._reference = node.create_subscription(
                    JointTrajectory, "~/reference", self._take, best_effort(DEPTH)
                )

    def close(self) -> None:
        """Finish the trajectory that is being filled in."""
        self._worker.shutdown(cancel_futures=True)

    def _take(self, message: JointTrajectory) -> None:
        if not message.points:  # as for joint_trajectory_controller, this means stop
            self._stop()
            return
        try:
            trajectory = read_trajectory(message)
            model = self._model_for(trajectory.joints)
            trajectory = trajectory.select(model.robot.joints)
            stamp = nanoseconds(message.header.stamp)
            if trajectory.is_streamed:
                self._answer(model, trajectory, stamp or self._now())
            else:
                self._begin(model, trajectory, stamp)
        except ProbdynError as error:
            self._node.warn(f"refused a reference: {error}")

    def _answer(self, model: Model, point: Trajectory, stamp: int) -> None:
        self._stop()
        if point.order[0] < 2:
            self._node.warn("a streamed reference lacks velocities or accelerations, which are taken as zero")
        self._publish(model, stamp, State(point.position[0], point.velocity[0], point.acceleration[0]))

    def _begin(self, model: Model, trajectory: Trajectory, stamp: int) -> None:
        now = self._now()
        if stamp and stamp + trajectory.time[-1] * 1e9 < now:
            raise ProbdynError("it ended in the past: stamp it by the node's clock, or with zero for now")
        if self.pose is not None:
            turns = np.round((trajectory.position[0] - self.pose) / (2 * np.pi)) * model.robot.continuous
            trajectory = trajectory.starting_from(self.pose + 2 * np.pi * turns)
        self._followed, self._start, self._latest = trajectory, stamp or now, now
        self._timer.reset()
        self._follow()

    def _follow(self) -> None:
        now = self._now()
        if now < self._latest:  # the simulation was reset
            self._stop()
        self._latest = now
        self._start = self._start or now  # /clock had not come yet
        if self._followed and (self._mean.get_subscription_count() or self._std.get_subscription_count()):
            try:
                model = self._model_for(self._followed.joints)
                self._followed = self._followed.select(model.robot.joints)
                self._publish(model, now, self._followed.sample((now - self._start) / 1e9))
            except ProbdynError as error:
                self._stop()
                self._node.warn(f"stopped following the reference: {error}")

    def _stop(self) -> None:
        if self._followed:
            self._followed = None
            self._timer.cancel()

    def _publish(self, model: Model, stamp: int, state: State) -> None:
        joints = model.robot.joints
        with np.errstate(all="ignore"):
            torque = model.torque(*state, self._memories.setdefault(joints, {}))
            std = torque.std
        if not np.isfinite(torque.mean + std).all():
            self._memories.clear()
            raise ProbdynError("its values are too large to give a finite torque: use SI units")
        # The spread goes first, so that whoever acts on the mean already has it.
        if self._std.get_subscription_count():
            self._std.publish(joint_state(stamp, joints, effort=std))
        self._mean.publish(joint_state(stamp, joints, state.position, state.velocity, torque.mean))

    def _fill(self, message: JointTrajectory) -> None:
        try:
            model = _for_another_thread(self._model_for(message.joint_names)) if message.points else None
        except ProbdynError as error:
            self._node.warn(f"refused a trajectory: {error}")
        else:
            self._waiting.append(self._worker.submit(self._fill_in_background, message, model, self.pose))
            if len(self._waiting) > DEPTH and self._waiting.popleft().cancel():
                self._node.warn("overloaded: dropped the oldest trajectory; send fewer to ~/trajectory")

    def _fill_in_background(self, message: JointTrajectory, model: Model | None, pose: Array | None) -> None:
        try:
            if model:  # an empty trajectory stops the controller, so it is passed on as it is
                filled = with_feedforward(model, read_trajectory(message), start=pose, driver=self._settings)
                message = trajectory_message(filled, message.header)
            self._filled.publish(message)
        except Exception as error:  # nobody waits for this thread, so nothing else would report it
            self._node.get_logger().error(f"refused a trajectory: {error}")

    def _now(self) -> int:
        return self._node.get_clock().now().nanoseconds


def _for_another_thread(model: Model) -> Model:
    """Return the same model with scratch memory of its own."""
    regressor = copy.copy(model.regressor)
    regressor.robot = model.robot.copy()
    return dataclasses.replace(model, regressor=regressor)
