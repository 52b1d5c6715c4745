"""A trajectory as a `FollowJointTrajectory` goal, which cannot be lost and has a result."""

from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.nodes.common import BaseNode

PATIENCE = 5.0  # s for which a server may stay out of sight


class Goal:
    """A client of the action `name`. Making one raises `ImportError` without `control_msgs`."""

    def __init__(self, node: BaseNode, name: str) -> None:
        from control_msgs.action import FollowJointTrajectory

        self._node, self._name, self._kind = node, name, FollowJointTrajectory
        self._client: Any = ActionClient(node, FollowJointTrajectory, name)

    def has_server(self) -> bool:
        """Wait a while for the server, and return whether it is there."""
        return self._client.wait_for_server(PATIENCE)

    def follow(self, trajectory: JointTrajectory) -> None:
        """Return once the arm has followed the trajectory, or raise why not. Stopping the node cancels it."""
        handle = self._wait(self._client.send_goal_async(self._kind.Goal(trajectory=trajectory)))
        if not handle.accepted:
            raise ProbdynError(f"{self._name} rejected the trajectory: its log says why")
        answer = self._wait(handle.get_result_async(), handle)
        if answer.status != GoalStatus.STATUS_SUCCEEDED or answer.result.error_code:
            reason = answer.result.error_string or "it was cancelled"
            raise ProbdynError(f"the trajectory did not run to its end: {reason}")

    def _wait(self, future: Future, handle: Any = None) -> Any:
        while not future.done():
            rclpy.spin_until_future_complete(self._node, future, timeout_sec=0.1)
            if handle and not self._node.running:
                handle.cancel_goal_async()
                handle = None
            if not (future.done() or self.has_server()):
                raise ProbdynError(f"{self._name} has gone before the trajectory's end")
        return future.result()
