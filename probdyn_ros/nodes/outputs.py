"""What the estimator node publishes about the measured motion. A topic that nobody hears costs nothing."""

from array import array

import numpy as np
from geometry_msgs.msg import InertiaStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, MultiArrayDimension

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.messages import time_message

DEPTH = 1000  # estimates go out in blocks


class Outputs:
    """The topics `~/torque/*`, `~/external_torque`, `~/contact` and `~/payload`."""

    def __init__(self, node: Node) -> None:
        self._mean = node.create_publisher(JointState, "~/torque/mean", DEPTH)
        self._std = node.create_publisher(JointState, "~/torque/std", DEPTH)
        self._covariance = node.create_publisher(Float64MultiArray, "~/torque/covariance", DEPTH)
        self._external = node.create_publisher(JointState, "~/external_torque", DEPTH)
        self._contact = node.create_publisher(Bool, "~/contact", DEPTH)
        self._payload = node.create_publisher(InertiaStamped, "~/payload", 10)
        self._described: tuple[Model, int] | None = None

    def publish(self, estimates: Estimates, model: Model) -> None:
        """Publish a message for each sample, the contact once, and the payload for a new model or second."""
        joints, torque = list(model.robot.joints), estimates.torque
        stamps = [divmod(stamp, 10**9) for stamp in estimates.stamp.tolist()]
        if self._contact.get_subscription_count():
            self._contact.publish(Bool(data=bool(estimates.contact.any())))
        if self._mean.get_subscription_count():
            _publish_efforts(self._mean, joints, stamps, torque.mean)
        if self._std.get_subscription_count():
            _publish_efforts(self._std, joints, stamps, torque.std)
        if self._covariance.get_subscription_count():
            self._publish_covariances(joints, stamps, torque.covariance)
        if self._external.get_subscription_count():
            _publish_efforts(self._external, joints, stamps, estimates.external)
        described = model, stamps[-1][0]
        if described != self._described and self._payload.get_subscription_count():
            self._described = described
            self._payload.publish(_payload_message(model, estimates.stamp[-1]))

    def _publish_covariances(self, joints: list[str], stamps: list[tuple[int, int]], matrices: Array) -> None:
        count, message = len(joints), Float64MultiArray()
        message.layout.data_offset = 2
        message.layout.dim = [
            MultiArrayDimension(label=",".join(joints), size=count, stride=stride)
            for stride in (count * count, count)
        ]
        for row in np.hstack([stamps, matrices.reshape(len(stamps), -1)]):
            message.data = array("d", row.tobytes())
            self._covariance.publish(message)


def _publish_efforts(
    publisher: Publisher, joints: list[str], stamps: list[tuple[int, int]], efforts: Array
) -> None:
    message = JointState(name=joints)  # publishing copies it, so one serves for the whole block
    stamp = message.header.stamp
    for (stamp.sec, stamp.nanosec), row in zip(stamps, efforts, strict=True):
        message.effort = array("d", row.tobytes())
        publisher.publish(message)


def _payload_message(model: Model, stamp: int) -> InertiaStamped:
    payload, message = model.payload, InertiaStamped()
    message.header.stamp, message.header.frame_id = time_message(stamp), payload.link
    body = message.inertia
    body.m = float(payload.mass)
    body.com.x, body.com.y, body.com.z = payload.center.tolist()
    body.ixx, body.ixy, body.ixz, body.iyy, body.iyz, body.izz = payload.inertia[np.triu_indices(3)].tolist()
    return message
