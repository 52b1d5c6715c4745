"""The estimator node's answer to `~/trajectory`: the same motion with its efforts."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future

from rclpy.serialization import deserialize_message, serialize_message
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.feedforward import with_feedforward
from probdyn_ros.control.trajectory import Trajectory, braking
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import BaseNode
from probdyn_ros.nodes.estimator.feedforward import MotionNow, ServedFor
from probdyn_ros.nodes.estimator.worker import Worker
from probdyn_ros.nodes.messages import nanoseconds
from probdyn_ros.nodes.trajectories import publish_whole, read_trajectory, trajectory_message
from probdyn_ros.settings.node import NodeSettings

DEPTH = 10


class Filling:
    """Has the `worker` fill trajectories in, from `thread`, and shows each to `watch`."""

    def __init__(
        self,
        node: BaseNode,
        served_for: ServedFor,
        motion: MotionNow,
        watch: Callable[[Model, Trajectory], None],
        thread: Executor,
        worker: Worker,
    ) -> None:
        self._node, self._served_for, self._motion, self._watch = node, served_for, motion, watch
        self._filled = node.create_publisher(JointTrajectory, "~/trajectory_with_effort", DEPTH)
        node.create_subscription(JointTrajectory, "~/trajectory", self._take, DEPTH, raw=True)
        self._thread, self._worker = thread, worker
        self._waiting: deque[Future[None]] = deque()
        self._stops = 0

    def close(self) -> None:
        """Drop the trajectories that wait."""
        self._stops += 1

    def _take(self, raw: bytes) -> None:
        message = deserialize_message(raw, JointTrajectory)
        try:
            if not message.points:
                self._stop()
                return
            model = self._served_for(message.joint_names).model
        except ProbdynError as error:
            self._node.warn(f"refused a trajectory: {error}")
            return
        motion = self._motion() if nanoseconds(message.points[0].time_from_start) else None
        pose = motion[0] if motion else None
        self._waiting.append(self._thread.submit(self._fill, raw, model, pose, self._stops))
        if len(self._waiting) > DEPTH and self._waiting.popleft().cancel():
            self._node.warn("overloaded: dropped the oldest trajectory; send fewer to ~/trajectory")

    def _stop(self) -> None:
        """joint_trajectory_controller ignores an empty trajectory, so it is sent one that brakes."""
        self._stops += 1
        if not (motion := self._motion()):
            raise ProbdynError("it is empty, but without joint states the arm cannot be told where to stop")
        model = self._served_for(()).model
        driver = self._node.parameters.read(NodeSettings)
        filled = with_feedforward(model, braking(model.robot.joints, *motion), driver=driver)
        self._filled.publish(trajectory_message(filled))

    def _fill(self, raw: bytes, model: Model, pose: Array | None, stops: int) -> None:
        try:
            if stops == self._stops:
                driver = self._node.parameters.read(NodeSettings)
                filled, answer = self._worker.do_chore(_filled, raw, model, pose, driver)
                self._watch(model, filled.select(model.robot.joints))
                if stops == self._stops:  # or a stop has overtaken it
                    publish_whole(self._node, self._filled, answer)
        except Exception as error:  # nobody waits for this thread, so nothing else would report it
            self._node.get_logger().error(f"refused a trajectory: {error}")


def _filled(raw: bytes, model: Model, pose: Array | None, driver: NodeSettings) -> tuple[Trajectory, bytes]:
    request = deserialize_message(raw, JointTrajectory)
    filled = with_feedforward(model, read_trajectory(request), start=pose, driver=driver)
    return filled, serialize_message(trajectory_message(filled, request.header))
