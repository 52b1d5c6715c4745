"""The yardstick of node_load.py: a plain rclpy node that answers each joint state with two messages."""

import contextlib
from array import array

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("probdyn")
    mean = node.create_publisher(JointState, "~/torque/mean", 1000)
    covariance = node.create_publisher(Float64MultiArray, "~/torque/covariance", 1000)
    matrix = Float64MultiArray()

    def republish(state: JointState) -> None:
        if not matrix.data:
            count = len(state.name)
            matrix.layout.dim = [MultiArrayDimension(label=",".join(state.name), size=count)] * 2
            matrix.data = array("d", [0.0] * (2 + count**2))
        mean.publish(JointState(header=state.header, name=state.name, effort=state.effort))
        covariance.publish(matrix)

    qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(JointState, "joint_states", republish, qos)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
