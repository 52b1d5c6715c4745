"""The estimator node when a disk is full, a publisher or the URDF is late, or it has fallen behind."""

import resource

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Inertia, InertiaStamped
from node_support import JOINTS, URDF, motion, samples, true_torque
from ros_support import ros  # noqa: F401
from running_support import Running
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.batch import fit
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.messages import nanoseconds

FIRST, SECOND = slice(1), slice(1, 2)


@pytest.fixture(scope="module")
def learned():
    return fit([samples(0, 8)], Robot.from_file(URDF))


def test_a_stop_brakes_from_the_newest_state_and_not_the_last_processed(ros):
    node = Running(ros, urdf=URDF, joints=JOINTS, effort_topic="efforts")  # states wait for efforts in vain
    filled = ros.listen(JointTrajectory, "probdyn/trajectory_with_effort")
    requests = ros.publisher(JointTrajectory, "probdyn/trajectory")
    node.play(samples(0, 3))
    node.status()
    requests.publish(JointTrajectory())
    first = ros.until(lambda: filled, "a trajectory that brakes")[0].points[0]
    position, velocity, _ = motion([2.99])
    np.testing.assert_allclose(first.positions, position[0], atol=1e-9)
    np.testing.assert_allclose(first.velocities, velocity[0], atol=0.01)


def test_a_stop_overtakes_a_backlog(ros):
    node = Running(ros, urdf=URDF, joints=JOINTS)
    filled = ros.listen(JointTrajectory, "probdyn/trajectory_with_effort")
    requests = ros.publisher(JointTrajectory, "probdyn/trajectory")
    node.status()
    stream = samples(0, 76, rate=25)
    node.send(stream)
    ros.until(lambda: node.means and nanoseconds(node.means[-1].header.stamp) > stream[300].stamp, "work")
    requests.publish(JointTrajectory())
    first = ros.until(lambda: filled, "a trajectory that brakes")[0].points[0]
    np.testing.assert_allclose(first.positions, stream[-1].position, atol=1e-9)


def test_a_reset_on_a_full_disk_fails_and_keeps_the_model(ros, learned, tmp_path):
    learned.save(file := tmp_path / "arm.npz")
    node = Running(ros, urdf=URDF, model=file)
    seconds = node.play(samples(8, 12))["learned (s)"]
    limits = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (file.stat().st_size // 2, limits[1]))
    for service in ("reset", "roll_back", "save"):
        answer = ros.call(Trigger, f"probdyn/{service}")
        assert not answer.success and "free space" in answer.message
    assert node.status()["learned (s)"] == seconds

    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, limits)
    assert ros.call(Trigger, "probdyn/reset").success and ros.call(Trigger, "probdyn/save").success
    assert Model.load(file).seconds == 0
    assert ros.call(Trigger, "probdyn/roll_back").success
    assert f"{Model.load(file).seconds:.1f}" == seconds


@pytest.mark.parametrize("effort_scale", [1.0, [1.0, 1.0]], ids=["one scale", "a scale for each"])
def test_a_joint_whose_publisher_starts_late_is_learned(ros, effort_scale):
    node = Running(ros, urdf=URDF, effort_scale=effort_scale)
    node.play(samples(0, 1.5), FIRST)
    values = node.play(samples(1.5, 12), FIRST, SECOND)
    assert "holds at zero" not in values["message"]
    last = node.means[-50:]
    assert last[0].name == JOINTS
    times = [nanoseconds(message.header.stamp) / 1e9 - 1000 for message in last]
    truth = true_torque(*motion(times), heavier=1.3)
    np.testing.assert_allclose([message.effort for message in last], truth, atol=0.2)


def test_a_declared_load_outlasts_a_late_joint_and_an_absurd_one_is_refused(ros):
    node = Running(ros, urdf=URDF)
    declarations = ros.publisher(InertiaStamped, "probdyn/set_payload")
    node.play(samples(0, 1.5, heavier=1.0, load=1.0), FIRST)
    for mass in (1.0, 1e60):
        declarations.publish(InertiaStamped(inertia=Inertia(m=mass)))
    ros.until(lambda: "carry a payload of 1e+60 kg" in node.process.output, "a refusal")
    node.play(samples(1.5, 2.5, heavier=1.0, load=1.0), FIRST, SECOND)
    values = node.play(samples(2.5, 2.7, heavier=1.0, load=1.0), FIRST, SECOND)
    assert "error: joint2" in values and float(values["payload (kg)"]) == pytest.approx(1.0, abs=0.1)


def test_a_saved_model_is_given_up_for_a_late_joint_only_by_a_reset(ros, tmp_path):
    fit([samples(0, 8)], Robot.from_file(URDF, JOINTS[:1])).save(file := tmp_path / "arm.npz")
    node = Running(ros, urdf=URDF, model=file)
    values = node.play(samples(8, 10))
    assert values["level"] == DiagnosticStatus.WARN and "also have joint2" in values["message"]
    assert float(values["learned (s)"]) > 7
    assert ros.call(Trigger, "probdyn/reset").success
    assert "error: joint2" in node.play(samples(10, 11)) and node.means[-1].name == JOINTS
    assert Model.load(min((tmp_path / "arm.history").iterdir())).robot.joints == ("joint1",)


@pytest.mark.parametrize("is_same_arm", [True, False])
def test_the_files_urdf_serves_until_one_is_published(ros, learned, tmp_path, is_same_arm):
    learned.save(file := tmp_path / "arm.npz")
    before, node = file.read_bytes(), Running(ros, model=file)
    assert float(node.play(samples(8, 12))["learned (s)"]) > learned.seconds
    description = ros.publisher(String, "robot_description", LATCHED)
    text = URDF.read_text()
    description.publish(String(data=text if is_same_arm else text.replace('<mass value="', '<mass value="1')))
    if is_same_arm:
        ros.until(lambda: not description.get_subscription_count(), "the check of the URDF")
        assert ros.call(Trigger, "probdyn/save").success and file.read_bytes() != before
    else:
        assert node.process.wait() == 1 and "does not fit this arm" in node.process.output
        assert file.read_bytes() == before
