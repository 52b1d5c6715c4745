"""Every output of the estimator node that can reach a motor, while its model is not proven and once it is."""

import json
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from node_support import JOINTS, URDF, samples, true_torque
from ros_support import ros  # noqa: F401
from running_support import Running
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros import Robot, Trajectory, fit
from probdyn_ros.control.status import Status
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.trajectories import trajectory_message

POSE, REST = np.array([0.3, 0.4]), np.zeros(2)


class Outputs:
    def __init__(self, ros):
        self.ros = ros
        self.snapshots, self.urdfs = (
            ros.listen(String, f"probdyn/{name}", LATCHED) for name in ("snapshot", "robot_description")
        )
        self.answers = ros.listen(JointState, "probdyn/feedforward")
        self.filled = ros.listen(JointTrajectory, "probdyn/trajectory_with_effort")
        self.requests = [
            ros.publisher(JointTrajectory, f"probdyn/{name}") for name in ("reference", "trajectory")
        ]

    def assert_serve(self, standing, heavier):
        ros, nominal = self.ros, Robot.from_file(URDF)
        ros.until(lambda: self.urdfs and Status.in_urdf(self.urdfs[-1].data, nominal).standing == standing)
        ros.until(lambda: self.snapshots and self._snapshot()["status"]["standing"] == standing)
        self.answers.clear(), self.filled.clear()
        for request in self.requests:
            request.publish(trajectory_message(Trajectory(JOINTS, [0.0], [POSE], [REST], [REST])))
        ros.until(lambda: self.answers and self.filled, "the answers")
        assert self.answers[0].header.frame_id == standing.name.lower()
        learned = np.concatenate([body["learned"] for body in self._snapshot()["bodies"]])
        torques = [self.answers[0].effort, self.filled[0].points[-1].effort]
        torques += [
            Robot(self.urdfs[-1].data).gravity_torque(POSE),
            nominal.regressor(POSE, REST, REST) @ learned,
        ]
        for torque in torques:
            np.testing.assert_allclose(torque, true_torque(POSE, REST, REST, heavier)[0], rtol=0.06)

    def _snapshot(self):
        return json.loads(self.snapshots[-1].data)["model"]


def turned(stream):
    return [sample._replace(effort=-sample.effort) for sample in stream]


def test_the_urdf_serves_then_the_proven_model_and_after_a_reset_the_urdf(ros):
    node, outputs = Running(ros, urdf=URDF), Outputs(ros)
    values = node.play(samples(0, 3))
    assert values["proven"].startswith("no: ") and values["serving"] == "the URDF"
    outputs.assert_serve(Standing.UNPROVEN, 1.0)
    assert node.play(samples(3, 12))["proven"] == "yes"
    outputs.assert_serve(Standing.YOUNG, 1.3)
    assert ros.call(Trigger, "probdyn/reset").success
    outputs.assert_serve(Standing.UNPROVEN, 1.0)


def test_under_a_wrong_sign_the_urdf_serves(ros):
    node, outputs = Running(ros, urdf=URDF), Outputs(ros)
    assert "wrong sign" in node.play(turned(samples(0, 12)))["proven"]
    outputs.assert_serve(Standing.UNPROVEN, 1.0)


def test_a_hint_in_the_file_is_told_after_a_restart(ros, tmp_path):
    model = fit([turned(samples(0, 10))], Robot.from_file(URDF))
    replace(model, settings=replace(model.settings, effort_scale=(-1.0,))).save(tmp_path / "arm.npz")
    node, outputs = Running(ros, urdf=URDF, model=tmp_path / "arm.npz"), Outputs(ros)
    values = node.status()
    assert values["level"] == DiagnosticStatus.WARN and "controllers get the URDF" in values["message"]
    assert "wrong sign" in values["message"] and "reset the estimator" in values["message"]
    outputs.assert_serve(Standing.UNPROVEN, 1.0)
