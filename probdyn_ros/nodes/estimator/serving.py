"""The estimator node's topics `~/snapshot` and `~/robot_description`, from which controllers take a model."""

import random
import time
from concurrent.futures import Executor, Future
from functools import partial

from rclpy.node import Node
from std_msgs.msg import String

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.control.status import Status
from probdyn_ros.estimator.gate import Served
from probdyn_ros.estimator.renewal import Renewal
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.estimator.worker import Worker

SNAPSHOT_PAUSE, UNHEARD_SNAPSHOT_PAUSE = 0.2, 5.0  # s between two, with a subscriber and without
EXPORT_SHARE, UNHEARD_EXPORT_SHARE = 0.1, 0.01  # of the time, likewise


class Serving:
    """Publishes what the gate serves, when it has changed. `thread` has the `worker` write the texts.

    `has_efforts` says that the efforts which are learned from are those that a controller sees.
    """

    def __init__(self, node: Node, thread: Executor, worker: Worker, has_efforts: bool) -> None:
        self._snapshots = node.create_publisher(String, "~/snapshot", LATCHED)
        self._descriptions = node.create_publisher(String, "~/robot_description", LATCHED)
        self._thread, self._worker, self._has_efforts = thread, worker, has_efforts
        self._renewal = Renewal(self._describe, thread)
        self._run = random.randrange(10**11)  # so that no declaration has the number of another run's
        self._served: Served | None = None
        self._writing: Future[str] | None = None
        self._text, self._sent, self._sent_news = "", -float("inf"), -float("inf")

    def offer(self, served: Served, driver: Driver) -> None:
        """Publish what is due."""
        is_heard = self._descriptions.get_subscription_count() > 0
        self._renewal.offer(served, EXPORT_SHARE if is_heard else UNHEARD_EXPORT_SHARE)
        if self._writing and self._writing.done():
            self._send(self._writing.result())
        if served is self._served:
            return
        now = time.monotonic()
        if not self._served or served.is_news_after(self._served):
            # A declared load must reach the reflex before it is lifted, so news waits for no other work.
            if now >= self._sent_news + SNAPSHOT_PAUSE:
                self._served, self._sent, self._sent_news = served, now, now
                self._send(snapshot_text(served.model, driver.bare, self._status(served)))
            return
        pause = SNAPSHOT_PAUSE if self._snapshots.get_subscription_count() else UNHEARD_SNAPSHOT_PAUSE
        if not self._writing and now >= self._sent + pause:
            self._served, self._sent = served, now
            write = partial(snapshot_text, served.model, driver.bare, self._status(served))
            self._writing = self._thread.submit(self._worker.do_chore, write)

    def _send(self, text: str) -> None:
        """Publish a snapshot, and drop any older one that is still being written."""
        self._writing = None
        if text != self._text:
            self._text = text
            self._snapshots.publish(String(data=text))

    def _describe(self, served: Served) -> None:
        urdf = self._worker.do_chore(export_urdf, served.model)
        self._descriptions.publish(String(data=self._status(served).added_to(urdf)))

    def _status(self, served: Served) -> Status:
        status = Status.of(served.model)
        return status._replace(
            standing=served.standing,
            declaration=served.declared and self._run + served.declared,
            effort_scale=status.effort_scale if self._has_efforts else None,
        )
