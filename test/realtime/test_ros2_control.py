"""The plugin behind joint_trajectory_controller, in the real controller manager. `-s` prints figures."""

import signal
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("controller_manager_msgs", reason="ros2_control comes only with a ROS 2 installation")

from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from fault_support import START, TRAVEL, moveit_goal, new_arm, tool_position
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from ros2_control_support import CHAIN, LIMIT, Chain
from ros_support import PATIENCE, ros  # noqa: F401
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros import fit, random_motion, track, write_motion
from probdyn_ros.cli.main import main
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.trajectories import trajectory_message

PERFECT_ENCODERS = {"inertia_error": 0.3, "seed": 2, "position_noise": 0.0, "velocity_noise": 0.0}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, arm = tmp_path_factory.mktemp("learned"), new_arm(**PERFECT_ENCODERS)
    fit([track(arm, random_motion(arm.robot, 40, center=START)).samples()], arm.robot).save(
        folder / "arm.npz"
    )
    assert not main(
        ["export", str(folder / "arm.npz"), "--format", "snapshot", "--out", str(folder / "arm.json")]
    )
    (folder / "arm.urdf").write_text(arm.robot.urdf)
    return folder


def play(manager, seconds, seed=5):
    """Start the player, by the topic's name, on a motion from where the arm is."""
    motion = random_motion(manager.arm.robot, seconds, seed=seed, size=0.6, center=manager.arm.position)
    write_motion(path := manager.ros.folder / f"motion_{seed}.csv", motion)
    arguments = [
        "-p",
        f"recording:={path}",
        "-p",
        "output:=trajectory",
        "-r",
        f"trajectory:=/{CHAIN[1]}/joint_trajectory",
    ]
    return manager.ros.run(
        [sys.executable, "-m", "probdyn_ros.nodes.player", "--ros-args", *arguments], LIMIT
    )


def tracking(manager, seconds, seed=5, at_start=lambda: None):
    """Return the RMS error in rad while the player's goal runs, as joint_trajectory_controller reports it."""
    states = manager.ros.listen(JointTrajectoryControllerState, f"/{CHAIN[1]}/controller_state")
    player = play(manager, seconds, seed)
    manager.ros.until(lambda: states and any(states[-1].reference.velocities), "the goal's start")
    at_start()
    manager.ros.until(lambda: not player.alive, "the goal's result", LIMIT)
    assert player.wait() == 0 and "has followed" in player.output, player.output
    errors = [state.error.positions for state in states if any(state.reference.velocities)]
    return float(np.sqrt(np.mean(np.square(errors))))


def test_from_a_file_it_tracks_is_cancelled_and_floats(ros, folder):
    arm = new_arm(**PERFECT_ENCODERS, rate=1000.0)
    manager = Chain(ros, arm, snapshot=str(folder / "arm.json"))
    assert manager.switch(on=CHAIN)
    error = tracking(manager, 6)

    player = play(manager, 30, seed=6)
    ros.until(lambda: np.abs(arm.velocity).max() > 0.3, "motion", LIMIT)
    player.popen.send_signal(signal.SIGINT)
    ros.until(lambda: not player.alive, "the cancel", LIMIT)
    assert player.wait() == 1 and "did not run to its end" in player.output
    manager.run(1.0)
    assert manager.status() == "following" and np.abs(arm.velocity).max() < 1e-3

    ros.node.create_publisher(String, "/probdyn/snapshot", LATCHED).publish(String(data="{}"))
    ros.until(lambda: "following; refused: the snapshot is damaged" in manager.status(), "a refusal")

    assert manager.switch(on=["floating_controller"], off=CHAIN)
    before = arm.position
    manager.run(1.0)
    drift = np.abs(arm.position - before).max()
    arm.tool_force = np.array([0.0, 6.0, 0.0])
    manager.run(0.5)
    arm.tool_force = None
    manager.run(1.0)
    assert manager.status("floating_controller").startswith("floating") and not arm.holding
    assert np.abs(arm.position - before).max() > 0.02 and np.abs(arm.velocity).max() < 1e-3
    print(f"\ntracking {1e3 * error:.3f}, floating {1e3 * drift:.3f} mrad")
    assert error < 3e-4 and drift < 1e-3  # no worse than the Python controller tracks


