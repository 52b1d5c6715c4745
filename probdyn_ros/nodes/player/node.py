"""The node `probdyn_player`: a recording onto `joint_states`, or a motion as one `JointTrajectory`."""

import os
import time

from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.nodes.common import BaseNode, run
from probdyn_ros.nodes.messages import joint_state
from probdyn_ros.nodes.player.goal import Goal
from probdyn_ros.nodes.trajectories import publish_whole, trajectory_message
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.node import PlayerSettings

SETTLING = 0.5  # s; a subscriber learns of a match a little later than the publisher does
LONGEST_PAUSE = 1.0  # s of stamps; a longer step is a gap or a garbled stamp
STAMP_RANGE = 2**31 * 10**9


class PlayerNode(BaseNode):
    """Plays once and ends."""

    def __init__(self) -> None:
        super().__init__("probdyn_player", PlayerSettings)
        self._settings = settings = self.parameters.read(PlayerSettings)
        if not settings.recording:
            raise ProbdynError("there is nothing to play: set the parameter 'recording' to a file's path")
        self._recording = open_recording(os.path.expanduser(settings.recording), settings.topic or None)
        as_trajectory = settings.output == "trajectory" or settings.action
        self._trajectory = _read_trajectory(self._recording) if as_trajectory else None
        kind, topic = (JointTrajectory, "trajectory") if self._trajectory else (JointState, "joint_states")
        self._publisher = self.create_publisher(kind, topic, QoSProfile(depth=1000))
        self._goal = self._find_action() if self._trajectory else None

    def step(self) -> None:
        """Send the goal, or wait for the subscribers and then play."""
        if self._trajectory and self._goal:
            if self._goal.follow(self._trajectory):
                self.get_logger().info("the arm has followed the trajectory")
            else:
                self.get_logger().info("the goal has succeeded, with no feedback on where the arm went")
            self.running = False
            return
        wanted = self._settings.subscribers
        if self._publisher.get_subscription_count() < wanted:
            self.warn(f"waiting for {wanted} subscriber(s) of {self._publisher.topic_name}")
            self.loop.spin_once(0.05)
            return
        if self._wait_until(time.monotonic() + SETTLING):
            if self._trajectory:
                publish_whole(self, self._publisher, serialize_message(trajectory_message(self._trajectory)))
            else:
                self._play_rows()
        self._publisher.wait_for_all_acked(Duration(seconds=5))
        self._wait_until(time.monotonic() + SETTLING)
        self.running = False

    def _find_action(self) -> Goal | None:
        """Return the setting's action, or else that of the trajectory controller whose topic is used."""
        controller, _, topic = self._publisher.topic_name.rpartition("/")
        wanted = self._settings.action
        if not (wanted or topic == "joint_trajectory"):
            return None
        try:
            goal = Goal(self, wanted or f"{controller}/follow_joint_trajectory")
        except ImportError as error:
            if wanted:
                raise ProbdynError(
                    "the setting 'action' needs the ROS package control_msgs: install it"
                ) from error
            return None
        while wanted and self.running and not goal.has_server():
            self.warn(f"waiting for the action {wanted}")
        return goal if self.running and goal.has_server() else None

    def _play_rows(self) -> None:
        due, previous = time.monotonic(), None
        for sample in self._recording.samples():
            stamp = sample.stamp or sample.arrival or 0
            if previous is not None:
                due += min(max(stamp - previous, 0) / 1e9, LONGEST_PAUSE) / self._settings.speed
            previous = stamp
            if not self._wait_until(due):
                return
            if abs(stamp) < STAMP_RANGE:
                values = sample.position, sample.velocity, sample.effort
                self._publisher.publish(joint_state(stamp, sample.names, *values))
            else:
                self.warn("skipped a row whose time does not fit in a ROS stamp: give the time in seconds")

    def _wait_until(self, moment: float) -> bool:
        while self.running and (left := moment - time.monotonic()) > 0:
            self.loop.spin_once(min(left, 0.1))
        return self.running


def _read_trajectory(recording: Recording) -> Trajectory:
    """Return the rows as they are, timed from the first. An arm will follow them, so nothing is repaired."""
    samples = list(recording.samples())
    if any(sample.names != samples[0].names for sample in samples):
        raise ProbdynError(f"the rows of {recording.path} name different joints: give one arm's motion")
    try:
        return Trajectory(
            samples[0].names,
            [(sample.stamp - samples[0].stamp) / 1e9 for sample in samples],
            [sample.position for sample in samples],
            [sample.velocity for sample in samples],
            [sample.acceleration for sample in samples],
        )
    except ProbdynError as error:
        raise ProbdynError(f"{recording.path}: {error}") from error


def main() -> None:
    """Run the node."""
    run(PlayerNode)
