"""The estimator node's topic `~/snapshot`, from which the real-time controller takes its model."""

import time

from rclpy.node import Node
from std_msgs.msg import String

from probdyn_ros.control.driver import Driver
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import LATCHED

PAUSES = (5.0, 0.2)  # s between two snapshots, without a subscriber and with one


class Snapshots:
    """Publishes the model when it has changed, but none that was learned under a likely mistake."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(String, "~/snapshot", LATCHED)
        self._model: Model | None = None
        self._text, self._sent = "", -float("inf")

    def offer(self, estimator: Estimator, driver: Driver) -> None:
        """Publish if it is due."""
        now, model = time.monotonic(), estimator.model
        if model is self._model or now < self._sent + PAUSES[1] or estimator.with_mistakes().mistakes:
            return
        if now >= self._sent + PAUSES[self._publisher.get_subscription_count() > 0]:
            self._model, self._sent, text = model, now, snapshot_text(model, driver.bare)
            if text != self._text:
                self._text = text
                self._publisher.publish(String(data=text))