def send(manager, goal, front=CHAIN[1]):
    """Return the goal's handle."""
    client = ActionClient(manager.ros.node, FollowJointTrajectory, f"/{front}/follow_joint_trajectory")
    manager.ros.until(client.server_is_ready, "the action")
    manager.ros.spin(0.3)
    return done(
        manager, client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory_message(goal)))
    )


def done(manager, future):
    """The test's own loop runs no actions, so rclpy's executor helps out."""
    executor = SingleThreadedExecutor(context=manager.ros.context)
    executor.add_node(manager.ros.node)
    manager.ros.until(lambda: executor.spin_once(0) or future.done(), "the action's answer", PATIENCE)
    executor.remove_node(manager.ros.node)
    return future.result()


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_a_moveit_goal_at_full_speed_ends_at_its_last_point(ros, folder, scale):
    arm, front = new_arm(**PERFECT_ENCODERS), "fr3_arm_controller"
    manager = Chain(ros, arm, front, scale, snapshot=str(folder / "arm.json"))
    assert manager.switch(on=[CHAIN[0], front])
    states = ros.listen(JointTrajectoryControllerState, f"/{front}/controller_state")
    handle, begun = send(manager, goal := moveit_goal(TRAVEL, 2.5, 5.0), front), arm.time
    assert not done(manager, handle.get_result_async()).result.error_code
    assert arm.time - begun > 0.8 * goal.time[-1] / scale
    manager.run(0.5)
    worst, left = (
        np.abs([state.error.positions for state in states]).max(),
        np.abs(arm.position - START - TRAVEL),
    )
    print(f"\nat scale {scale}: worst {1e3 * worst:.2f}, at rest {1e3 * left.max():.2f} mrad")
    assert manager.status() == "following" and worst < 0.01 and left.max() < 2e-3


def test_after_a_cancel_it_brakes_and_does_not_come_back(ros, folder):
    arm = new_arm(**PERFECT_ENCODERS)
    manager = Chain(ros, arm, snapshot=str(folder / "arm.json"))
    assert manager.switch(on=CHAIN)
    handle = send(manager, moveit_goal(TRAVEL, 0.5, 2.0))
    ros.until(lambda: arm.velocity[0] > 0.45, "motion", LIMIT)
    first = len(manager.log)
    done(manager, handle.cancel_goal_async())
    manager.run(1.5)
    path = np.array(manager.log[first:])[:, 1:] * np.sign(TRAVEL)
    back = (np.maximum.accumulate(path) - path).max()
    print(f"\nafter a cancel it comes back by {1e3 * back:.2f} mrad")
    assert back < 2e-3 and arm.position[0] < START[0] + TRAVEL[0] / 2 and manager.status() == "following"


@pytest.mark.parametrize("floating", [False, True])
def test_when_the_states_are_lost_the_fallback_holds_the_arm(ros, folder, floating):
    arm = new_arm(**PERFECT_ENCODERS)
    manager = Chain(ros, arm, snapshot=str(folder / "arm.json"))
    assert manager.switch(on=["hold_controller"])  # which leaves a position command to go stale
    assert manager.switch(on=["floating_controller"] if floating else CHAIN, off=["hold_controller"])
    if floating:
        arm.tool_force = np.array([15.0, 0.0, 0.0])
    else:
        send(manager, moveit_goal(TRAVEL, 1.0, 3.0))
    ros.until(lambda: np.abs(arm.position - START).max() > 0.45, "motion", LIMIT)
    before, arm.tool_force, manager.blind = tool_position(arm), None, True
    speed = np.linalg.norm(arm.truth.frame_jacobian(arm.position, arm._tool_index)[:3] @ arm.velocity)
    manager.run(0.06)
    manager.blind = False
    manager.run(1.5)
    moved = np.linalg.norm(tool_position(arm) - before)
    print(f"\nthe tool goes on for {100 * moved:.1f} cm from {speed:.2f} m/s")
    assert "not finite" in manager.status("floating_controller" if floating else CHAIN[0])
    assert moved < 0.2 * speed and arm.holding and np.abs(arm.velocity).max() < 1e-3


