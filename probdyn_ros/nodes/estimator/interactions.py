"""What the estimator node publishes about contacts and loads, as each estimate is made."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
from geometry_msgs.msg import InertiaStamped, WrenchStamped
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Payload
from probdyn_ros.monitor.interaction import Interaction, Residual
from probdyn_ros.monitor.wrench import Wrench
from probdyn_ros.nodes.estimator.wire import Pattern
from probdyn_ros.nodes.messages import time_message

DEPTH = 1000
CONTACT_PAUSE = 12_000_000  # ns; with the ticks, a contact that stays as it is comes at least every 20 ms
PAYLOAD_PERIOD, WEIGHING_PERIOD = 1_000_000_000, 100_000_000  # ns


class Interactions:
    """The topics `~/contact`, `~/wrench`, `~/payload` and `~/payloads`, and those below them."""

    def __init__(self, node: Node) -> None:
        self._contact = node.create_publisher(Bool, "~/contact", DEPTH)
        self._flags = {touched: serialize_message(Bool(data=touched)) for touched in (False, True)}
        self._at_tool, self._at_link = _with_std(node, "~/wrench"), _with_std(node, "~/contact/force")
        self._payload = node.create_publisher(InertiaStamped, "~/payload", 10)
        self._payloads = node.create_publisher(InertiaStamped, "~/payloads", 10)
        self._told_contact = self._told_loads = 0
        self._touched = False
        self._residual: Residual | None = None
        self._loads: object = None

    def publish(self, now: Interaction) -> None:
        """Publish what is due after a tick of the monitor. Each wrench goes out once, and before the rest."""
        residual = now.residual
        is_new, self._residual = residual is not self._residual, residual
        for topic in self._at_tool:
            if is_new and topic.is_heard:
                topic.publish(now.stamp, residual.regressor.mount.link, residual.at_tool)
        if now.contact != self._touched or not 0 <= now.stamp - self._told_contact < CONTACT_PAUSE:
            self._touched, self._told_contact = now.contact, now.stamp
            self._contact.publish(self._flags[bool(now.contact)])
        for topic in self._at_link:
            if is_new and now.contact and topic.is_heard and (link := now.link):
                topic.publish(now.stamp, link, residual.at_link[1])
        period = PAYLOAD_PERIOD if residual.loads is self._loads else WEIGHING_PERIOD
        if not 0 <= now.stamp - self._told_loads < period:
            self._loads, self._told_loads = residual.loads, now.stamp
            if self._payload.get_subscription_count():
                self._payload.publish(_payload_message(now.payload, now.stamp))
            for payload in now.payloads if self._payloads.get_subscription_count() else ():
                self._payloads.publish(_payload_message(payload, now.stamp))


class _WrenchTopic:
    def __init__(self, node: Node, topic: str, values: Callable[[Wrench], Array]) -> None:
        self._values = values
        self._publisher = node.create_publisher(WrenchStamped, topic, DEPTH)
        self._patterns: dict[str, Pattern] = {}

    @property
    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, stamp: int, link: str, wrench: Wrench) -> None:
        if link not in self._patterns:
            self._patterns[link] = Pattern(self._publisher, partial(_wrench_message, link), 6)
        self._patterns[link].publish(stamp, self._values(wrench).tobytes())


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
