"""The estimator node's topics `~/snapshot` and `~/robot_description`, from which controllers take a model."""

import random
import time
from concurrent.futures import Executor

from rclpy.node import Node
from std_msgs.msg import String

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.control.status import Status
from probdyn_ros.estimator.gate import Served
from probdyn_ros.estimator.renewal import Renewal
from probdyn_ros.nodes.common import LATCHED

PAUSES = (5.0, 0.2)  # s between two snapshots, without a subscriber and with one
EXPORT_SHARES = (0.01, 0.1)  # of the time, likewise


class Serving:
    """Publishes what the gate serves, when it has changed. `worker` writes the URDF.

    `has_efforts` says that the efforts which are learned from are those that a controller sees.
    """

    def __init__(self, node: Node, worker: Executor, has_efforts: bool) -> None:
        self._snapshots = node.create_publisher(String, "~/snapshot", LATCHED)
        self._descriptions = node.create_publisher(String, "~/robot_description", LATCHED)
        self._renewal, self._has_efforts = Renewal(self._describe, worker), has_efforts
        self._run = random.randrange(10**11)  # so that no declaration has the number of another run's
        self._served: Served | None = None
        self._text, self._sent, self._sent_news = "", -float("inf"), -float("inf")

    def offer(self, served: Served, driver: Driver) -> None:
        """Publish what is due."""
        self._renewal.offer(served, EXPORT_SHARES[self._descriptions.get_subscription_count() > 0])
        now = time.monotonic()
        if served is self._served:
            return
        is_news = not self._served or served.is_news_after(self._served)
        # A declared load must reach the reflex before it is lifted, so only other news holds it up.
        last = self._sent_news if is_news else self._sent
        if now >= last + PAUSES[is_news or self._snapshots.get_subscription_count() > 0]:
            text = snapshot_text(served.model, driver.bare, self._status(served))
            self._served, self._sent = served, now
            self._sent_news = now if is_news else self._sent_news
            if text != self._text:
                self._text = text
                self._snapshots.publish(String(data=text))

    def _describe(self, served: Served) -> None:
        self._descriptions.publish(String(data=self._status(served).added_to(export_urdf(served.model))))

    def _status(self, served: Served) -> Status:
        status = Status.of(served.model)
        return status._replace(
            standing=served.standing,
            declaration=served.declared and self._run + served.declared,
            effort_scale=status.effort_scale if self._has_efforts else None,
        )
