"""What every node shares: its settings, its loop, its log, its URDF, and a clean start and end."""

import gc
import logging
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Collection
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.nodes.loop import Loop
from probdyn_ros.nodes.parameters import Parameters
from probdyn_ros.settings.declaration import Declared
from probdyn_ros.settings.description import DescriptionSettings

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
WARNING_PERIOD = 10.0  # s between repeats of one warning
DISCOVERY_TIME = 3.0  # s in which a running publisher is found
DELIVERY_TIME = 0.5  # s; acknowledgements can take 3 s, but the data itself does not


def best_effort(depth: int) -> QoSProfile:
    """Return the QoS of a subscription that hears both best-effort and reliable publishers."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class BaseNode(Node):
    """A node whose parameters are the settings of `groups`. `run` calls `step` until `running` is false."""

    def __init__(self, name: str, *groups: type[Declared], changeable: Collection[str] = ()) -> None:
        super().__init__(name)
        self.running = True
        self.loop = Loop(self)
        self.parameters = Parameters(self, groups, changeable)
        self._warned: dict[str, float] = {}
        library = logging.getLogger("probdyn_ros")
        library.handlers = [_RosHandler(self.get_logger())]
        library.setLevel(logging.INFO)

    def step(self) -> None:
        """Do one round of work. It must return now and then, so that the node can be stopped."""
        self.loop.spin_once(0.1)

    def close(self) -> None:
        """Finish up, also after an error. The node can still publish."""

    def warn(self, text: str, cause: str = "") -> None:
        """Log a warning, at most once in 10 s for each `cause`, which by default is the text itself."""
        now = time.monotonic()
        self._warned = {key: when for key, when in self._warned.items() if now - when < WARNING_PERIOD}
        if (cause or text) not in self._warned:
            self._warned[cause or text] = now
            self.get_logger().warning(text)

    def wait_for_urdf(self, source: DescriptionSettings, optional: bool = False) -> str:
        """Return the URDF from its path, else its text, else the topic `robot_description`.

        An `optional` one is empty if the topic has none after a while.
        Call it before making other subscriptions and services, since it spins while it waits.
        """
        if source.urdf:
            return read_urdf(os.path.expanduser(source.urdf), source.xacro_arguments)
        if source.robot_description:
            return source.robot_description
        heard: list[String] = []
        subscription = self.create_subscription(String, "robot_description", heard.append, LATCHED)
        deadline = time.monotonic() + DISCOVERY_TIME
        while not heard:
            if time.monotonic() > deadline:
                if optional:
                    break
                self.warn(
                    f"waiting for a URDF on {subscription.topic_name}: "
                    "start robot_state_publisher, or set the parameter 'urdf' to the file's path"
                )
            self.loop.spin_once(0.1)
        self.destroy_subscription(subscription)
        return heard[-1].data if heard else ""


class _RosHandler(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the line that logs it.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run(make_node: Callable[[], BaseNode]) -> None:
    """Run a node until SIGINT, SIGTERM or SIGHUP. Bad input ends it with one line and exit status 1."""
    node: BaseNode | None = None

    def stop(*_: object) -> None:
        if node is None:
            raise KeyboardInterrupt
        node.running = False

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        _init()
        node = make_node()
        gc.freeze()  # a collection that walked all the imported modules would take many periods
        try:
            while node.running:
                node.step()
        finally:
            node.close()
            _deliver(node)
            node.destroy_node()
    except ProbdynError as error:
        sys.exit(" ".join(["probdyn:", *str(error).splitlines()]))
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()


def _deliver(node: Node) -> None:
    """Wait for the last messages to arrive: a subscriber drops any that outlive their publisher."""
    deadline = time.monotonic() + DELIVERY_TIME
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))


def _init() -> None:
    """Start rclpy without its signal handlers, which would end it before a node's last message."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        reason = re.sub(r",? at \S+:\d+", "", " ".join(str(error).split()))
        raise ProbdynError(
            f"ROS cannot start: {reason}; check the arguments; write a list as [0.0, 9.8], not [0, 9.8]"
        ) from error