@pytest.mark.parametrize("driver_holds", [False, True])
def test_without_a_fallback_it_is_only_configured_if_the_driver_holds(ros, folder, driver_holds):
    given = {"snapshot": str(folder / "arm.json"), "fallback_controllers": None, "driver_holds": driver_holds}
    manager = Chain(ros, new_arm(), loads=driver_holds, **given)
    assert manager.switch(on=CHAIN) == driver_holds
    assert ("nothing would hold the arm" in manager.process.output) != driver_holds


def test_the_reflex_acts_at_a_force_that_was_set_while_running(ros, folder):
    arm = new_arm(**PERFECT_ENCODERS)
    manager = Chain(ros, arm, snapshot=str(folder / "arm.json"))
    assert manager.switch(on=CHAIN)

    def change(name, value):
        return ros.set_parameter(f"/{CHAIN[0]}", name, value)

    for name, bad in (("reflex_force", -1.0), ("reflex_torque", [1.0, 2.0]), ("reflex_reaction", "flee")):
        assert name in change(name, bad).reason
    assert change("reflex_force", 120.0).successful
    arm.tool_force = np.array([0.0, 70.0, 0.0])
    manager.run(0.5)
    assert manager.status() == "following" and change("reflex_force", 0.0).successful
    ros.until(lambda: "fault: reflex" in manager.status(), "the reflex")
    arm.tool_force = None
    manager.run(1.0)
    assert manager.active() == set(CHAIN) and np.abs(arm.velocity).max() < 0.01
    assert manager.switch(off=CHAIN[1:]) and ros.call(Trigger, f"/{CHAIN[0]}/clear_fault").success
    manager.run(0.1)
    assert manager.switch(on=CHAIN[1:])
    assert tracking(manager, 4) < 2e-3 and manager.status() == "following"


@pytest.mark.parametrize("bad", [{"reflex_force": -1.0}, {"reflex_torque": [1.0, 2.0]}])
def test_a_bad_threshold_is_refused_by_name_before_it_can_run(ros, folder, bad):
    manager = Chain(ros, new_arm(), loads=False, snapshot=str(folder / "arm.json"), **bad)
    assert f"'{next(iter(bad))}'" in manager.process.output and not manager.switch(on=CHAIN)


def test_from_the_topic_it_follows_a_load_and_outlives_the_estimator(ros, folder):
    arm = new_arm(**PERFECT_ENCODERS)
    manager = Chain(ros, arm)
    assert manager.status() == "waiting for a snapshot" and not manager.switch(on=CHAIN)
    estimator = manager.start_estimator(folder)
    ros.until(lambda: manager.status() == "inactive", "a snapshot")
    assert manager.switch(on=CHAIN)
    announcer = ros.node.create_client(Trigger, "/probdyn/payload_changed")
    ros.until(announcer.service_is_ready, "the estimator's services")

    def grip():
        """At the goal's start, since the arm rests for as long as this machine takes to start the player."""
        announcer.call_async(Trigger.Request())
        arm.set_load(2.0)

    weighing, weighed = tracking(manager, 4, seed=1, at_start=grip), tracking(manager, 4, seed=2)
    estimator.stop(signal.SIGKILL)
    alone = tracking(manager, 4, seed=2)
    print(f"\nwhile weighing {1e3 * weighing:.3f}, then {1e3 * weighed:.3f}, alone {1e3 * alone:.3f} mrad")
    assert weighed < 5e-4 and alone < 1.3 * weighed and manager.status() == "following"


def test_an_empty_trajectory_through_the_estimator_stops_the_arm(ros, folder):
    arm = new_arm(**PERFECT_ENCODERS)
    manager = Chain(ros, arm, snapshot=str(folder / "arm.json"))
    stops = ros.listen(JointTrajectory, "/probdyn/trajectory_with_effort")
    manager.start_estimator(folder)
    requests = ros.publisher(JointTrajectory, "/probdyn/trajectory")
    onward = ros.publisher(JointTrajectory, f"/{CHAIN[1]}/joint_trajectory")
    assert manager.switch(on=CHAIN)
    play(manager, 30)
    ros.until(lambda: np.abs(arm.velocity).max() > 0.3, "motion", LIMIT)
    requests.publish(JointTrajectory())
    for point in ros.until(lambda: stops, "a trajectory that brakes")[0].points:
        point.effort = []  # this joint_trajectory_controller commands none
    onward.publish(stops[0])
    manager.run(1.0)
    assert np.abs(arm.velocity).max() < 0.01 and manager.status() == "following"
