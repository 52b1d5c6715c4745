"""The real controller and estimator around the simulator, each in its own process and all in lock-step."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="rclpy is not installed; `make setup` installs it")

from fault_support import new_arm
from geometry_msgs.msg import Vector3
from ros_support import ros  # noqa: F401
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros import fit, random_motion, track
from probdyn_ros.base.resources import resource
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.messages import joint_state, nanoseconds
from probdyn_ros.nodes.trajectories import trajectory_message

URDF = resource("urdf", "seven_joint.urdf")
ROBOT = Robot.from_file(URDF)
POSE = np.array([0.0, 0.7, 0.0, -0.9, 0.0, 0.6, 0.0])
SWING = np.array([0.5, -0.4, 0.4, -0.4, 0.4, 0.4, 0.4])
RATE = 250.0
COMMANDS = "forward_command_controller/commands"


def swing(start=POSE, by=SWING):
    return trajectory_message(Trajectory(ROBOT.joints, [0, 1.5], [start, start + by], *np.zeros((2, 2, 7))))


def enable(ros):
    """Ask until it is ready, through one client: DDS can lose the answer to a client that is brand new."""
    client, asked = ros.node.create_client(SetBool, "probdyn_controller/enable"), []
    timer = ros.node.create_timer(0.2, lambda: asked.append(client.call_async(SetBool.Request(data=True))))
    ros.until(lambda: any(future.done() and future.result().success for future in asked), "enabling")
    ros.node.destroy_timer(timer)


class Rig:
    """The joint states pass through the test, which can spoil or stop them."""

    def __init__(self, ros, estimator=True, **estimating):
        self.ros, self.spoil, self.states, self.at = ros, lambda message: message, [], None
        arm = {"urdf": URDF, "rate": RATE, "start_position": POSE.tolist(), "inertia_error": 0.05}
        simulator = ros.start("simulator", arm, "-r", "joint_states:=true_states")
        mode = "learned" if estimator else "urdf"
        self.controller = ros.start("controller", {"urdf": URDF, "lock_step": True, "feedforward": mode})
        self.estimator = estimator and ros.start("estimator", {"urdf": URDF, **estimating})
        self.commands = ros.listen(Float64MultiArray, COMMANDS)
        self.statuses = ros.listen(String, "probdyn_controller/status", LATCHED)
        self.relay = ros.publisher(JointState, "joint_states", subscribers=1 + bool(estimator))
        self.references = ros.publisher(JointTrajectory, "probdyn_controller/reference")
        ros.node.create_subscription(JointState, "true_states", self.pass_on, 1000)
        ros.until(
            lambda: len(self.states) > 50 and ros.node.count_subscribers(COMMANDS) == 2, "the simulator"
        )
        if estimator:
            described = ros.listen(String, "probdyn/robot_description", LATCHED)
            ros.until(lambda: described, "the estimator")
        assert not self.commands
        enable(ros)
        ros.until(lambda: "following the commands" in simulator.output, "the simulator to hear them")
        self.run(0.3)  # by then the states that it sent meanwhile have been answered

    def pass_on(self, message):
        self.states.append((message.position, message.velocity))
        if self.at and self.at[0] == len(self.states):
            self.at[1]()
        if (message := self.spoil(message)) is not None:
            self.relay.publish(message)

    @property
    def position(self):
        return np.array(self.states[-1][0])

    def run(self, seconds):
        count = len(self.states) + seconds * RATE
        self.ros.until(lambda: len(self.states) >= count, f"{seconds} s of simulation")

    def wait_for(self, text):
        self.ros.until(lambda: self.statuses and text in self.statuses[-1].data, f"the status {text!r}")

    def in_mid_motion(self, event):
        """Start a swing, and run the event while the simulation waits for a state to be passed on."""
        self.references.publish(swing())
        self.ros.until(lambda: self.position[0] > 0.1, "the motion")
        self.at = len(self.states) + 5, event
        self.ros.until(lambda: len(self.states) >= self.at[0], "the event")
        assert self.states[self.at[0] - 1][1][0] > 0.3

    def check(self, within):
        """The commands kept their limits, and the arm has come to rest near where it was, without a jump."""
        self.run(0.8)
        commands = np.array([message.data for message in self.commands])
        assert (np.abs(commands) <= ROBOT.effort_limit).all()
        assert (np.abs(np.diff(commands, axis=0)) <= ROBOT.effort_limit / 0.05 / RATE + 1e-9).all()
        position, velocity = np.array(self.states[self.at[0] :]).transpose(1, 0, 2)
        assert np.abs(position - position[0]).max() < within
        assert np.abs(velocity).max() < 0.9 and np.abs(velocity[-1]).max() < 0.02


def test_when_the_estimator_is_killed_it_holds_and_latches_until_cleared(ros):
    rig = Rig(ros)
    rig.in_mid_motion(lambda: rig.estimator.stop(signal.SIGKILL))
    rig.wait_for("fault: the feedforward is stale")
    rig.check(within=0.3)
    back = swing(rig.position, -SWING / 2)
    rig.references.publish(back)
    rig.wait_for("refused: clear the fault")

    assert ros.set_parameter("probdyn_controller", "feedforward", "urdf").successful
    assert ros.call(Trigger, "probdyn_controller/clear_fault").success
    rig.references.publish(back)
    rig.wait_for("following")


def test_when_the_controller_is_killed_the_simulators_timeout_holds_the_arm(ros):
    rig = Rig(ros, estimator=False)
    rig.in_mid_motion(lambda: rig.controller.stop(signal.SIGKILL))
    rig.check(within=0.05)


def test_when_the_joint_states_stop_the_last_command_is_gravity_support(ros):
    rig = Rig(ros, estimator=False)
    rig.in_mid_motion(lambda: setattr(rig, "spoil", lambda message: None))
    rig.wait_for("fault: the joint states are stale")
    rig.check(within=0.1)
    last_pose = rig.states[rig.at[0] - 2][0]
    np.testing.assert_allclose(rig.commands[-1].data, ROBOT.gravity_torque(last_pose), atol=1e-6)


def test_the_estimators_force_trips_the_reflex_at_a_threshold_that_was_set_while_running(ros, tmp_path):
    arm = new_arm(inertia_error=0.05)
    fit([track(arm, random_motion(ROBOT, 20, center=POSE)).samples()], ROBOT).save(tmp_path / "arm.npz")
    rig = Rig(ros, model=tmp_path / "arm.npz")
    hand = ros.publisher(Vector3, "probdyn_simulator/tool_force")

    def set_force(value):
        return ros.set_parameter("probdyn_controller", "reflex_force", value)

    rig.run(1.0)
    hand.publish(Vector3(y=25.0))
    rig.run(1.0)
    assert "reflex_force" in set_force(-1.0).reason and "fault" not in rig.statuses[-1].data
    assert set_force(15.0).successful
    rig.wait_for("fault: reflex")
    hand.publish(Vector3())
    rig.run(1.5)
    assert 0.01 < rig.position[0] < 0.2 and np.abs(rig.states[-1][1]).max() < 0.02  # it has given way


def test_nan_and_a_step_in_mid_motion_do_not_disturb_it(ros):
    rig = Rig(ros)
    answers = ros.publisher(JointState, "probdyn/feedforward")
    nan = [float("nan")] * 7

    def spoil(message):
        stamp = nanoseconds(message.header.stamp)
        answers.publish(joint_state(stamp + 20_000_000, ROBOT.joints, nan, nan, nan))
        return message if len(rig.states) % 5 else joint_state(stamp, ROBOT.joints, nan, nan, nan)

    def disturb():
        rig.spoil = spoil
        step = trajectory_message(Trajectory(ROBOT.joints, [0], [rig.position - 0.5]))
        rig.references.publish(step)

    rig.in_mid_motion(disturb)
    rig.wait_for("refused: the reference's distance from the arm")
    broken = swing(rig.position)
    broken.points[1].positions = nan
    rig.references.publish(broken)
    rig.wait_for("holding; refused: point 1 of the trajectory has the position nan")
    rig.spoil = lambda message: message
    rig.check(within=0.5)
    np.testing.assert_allclose(rig.position, POSE + SWING, atol=0.08)  # friction over the wrist's stiffness


def test_on_wall_time_it_orders_commands_by_its_setting_and_shuts_down_on_gravity_support(ros):
    order = ROBOT.joints[::-1]
    values = {"urdf": URDF, "joints": list(order), "feedforward": "urdf", "state_timeout": 5.0}
    values["driver_holds"] = True
    controller = ros.start("controller", values)
    commands = ros.listen(Float64MultiArray, COMMANDS)
    statuses = ros.listen(String, "probdyn_controller/status", LATCHED)
    states = ros.publisher(JointState, "joint_states")
    references = ros.publisher(JointTrajectory, "probdyn_controller/reference")
    assert "too few joint states" in ros.call(SetBool, "probdyn_controller/enable", data=True).message
    position, stamps = POSE.copy(), iter(range(10**9, 10**15, 4_000_000))

    def report():
        """Two publishers' worth, with a stranger among the joints and no velocity."""
        stamp = next(stamps)
        states.publish(joint_state(stamp, ["finger", *ROBOT.joints[4:]], [np.nan, *position[4:]]))
        states.publish(joint_state(stamp, ROBOT.joints[:4], position[:4]))

    ros.node.create_timer(0.01, report)
    enable(ros)
    ros.until(lambda: commands, "a command")
    np.testing.assert_allclose(commands[0].data, ROBOT.gravity_torque(POSE)[::-1], atol=1e-9)

    long = Trajectory(ROBOT.joints, [0, 30], [POSE, POSE + SWING]).densified(0.1)
    references.publish(trajectory_message(long))
    ros.until(lambda: statuses[-1].data == "following", "the long trajectory")
    ros.until(lambda: abs(commands[-1].data[-1]) > 1, "feedback")
    assert controller.stop(signal.SIGTERM) == 0
    support = ROBOT.gravity_torque(POSE)[::-1]
    ros.until(lambda: np.allclose(commands[-1].data, support), "gravity support")


def test_it_does_not_guess_the_order_of_the_commands(ros):
    controller = ros.start("controller", {"urdf": URDF})
    assert controller.wait() == 1
    assert "set 'joints'" in controller.output and "Traceback" not in controller.output


def test_outside_a_simulation_it_is_not_enabled_until_something_would_hold_the_arm(ros):
    ros.start("controller", {"urdf": URDF, "joints": list(ROBOT.joints), "feedforward": "urdf"})
    answer = ros.call(SetBool, "probdyn_controller/enable", data=True)
    assert not answer.success and "driver_holds" in answer.message
