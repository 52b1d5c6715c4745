"""The estimator node's answers to a wanted motion: `~/feedforward` and its spread."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import State, Trajectory
from probdyn_ros.diagnosis.excursions import Excursions
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.estimator.gate import Served
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import BaseNode, best_effort
from probdyn_ros.nodes.messages import joint_state, nanoseconds
from probdyn_ros.nodes.trajectories import read_trajectory
from probdyn_ros.settings.node import NodeSettings

DEPTH = 10
WATCHED_STATES = 200  # of a trajectory, that are compared with what was learned


ServedFor = Callable[[Sequence[str]], Served]  # what the gate serves for a motion of those joints
MotionNow = Callable[[], tuple[Array, Array] | None]  # the arm's position and velocity, if they are known


class Feedforward:
    """Answers `~/reference`."""

    def __init__(
        self, node: BaseNode, settings: NodeSettings, served_for: ServedFor, motion: MotionNow
    ) -> None:
        self._node, self._served_for, self._motion = node, served_for, motion
        self._mean = node.create_publisher(JointState, "~/feedforward", 100)
        self._std = node.create_publisher(JointState, "~/feedforward/std", 100)
        self._reference = node.create_subscription(JointTrajectory, "~/reference", self._take, DEPTH)
        self._timer = node.create_timer(1 / settings.feedforward_rate, self._follow)
        self._timer.cancel()
        self._memories: dict[tuple[str, ...], Memory] = {}
        self._excursions = Excursions()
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

    def warnings(self) -> tuple[str, ...]:
        """Return a line if a reference has lately left what was learned."""
        return self._excursions.lines("a reference", time.monotonic())

    def _take(self, message: JointTrajectory) -> None:
        if not message.points:
            self._stop()
            return
        try:
            trajectory = read_trajectory(message)
            served = self._served_for(trajectory.joints)
            trajectory = trajectory.select(served.model.robot.joints)
            stamp = nanoseconds(message.header.stamp)
            if trajectory.is_streamed:
                self._answer(served, trajectory, stamp or self._now())
            else:
                self._begin(served.model, trajectory, stamp)
        except ProbdynError as error:
            self._node.warn(f"refused a reference: {error}")

    def _answer(self, served: Served, point: Trajectory, stamp: int) -> None:
        self._stop()
        if point.order[0] < 2:
            self._node.warn("a streamed reference lacks velocities or accelerations, which are taken as zero")
        self._publish(served, stamp, State(point.position[0], point.velocity[0], point.acceleration[0]))

    def _begin(self, model: Model, trajectory: Trajectory, stamp: int) -> None:
        now = self._now()
        if stamp and stamp + trajectory.time[-1] * 1e9 < now:
            raise ProbdynError("it ended in the past: stamp it by the node's clock, or with zero for now")
        if motion := self._motion():
            away = trajectory.position[0] - motion[0]
            trajectory = trajectory.starting_from(motion[0] + whole_turns(away, model.robot.continuous))
        self._followed, self._start, self._latest = trajectory, stamp or now, now
        self.watch_whole(model, trajectory)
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
                served = self._served_for(self._followed.joints)
                self._followed = self._followed.select(served.model.robot.joints)
                self._publish(served, now, self._followed.sample((now - self._start) / 1e9))
            except ProbdynError as error:
                self._stop()
                self._node.warn(f"stopped following the reference: {error}")

    def _stop(self) -> None:
        if self._followed:
            self._followed = None
            self._timer.cancel()

    def _publish(self, served: Served, stamp: int, state: State) -> None:
        model, joints = served.model, served.model.robot.joints
        with np.errstate(all="ignore"):
            torque = model.torque(*state, self._memories.setdefault(joints, {}))
            std = torque.std
        if not np.isfinite(torque.mean + std).all():
            self._memories.clear()
            raise ProbdynError("its values are too large to give a finite torque: use SI units")
        # The spread goes first, so that whoever acts on the mean already has it.
        if self._std.get_subscription_count():
            self._std.publish(joint_state(stamp, joints, effort=std))
        message = joint_state(stamp, joints, state.position, state.velocity, torque.mean)
        message.header.frame_id = served.standing.name.lower()
        self._mean.publish(message)
        self._watch(model, state.position[None], state.velocity[None])

    def watch_whole(self, model: Model, trajectory: Trajectory) -> None:
        """Note where a trajectory leaves what was learned."""
        states = trajectory.sample(np.linspace(0, trajectory.time[-1], WATCHED_STATES))
        self._watch(model, states.position, states.velocity)

    def _watch(self, model: Model, position: Array, velocity: Array) -> None:
        self._excursions.watch(model.robot, model.experience, time.monotonic(), position, velocity)

    def _now(self) -> int:
        return self._node.get_clock().now().nanoseconds
