"""Between `trajectory_msgs/JointTrajectory` and `Trajectory`."""

from builtin_interfaces.msg import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from probdyn_ros.control.trajectory import Trajectory

SAFE_BYTES = 200_000  # best-effort messages of 160 kB have always arrived, and most of 600 kB have not


def read_trajectory(message: JointTrajectory) -> Trajectory:
    """Return the message's motion, without its efforts, or raise `ProbdynError` with what is wrong."""
    points = message.points
    return Trajectory(
        message.joint_names,
        [point.time_from_start.sec + point.time_from_start.nanosec * 1e-9 for point in points],
        [point.positions for point in points],
        [point.velocities for point in points],
        [point.accelerations for point in points],
    )


def trajectory_message(trajectory: Trajectory, header: Header | None = None) -> JointTrajectory:
    """Return the message for a trajectory. Without a header its stamp is zero, which means now."""
    points = []
    for row, order in enumerate(trajectory.order):
        seconds, nanoseconds = divmod(round(trajectory.time[row] * 1e9), 10**9)
        points.append(
            JointTrajectoryPoint(
                positions=trajectory.position[row].tolist(),
                velocities=trajectory.velocity[row].tolist() if order > 0 else [],
                accelerations=trajectory.acceleration[row].tolist() if order > 1 else [],
                effort=[] if trajectory.effort is None else trajectory.effort[row].tolist(),
                time_from_start=Duration(sec=seconds, nanosec=nanoseconds),
            )
        )
    return JointTrajectory(header=header or Header(), joint_names=list(trajectory.joints), points=points)


def publish_whole(node: Node, publisher: Publisher, data: bytes) -> None:
    """Publish a serialised trajectory, with a warning if a best-effort subscriber may lose one that large."""
    listeners = node.get_subscriptions_info_by_topic(publisher.topic_name)
    publisher.publish(data)
    lossy = any(each.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for each in listeners)
    if lossy and len(data) > SAFE_BYTES:
        node.get_logger().warning(
            f"a trajectory of {len(data) // 1000} kB may be lost without a word on {publisher.topic_name}, "
            "whose subscriber is best-effort: send it as a FollowJointTrajectory goal, or in shorter parts"
        )
