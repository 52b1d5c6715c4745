"""A small executor for one node. rclpy's own costs about 1 ms of CPU per message, a whole core at 1 kHz."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.subscription import Subscription


def drain(subscription: Subscription) -> Iterator[tuple[Any, Any]]:
    """Yield (message, info) for what is waiting, oldest first, and at most a queue's worth."""
    for _ in range(max(subscription.qos_profile.depth, 1)):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken


class Loop:
    """Runs a node's subscriptions, services, clients and timers, in that order and by order of creation.

    Callbacks are plain functions. A subscription in `batched` has no callback run: the node drains it after
    each `wait`, which it does not end before the monotonic time `quiet_until`. A service may return a
    `concurrent.futures.Future`, and is then answered when that is done.
    """

    def __init__(self, node: Node) -> None:
        self.batched: list[Subscription] = []
        self._node: Any = node  # rclpy types its callbacks for its own executor
        self._sizes: tuple[int, ...] = ()
        self._wait_set: Any = None
        self.quiet_until = 0.0

    def spin_once(self, timeout: float) -> None:
        """Wait up to `timeout` seconds of wall time for something to do, then do all that is ready."""
        self.wait(timeout)
        self.dispatch()

    def wait(self, timeout: float) -> None:
        """Wait up to `timeout` seconds of wall time for something to do."""
        node = self._node
        subscriptions = list(node.subscriptions)
        services, clients, timers = list(node.services), list(node.clients), list(node.timers)
        sizes = (len(subscriptions), 0, len(timers), len(clients), len(services), 0)
        if sizes != self._sizes:
            self._sizes, self._wait_set = sizes, _rclpy.WaitSet(*sizes, node.context.handle)
        quiet = self.quiet_until - time.monotonic()
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in subscriptions:
            if quiet <= 0 or subscription not in self.batched:
                wait_set.add_subscription(subscription.handle)
        for service in services:
            wait_set.add_service(service.handle)
        for client in clients:
            wait_set.add_client(client.handle)
        for timer in timers:
            wait_set.add_timer(timer.handle)
        wait_set.wait(int(1e9 * max(min(timeout, quiet) if quiet > 0 else timeout, 0)))

    def dispatch(self) -> None:
        """Run the callbacks of what the last `wait` found ready."""
        node = self._node
        if ready := self._wait_set.get_ready_entities("subscription"):
            for subscription in [s for s in node.subscriptions if s.handle.pointer in ready]:
                if subscription not in self.batched:
                    for message, _ in drain(subscription):
                        subscription.callback(message)
        if ready := self._wait_set.get_ready_entities("service"):
            for service in [s for s in node.services if s.handle.pointer in ready]:
                _serve(service)
        if ready := self._wait_set.get_ready_entities("client"):
            for client in [c for c in node.clients if c.handle.pointer in ready]:
                _complete(client)
        for timer in list(node.timers):
            if timer.is_ready():
                timer.handle.call_timer()
                timer.callback()


def _serve(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        response = service.callback(request, service.srv_type.Response())
        if isinstance(response, Future):
            response.add_done_callback(lambda done: service.send_response(done.result(), header))
        else:
            service.send_response(response, header)


def _complete(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is not None:
        try:
            future = client.get_pending_request(header.request_id.sequence_number)
        except KeyError:  # the request was cancelled
            return
        future.set_result(response)
