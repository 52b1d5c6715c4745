"""What the estimator node publishes about contacts and loads, as each sample arrives."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
from geometry_msgs.msg import InertiaStamped, WrenchStamped
from rclpy.node import Node
from std_msgs.msg import Bool

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Payload
from probdyn_ros.monitor.interaction import Interaction
from probdyn_ros.monitor.wrench import Wrench
from probdyn_ros.nodes.estimator.wire import Pattern
from probdyn_ros.nodes.messages import time_message

DEPTH = 1000
CONTACT_PERIOD = 20_000_000  # ns between messages, while the contact stays as it is
PAYLOAD_PERIODS = (100_000_000, 1_000_000_000)  # ns; while the load is being weighed, and otherwise


class Interactions:
    """The topics `~/contact`, `~/wrench`, `~/payload` and `~/payloads`, and those below them."""

    def __init__(self, node: Node) -> None:
        self._contact = node.create_publisher(Bool, "~/contact", DEPTH)
        self._at_tool, self._at_link = _with_std(node, "~/wrench"), _with_std(node, "~/contact/force")
        self._payload = node.create_publisher(InertiaStamped, "~/payload", 10)
        self._payloads = node.create_publisher(InertiaStamped, "~/payloads", 10)
        self._stamp = self._told_contact = self._told_loads = 0
        self._touched = False
        self._loads: object = None

    def publish(self, now: Interaction) -> None:
        """Publish what is due after a sample. One that the stream guard has held back brings nothing new."""
        if now.stamp == self._stamp:
            return
        self._stamp, residual = now.stamp, now.residual
        if now.contact != self._touched or not 0 <= now.stamp - self._told_contact < CONTACT_PERIOD:
            self._touched, self._told_contact = now.contact, now.stamp
            self._contact.publish(Bool(data=now.contact))
            for topic in self._at_tool + self._at_link:
                topic.check_listeners()
        for topic in self._at_tool:
            if topic.is_heard:
                topic.publish(now.stamp, residual.regressor.mount.link, residual.at_tool)
        for topic in self._at_link:
            if topic.is_heard and (link := now.link):
                topic.publish(now.stamp, link, residual.at_link[1])
        if not 0 <= now.stamp - self._told_loads < PAYLOAD_PERIODS[residual.loads is self._loads]:
            self._loads, self._told_loads = residual.loads, now.stamp
            if self._payload.get_subscription_count():
                self._payload.publish(_payload_message(now.payload, now.stamp))
            for payload in now.payloads if self._payloads.get_subscription_count() else ():
                self._payloads.publish(_payload_message(payload, now.stamp))


class _WrenchTopic:
    """A wrench stays the same for several samples, so it is packed only once."""

    def __init__(self, node: Node, topic: str, values: Callable[[Wrench], Array]) -> None:
        self._values, self.is_heard = values, True
        self._publisher = node.create_publisher(WrenchStamped, topic, DEPTH)
        self._patterns: dict[str, Pattern] = {}
        self._wrench: Wrench | None = None
        self._packed = b""

    def check_listeners(self) -> None:
        self.is_heard = self._publisher.get_subscription_count() > 0

    def publish(self, stamp: int, link: str, wrench: Wrench) -> None:
        if link not in self._patterns:
            self._patterns[link] = Pattern(self._publisher, partial(_wrench_message, link), 6)
        if wrench is not self._wrench:
            self._wrench, self._packed = wrench, self._values(wrench).tobytes()
        self._patterns[link].publish(stamp, self._packed)


def _with_std(node: Node, topic: str) -> tuple[_WrenchTopic, _WrenchTopic]:
    return (
        _WrenchTopic(node, topic, attrgetter("local")),
        _WrenchTopic(node, f"{topic}/std", attrgetter("local_std")),
    )


def _wrench_message(link: str, stamp: int, values: Array) -> WrenchStamped:
    message = WrenchStamped()
    message.header.stamp, message.header.frame_id = time_message(stamp), link
    force, torque = message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = values.tolist()
    return message


def _payload_message(payload: Payload, stamp: int) -> InertiaStamped:
    message = InertiaStamped()
    message.header.stamp, message.header.frame_id = time_message(stamp), payload.link
    body = message.inertia
    body.m = float(payload.mass)
    body.com.x, body.com.y, body.com.z = payload.center.tolist()
    body.ixx, body.ixy, body.ixz, body.iyy, body.iyz, body.izz = payload.inertia[np.triu_indices(3)].tolist()
    return message
