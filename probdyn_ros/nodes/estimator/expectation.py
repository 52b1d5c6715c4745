"""Whether the estimator node expects contact: its service `~/expect_contact`, and its topic `~/followed`."""

import time
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import SetBool

SILENCE = 1.0  # s after which a force sensor is no longer followed, or has died


class Expectation:
    """The user and any number of force sensors may each ask for it, and none can end it for the others.

    `on_change` is called with the new value of `stands`.
    """

    def __init__(self, node: Node, on_change: Callable[[bool], None]) -> None:
        self.stands, self._on_change = False, on_change
        self._is_asked, self._followed_until = False, -float("inf")
        node.create_service(SetBool, "~/expect_contact", self._ask)
        node.create_subscription(Empty, "~/followed", self._hear, 1)

    def renew(self) -> None:
        """Notice that the force sensors have fallen silent."""
        stands = self._is_asked or time.monotonic() < self._followed_until
        if stands != self.stands:
            self.stands = stands
            self._on_change(stands)

    def _ask(self, request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        self._is_asked = request.data
        self.renew()
        unasked = "expecting contact while a force sensor is followed" if self.stands else "expecting none"
        return SetBool.Response(success=True, message="expecting contact" if request.data else unasked)

    def _hear(self, _: Empty) -> None:
        self._followed_until = time.monotonic() + SILENCE
        self.renew()
