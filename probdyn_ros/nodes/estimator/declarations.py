"""The estimator node's topic `~/set_payload`, on which a cell says what the arm carries."""

from collections import deque

import numpy as np
from geometry_msgs.msg import InertiaStamped

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.nodes.common import BaseNode
from probdyn_ros.nodes.messages import nanoseconds, time_message

DEPTH = 10
OTHER_CLOCK = 60 * 10**9  # ns; a stamp this far from the joint states' cannot be by their clock


class Declarations:
    """Keeps the messages until there is a stream for them to apply to."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._waiting: deque[InertiaStamped] = deque(maxlen=DEPTH)
        self._applied: dict[str, InertiaStamped] = {}
        node.create_subscription(
            InertiaStamped, "~/set_payload", lambda each: self._waiting.append(each), DEPTH
        )

    def repeat(self) -> None:
        """Declare each frame's last load again, from now on, as for a new estimator."""
        for message in self._applied.values():
            message.header.stamp = time_message(0)
        self._waiting.extendleft(reversed(self._applied.values()))

    def apply(self, estimator: Estimator) -> None:
        """Pass on what has come. A zero stamp means now, and a zero inertia that it is unknown."""
        while self._waiting and (now := estimator.interaction().stamp):
            message = self._waiting.popleft()
            stamp, body = nanoseconds(message.header.stamp) or now, message.inertia
            if abs(stamp - now) > OTHER_CLOCK:
                self._node.warn("a payload is not stamped by the joint states' clock, so it holds from now")
                stamp = now
            rows = (
                (body.ixx, body.ixy, body.ixz),
                (body.ixy, body.iyy, body.iyz),
                (body.ixz, body.iyz, body.izz),
            )
            center, inertia = (body.com.x, body.com.y, body.com.z), rows if np.any(rows) else None
            frame = message.header.frame_id
            try:
                estimator.set_payload(body.m, center, inertia, stamp, link=frame)
                self._applied.pop(frame, None)
                self._applied[frame] = message
            except ProbdynError as error:
                self._node.warn(f"refused a payload: {error}")
