"""A trajectory as a `FollowJointTrajectory` goal, which cannot be lost and has a result."""

from typing import Any

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.nodes.common import BaseNode
from probdyn_ros.nodes.player.progress import first_missed
from probdyn_ros.nodes.trajectories import trajectory_message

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

    def follow(self, trajectory: Trajectory) -> bool:
        """Return once the goal has run, or raise why the arm did not follow. Stopping the node cancels it.

        The result says whether the arm was seen to follow, which takes the server's feedback.
        """
        passed: list[list[float]] = []

        def note(message: Any) -> None:
            actual = dict(zip(message.feedback.joint_names, message.feedback.actual.positions, strict=False))
            position = [actual.get(joint, np.nan) for joint in trajectory.joints]
            if np.isfinite(position).all():
                passed.append(position)

        goal = self._kind.Goal(trajectory=trajectory_message(trajectory))
        handle = self._wait(self._client.send_goal_async(goal, feedback_callback=note))
        if not handle.accepted:
            raise ProbdynError(f"{self._name} rejected the trajectory: its log says why")
        answer = self._wait(handle.get_result_async(), handle)
        if answer.status != GoalStatus.STATUS_SUCCEEDED or answer.result.error_code:
            reason = answer.result.error_string or "it was cancelled"
            raise ProbdynError(f"the trajectory did not run to its end: {reason}")
        if passed and (missed := first_missed(trajectory, np.array(passed))) is not None:
            raise ProbdynError(
                f"the trajectory did not run to its end: {self._name} reports success, but the arm stopped "
                f"or left it near {missed:.1f} s of {trajectory.time[-1]:.1f}; see the controllers' status"
            )
        return bool(passed)

    def _wait(self, future: Future, handle: Any = None) -> Any:
        while not future.done():
            rclpy.spin_until_future_complete(self._node, future, timeout_sec=0.1)
            if handle and not self._node.running:
                handle.cancel_goal_async()
                handle = None
            if not (future.done() or self.has_server()):
                raise ProbdynError(f"{self._name} has gone before the trajectory's end")
        return future.result()
