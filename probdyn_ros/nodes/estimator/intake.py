"""The estimator node's input: joint states, taken in batches, with their efforts, and never far behind."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.nodes.common import BaseNode, best_effort
from probdyn_ros.nodes.estimator.wire import JointStateReader
from probdyn_ros.nodes.loop import drain
from probdyn_ros.signals.interfaces import read_dynamic
from probdyn_ros.signals.pairing import EffortPairing
from probdyn_ros.signals.recent import TRIED_SAMPLES
from probdyn_ros.signals.sample import Sample

QUEUE_DEPTH = 4096
MAX_BACKLOG = 2000
KEPT_AFTER_OVERLOAD = 200  # one long gap costs less than many short ones, as each restarts the smoother


class Intake:
    """`backlog` holds the samples that wait for the estimator; `dropped` counts those that waited in vain.

    `recent` has the last joint states as they came, whether or not they wait for anything. The newest
    was `heard_at` that monotonic time.
    """

    def __init__(self, node: BaseNode, effort_topic: str) -> None:
        self.backlog: deque[Sample] = deque()
        self.recent: deque[Sample] = deque(maxlen=max(TRIED_SAMPLES))
        self.received = self.dropped = 0
        self.heard_at = self.dropped_at = -float("inf")
        self.pairing = EffortPairing() if effort_topic else None
        self._node = node
        topics = ["joint_states", effort_topic] if effort_topic else ["joint_states"]
        kinds, self._readers = zip(
            *(_reader(node.resolve_topic_name(topic)) for topic in topics), strict=True
        )
        self._subscriptions = [
            node.create_subscription(kind, topic, lambda _: None, best_effort(QUEUE_DEPTH), raw=True)
            for kind, topic in zip(kinds, topics, strict=True)
        ]
        self.topic: str = self._subscriptions[0].topic_name
        node.loop.batched += self._subscriptions

    def take(self) -> None:
        """Move what has arrived into the backlog, and drop the oldest if there is too much."""
        states, *efforts = (list(drain(subscription)) for subscription in self._subscriptions)
        if not (states or any(efforts)):
            return
        if states:
            self.received += len(states)
            waited = (time.time_ns() - states[-1][1]["received_timestamp"]) / 1e9
            self.heard_at = time.monotonic() - (waited if 0 < waited < 1 else 0.0)
        clock: Any = self._node.get_clock()
        simulated = clock.ros_time_is_active

        def sample(raw: bytes, info: dict[str, Any], topic: int = 0) -> Sample:
            received = 0 if simulated else info["received_timestamp"]
            return self._readers[topic](raw, received or clock.now().nanoseconds)

        samples = [sample(*taken) for taken in states]
        self.recent += samples
        if self.pairing:
            pushes = [
                (self.pairing.push_state, each, info) for each, (_, info) in zip(samples, states, strict=True)
            ]
            pushes += [(self.pairing.push_effort, sample(raw, info, 1), info) for raw, info in efforts[0]]
            for push, each, _ in sorted(pushes, key=lambda entry: entry[2]["received_timestamp"]):
                self.backlog += push(each)
        else:
            self.backlog += samples
        if len(self.backlog) > MAX_BACKLOG:
            self._shed()

    def flush(self) -> None:
        """Add the states that still wait for their efforts."""
        self.backlog += self.pairing.flush() if self.pairing else ()

    def _shed(self) -> None:
        excess = len(self.backlog) - KEPT_AFTER_OVERLOAD
        for _ in range(excess):
            self.backlog.popleft()
        self.dropped += excess
        self.dropped_at = time.monotonic()
        self._node.warn(
            f"overloaded: dropped the oldest joint states, at least {self.dropped} so far; "
            "give the node a core of its own, or a slower topic",
            "overload",
        )


def _reader(topic: str) -> tuple[Any, Callable[[bytes, int], Sample]]:
    """Return a topic's type and what reads it. The name decides, since its publisher may not be there yet."""
    if not topic.endswith("dynamic_joint_states"):
        return JointState, JointStateReader().read
    try:
        from control_msgs.msg import DynamicJointState
    except ImportError as error:
        raise ProbdynError(f"the topic {topic} needs the ROS package control_msgs: install it") from error
    return DynamicJointState, lambda raw, arrival: read_dynamic(
        deserialize_message(raw, DynamicJointState), arrival
    )
