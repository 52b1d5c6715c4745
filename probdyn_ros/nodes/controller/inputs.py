"""What the controller hears besides the arm: references from the user, and all that the estimator says."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.controller import Controller
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.monitor.wrench import link_frames
from probdyn_ros.nodes.common import LATCHED, BaseNode
from probdyn_ros.nodes.messages import nanoseconds, time_message
from probdyn_ros.nodes.trajectories import read_trajectory
from probdyn_ros.signals.joints import JointReader

SHORT_MESSAGE_BYTES = 4000


class References:
    """`~/reference`. A long trajectory takes many periods to read, so a `worker` does that, if given."""

    def __init__(self, node: BaseNode, controller: Controller, worker: ThreadPoolExecutor | None) -> None:
        self._controller, self._worker = controller, worker
        self._reading: deque[Future[Callable[[], None]]] = deque()
        node.create_subscription(JointTrajectory, "~/reference", self._hear, 10, raw=True)

    def deliver(self) -> None:
        """Hand the controller what has been read, in the order in which it came."""
        while self._reading and self._reading[0].done():
            self._obey(self._reading.popleft().result)

    def drop(self) -> None:
        """Forget what is still being read."""
        while self._reading:
            self._reading.pop().cancel()

    def _hear(self, data: bytes) -> None:
        if self._worker and (self._reading or len(data) > SHORT_MESSAGE_BYTES):
            self._reading.append(self._worker.submit(self._read, data))
        else:
            self._obey(partial(self._read, data))

    def _read(self, data: bytes) -> Callable[[], None]:
        controller = self._controller
        message = deserialize_message(data, JointTrajectory)
        if not message.points:
            return controller.stop
        trajectory = read_trajectory(message).select(controller.robot.joints)
        controller.limits.check(trajectory)
        return partial(controller.follow, trajectory, nanoseconds(message.header.stamp) or None, checked=True)

    def _obey(self, read: Callable[[], Callable[[], None]]) -> None:
        try:
            read()()
        except ProbdynError as error:
            self._controller.refusal = str(error)


class EstimatorLink:
    """The topics of the estimator node `name`. A `worker`, if given, reads its URDFs.

    Once the controller `has_model` from it, that knows the unit of the driver's efforts.
    """

    def __init__(
        self, node: BaseNode, name: str, controller: Controller, worker: ThreadPoolExecutor | None
    ) -> None:
        self._node, self._controller, self._worker = node, controller, worker
        self._joints = controller.robot.joints
        self._reader = JointReader(self._joints)
        self._std: Array | None = None
        self.has_model = False
        self._requests = node.create_publisher(JointTrajectory, f"{name}/reference", 10)
        node.create_subscription(Bool, f"{name}/contact", self._hear_contact, 10)
        self._felt = {"force": WrenchStamped(), "force/std": WrenchStamped()}
        for part in self._felt:
            node.create_subscription(
                WrenchStamped, f"{name}/contact/{part}", partial(self._hear_force, part), 1
            )
        node.create_subscription(String, f"{name}/robot_description", self._hear_model, LATCHED)
        if controller.settings.max_stiffening > 1:
            node.create_subscription(JointState, f"{name}/feedforward/std", self._hear_std, 10)
        self._answers = node.create_subscription(JointState, f"{name}/feedforward", self._hear_answer, 10)

    def check(self) -> None:
        """Raise if there is no estimator."""
        topic = self._answers.topic_name
        if not (self._requests.get_subscription_count() and self._node.count_publishers(topic)):
            raise ProbdynError(f"no estimator offers {topic}: start it, or set 'feedforward' to urdf")

    def ask(self) -> None:
        """Send the controller's request, if it has one."""
        if request := self._controller.request():
            position, velocity, acceleration = (values.tolist() for values in request.state)
            point = JointTrajectoryPoint(positions=position, velocities=velocity, accelerations=acceleration)
            header = Header(stamp=time_message(request.stamp))
            self._requests.publish(JointTrajectory(header=header, joint_names=self._joints, points=[point]))

    def _hear_answer(self, message: JointState) -> None:
        effort, position = (self._reader.ordered(message.name, v) for v in (message.effort, message.position))
        standing = Standing.__members__.get(message.header.frame_id.upper(), Standing.CHECKED)
        self._controller.answer(nanoseconds(message.header.stamp), effort, self._std, position, standing)

    def _hear_std(self, message: JointState) -> None:
        self._std = self._reader.ordered(message.name, message.effort)

    def _hear_contact(self, message: Bool) -> None:
        self._controller.contact = message.data

    def _hear_force(self, part: str, message: WrenchStamped) -> None:
        self._felt[part] = message
        controller, robot = self._controller, self._controller.robot
        mean, std = self._felt.values()
        if mean.header == std.header and mean.header.frame_id in robot.links:
            link = robot.links.index(mean.header.frame_id)
            jacobian, rotation = (each[link] for each in link_frames(robot, controller.arm.position))
            vectors = mean.wrench.force, mean.wrench.torque, std.wrench.force
            values = np.array([[each.x, each.y, each.z] for each in vectors])
            wrench, root = values[:2] @ rotation.T, rotation * values[2]
            controller.feel(wrench[0], root @ root.T, -jacobian @ wrench.ravel())

    def _hear_model(self, message: String) -> None:
        if self._worker:
            self._worker.submit(self._take_model, message.data)
        else:
            self._take_model(message.data)

    def _take_model(self, urdf: str) -> None:
        try:
            self._controller.set_model(urdf)
            self.has_model = True
        except ProbdynError as error:
            self._node.warn(f"keeping the last model, since {error}")
