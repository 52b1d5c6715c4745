"""The force sensor and ros2_controllers' own followers, in the real controller manager."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("controller_manager_msgs", reason="ros2_control comes only with a ROS 2 installation")

from contact_support import CYCLE
from geometry_msgs.msg import WrenchStamped
from mujoco_support import SENSORED, Scene, build, taught  # noqa: F401
from ros2_control_support import LIMIT, Following
from ros_support import PATIENCE, ros  # noqa: F401
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from probdyn_ros import Model
from probdyn_ros.cli.main import main
from probdyn_ros.control.realtime import snapshot_text

ROOT = Path(__file__).resolve().parents[2]
SENSOR, GUIDING, PRESSING = "force_sensor", "guiding_controller", "pressing_controller"


def following(ros, build=SENSORED, model=None, *arguments, sections=None, **scene):
    (path := ros.folder / "arm.json").write_text(snapshot_text(model or taught(build)))
    return Following(ros, Scene(build=build, period=CYCLE, **scene), path, *arguments, sections=sections)


def start(manager, follower):
    assert manager.loaded and manager.switch(on=[SENSOR]), manager.output
    manager.run(0.2)
    assert manager.switch(on=[follower]), manager.output


def push(manager, force, seconds):
    """Return how far the tool goes."""
    before, manager.scene.hand = manager.scene.tool, np.array(force, float)
    manager.run(seconds)
    return manager.scene.tool - before


def forces(messages):
    return np.array([[each.wrench.force.x, each.wrench.force.y, each.wrench.force.z] for each in messages])


def press(manager, force):
    message = WrenchStamped()
    message.wrench.force.z = force
    manager.ros.publisher(WrenchStamped, f"/{PRESSING}/wrench_reference").publish(message)


def test_the_broadcaster_publishes_the_wrench_and_a_tare_removes_it(ros):
    parameters = {"type": "force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster"}
    parameters |= {"sensor_name": f"{SENSOR}/tool", "frame_id": "link7"}
    manager = following(ros, sections={"/**/wrench_broadcaster": {"ros__parameters": parameters}})
    start(manager, "wrench_broadcaster")
    topics = "wrench_broadcaster/wrench", f"{SENSOR}/wrench", f"{SENSOR}/wrench/std"
    theirs, ours, stds = (ros.listen(WrenchStamped, f"/{topic}") for topic in topics)
    ros.until(lambda: theirs and ours and stds, "the wrenches")
    push(manager, (10, -15, 5), 1.0)
    for heard in (theirs, ours):
        np.testing.assert_allclose(
            manager.scene.rotation @ forces(heard[-50:]).mean(axis=0), (10, -15, 5), atol=4
        )
    assert (forces(stds[-1:]) < 10).all() and ours[-1].header.frame_id == "link7"
    assert manager.status(SENSOR) == "sensing" and ros.call(Trigger, f"/{SENSOR}/tare").success
    manager.run(0.3)
    assert not forces(theirs[-20:]).any()


def test_admittance_stands_still_yields_to_a_push_and_stays_where_it_is_let_go(ros, build):
    manager = following(ros, build)
    start(manager, GUIDING)
    manager.run(0.1)
    goal = manager.servo.goal
    manager.run(3.0)
    assert np.abs(manager.servo.goal - goal).max() < 1e-9
    gone = push(manager, (0, 20 if build is SENSORED else 60, 0), 1.0) + push(manager, (0, 0, 0), 1.0)
    goal = manager.servo.goal
    manager.run(3.0)
    print(f"\nthe tool has gone {np.round(100 * gone, 1)} cm")
    assert gone[1] > 0.05 and np.abs(gone[[0, 2]]).max() < gone[1] / 2
    assert np.abs(manager.servo.goal - goal).max() < 1e-6 and manager.status(SENSOR) == "followed"


def test_admittance_presses_with_20_newtons_and_stops_when_an_effort_dies(ros):
    manager = following(ros, gap=0.01)
    start(manager, PRESSING)
    press(manager, 20.0)
    manager.run(7.0)
    held = np.array(manager.log[-round(3 / CYCLE) :]) @ manager.scene.rotation[:, 2]
    print(f"\nit presses with {-held.max():.1f} to {-held.min():.1f} N")
    assert np.abs(held + 20).max() < 3

    manager.spoil = lambda effort: effort * [1, np.nan, 1, 1, 1, 1, 1]
    manager.run(0.3)
    goal = manager.servo.goal
    manager.run(1.0)
    assert not manager.active() and "the effort of joint2" in manager.status(SENSOR)
    assert (manager.servo.goal == goal).all() and np.linalg.norm(manager.log[-1]) < 25


def test_without_a_proven_model_admittance_does_not_start(ros):
    manager = following(ros, model=Model.from_urdf(taught().robot))
    assert manager.loaded, manager.output
    manager.switch(on=[SENSOR, PRESSING])
    press(manager, 20.0)
    assert np.linalg.norm(push(manager, (0, 0, 0), 1.0)) < 1e-3
    assert not manager.active() and "not proven" in manager.status(SENSOR)


def test_an_unknown_frame_is_refused_by_name(ros):
    manager = following(ros, SENSORED, None, "frame:=flange")
    assert not manager.loaded and "'frame' is 'flange'" in manager.output


@pytest.mark.parametrize("has_snapshot", [False, True])
def test_the_sensor_itself_refuses_an_unknown_frame_when_it_is_configured(ros, has_snapshot):
    given = {"type": "probdyn_controllers/LearnedForceTorqueSensor", "frame": "flange"}
    given |= {} if has_snapshot else {"snapshot": ""}
    manager = following(ros, sections={f"/**/{SENSOR}": {"ros__parameters": given}})
    assert not manager.loaded and "'frame' is 'flange'" in manager.process.output


def test_the_estimator_does_not_learn_while_the_sensor_is_followed(ros):
    manager = following(ros)
    taught().save(path := ros.folder / "arm.npz")
    (ros.folder / "arm.urdf").write_text(SENSORED.urdf)
    manager.start_estimator(ros.folder)

    def expectation():
        return ros.call(SetBool, "/probdyn/expect_contact", data=False).message

    assert expectation() == "expecting none"
    start(manager, GUIDING)
    ros.until(lambda: "is followed" in expectation(), "the estimator to expect contact")
    assert ros.call(Trigger, "/probdyn/save").success
    before = Model.load(path)
    assert push(manager, (0, 0, -15), 2.0)[2] < -0.1 and push(manager, (0, 15, 15), 2.0)[2] > 0.1
    assert ros.call(Trigger, "/probdyn/save").success
    after = Model.load(path)
    assert after.seconds == before.seconds and after.payload.mass == 0
    push(manager, (0, 0, 0), 0.5)
    assert manager.switch(off=[GUIDING])
    ros.until(lambda: expectation() == "expecting none", "the estimator to learn again")


def test_the_guide_runs_as_it_is_printed(ros, monkeypatch):
    monkeypatch.chdir(ros.folder)
    Path("urdf").symlink_to(ROOT / "urdf")
    taught().save("arm.npz")
    text = (ROOT / "docs" / "hand-guide-and-press.md").read_text(encoding="utf-8").replace("\\\n", "")
    blocks = (
        [shlex.split(line) for line in each.splitlines()]
        for each in re.findall(r"```sh\n(.*?)```", text, re.S)
    )
    [export], (simulation, *starting), guiding, pressing, ending = blocks
    states, wrenches = ros.listen(JointState, "/joint_states"), ros.listen(WrenchStamped, f"/{SENSOR}/wrench")

    def run(*commands):
        for command in commands:
            process = ros.run(command + ["--no-daemon"] * ("echo" in command), LIMIT)
            ros.until(lambda process=process: not process.alive, shlex.join(command), 2 * PATIENCE)
            assert process.wait() == 0 and "has died" not in process.output, process.output

    assert not main(export[1:])
    ros.run(simulation, LIMIT)
    ros.until(lambda: states, "the simulated arm", 2 * PATIENCE)
    run(*starting)
    assert not forces(wrenches).any()
    run(*guiding)
    ros.until(lambda: not forces(wrenches[-200:]).any(), "the hand to let go")
    assert states[-1].position[0] > states[0].position[0] + 0.02
    run(*pressing)
    ros.until(lambda: np.abs(forces(wrenches[-500:])[:, 2] + 20).max() < 3, "a steady force")
    run(*ending, ["ros2", "daemon", "stop"])
    ros.until(lambda: not forces(wrenches[-200:]).any(), "the pressing to end")
