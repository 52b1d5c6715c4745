"""What the estimator node publishes about the measured motion. A topic that nobody hears costs nothing."""

import time
from array import array
from collections import deque
from functools import partial

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.nodes.estimator.wire import Pattern
from probdyn_ros.nodes.messages import joint_state

DEPTH = 1000  # estimates go out in blocks
MOST_WAITING = 250  # samples
TOPICS = {
    "~/torque/mean": lambda estimates: estimates.torque.mean,
    "~/torque/std": lambda estimates: estimates.torque.std,
    "~/torque/covariance": lambda estimates: _stamped(estimates.stamp, estimates.torque.covariance),
    "~/external_torque": lambda estimates: estimates.external,
}


class Outputs:
    """The topics `~/torque/*` and `~/external_torque`.

    They have waited for the smoother already, so they also give way to contact and the wrench.
    """

    def __init__(self, node: Node) -> None:
        self._publishers = {
            topic: node.create_publisher(
                Float64MultiArray if "covariance" in topic else JointState, topic, DEPTH
            )
            for topic in TOPICS
        }
        self._patterns: dict[tuple[str, ...], Pattern] = {}
        self.waiting: deque[list[tuple[Pattern, int, bytes]]] = deque()

    def hold(self, estimates: Estimates, joints: list[str]) -> None:
        """Add each sample's messages to those `waiting`."""
        heard = []
        for topic, publisher in self._publishers.items():
            if publisher.get_subscription_count():
                rows = TOPICS[topic](estimates)
                if (key := (topic, *joints)) not in self._patterns:
                    make = _efforts if publisher.msg_type is JointState else _matrix
                    self._patterns[key] = Pattern(publisher, partial(make, joints), rows.shape[1])
                heard.append((self._patterns[key], rows))
        for index, stamp in enumerate(estimates.stamp.tolist() if heard else ()):
            self.waiting.append([(pattern, stamp, rows[index].tobytes()) for pattern, rows in heard])

    def publish(self, deadline: float) -> None:
        """Publish the oldest until a monotonic time, and for longer if too many are waiting."""
        while len(self.waiting) > (0 if time.monotonic() < deadline else MOST_WAITING):
            for pattern, stamp, values in self.waiting.popleft():
                pattern.publish(stamp, values)


def _stamped(stamps: Array, matrices: Array) -> Array:
    return np.column_stack([*np.divmod(stamps, 10**9), matrices.reshape(len(stamps), -1)])


def _efforts(joints: list[str], stamp: int, effort: Array) -> JointState:
    return joint_state(stamp, joints, effort=effort)


def _matrix(joints: list[str], _: int, values: Array) -> Float64MultiArray:
    count, message = len(joints), Float64MultiArray(data=array("d", values))
    message.layout.data_offset = 2
    message.layout.dim = [
        MultiArrayDimension(label=",".join(joints), size=count, stride=stride)
        for stride in (count * count, count)
    ]
    return message
