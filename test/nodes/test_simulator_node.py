import numpy as np
import pytest

pytest.importorskip("rclpy")

from ros_support import ros  # noqa: F401
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from std_srvs.srv import SetBool

from probdyn_ros.nodes.messages import nanoseconds

START = [0.3, -0.4]  # in the order of the setting `joints`, which is not the tree's


def command(torque, stamp=None):
    message = Float64MultiArray(data=torque)
    if stamp is not None:
        message.layout.dim = [MultiArrayDimension(label=str(stamp))]
    return message


@pytest.mark.parametrize("simulator", ["simulator", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_it_holds_then_steps_once_per_answer_then_holds_again(ros, urdfs, simulator):
    if simulator == "gazebo":
        pytest.importorskip("gz.sim8", reason="Gazebo is not installed; `make setup-gazebo` installs it")
    parameters = {
        "urdf": urdfs / "two_link.urdf",
        "joints": ["joint2", "joint1"],
        "start_position": START,
        "load_mass": 1.0,
        "effort_noise": 0.0,
        "lock_step_timeout": 2.5,
        "rate": 250,
    }
    process = ros.start(simulator, parameters)
    states, clocks = ros.listen(JointState, "joint_states"), ros.listen(Clock, "clock")
    commands = ros.publisher(Float64MultiArray, "forward_command_controller/commands")

    def stamp():
        return nanoseconds(states[-1].header.stamp)

    def run_for(count):
        wanted = len(states) + count
        ros.until(lambda: len(states) >= wanted, "joint states")

    run_for(50)
    assert states[-1].name == ["joint1", "joint2"]
    np.testing.assert_allclose(states[-1].position, START[::-1], atol=1e-3)
    support = list(states[-1].effort)[::-1]

    commands.publish(command(support, stamp=0))  # an answer to an old state stops time, and takes no step
    ros.spin(0.7)
    before = stamp()
    for _ in range(20):
        commands.publish(command([support[0] + 1.5, support[1]], stamp()))
        count = len(states)
        ros.until(lambda count=count: len(states) > count, "a step")
    ros.spin(0.2)
    assert stamp() - before == 20 * 4_000_000
    assert nanoseconds(clocks[-1].clock) == stamp()
    assert states[-1].effort[1] == pytest.approx(support[0] + 1.5)
    assert states[-1].velocity[1] > 0.05

    stopped = np.array(states[-1].position)
    run_for(100)
    assert "commands have stopped" in process.output
    assert np.abs([state.position - stopped for state in states[-100:]]).max() < 0.01

    commands.publish(command([float("nan"), 0.0]))
    commands.publish(command([0.0]))
    assert ros.call(SetBool, f"probdyn_{simulator}/set_load", data=False).success
    run_for(100)
    np.testing.assert_allclose(states[-1].position, stopped, atol=0.01)
    assert states[-1].effort[0] < support[1] - 5
    assert "one finite torque" in process.output
    assert process.stop() == 0


def test_it_does_not_run_beside_another_arm(ros, urdfs):
    ros.publisher(JointState, "joint_states", subscribers=0)
    process = ros.start("simulator", {"urdf": urdfs / "two_link.urdf"})
    ros.until(lambda: not process.alive, "its end")
    assert process.wait() == 1 and "perhaps a real arm" in process.output
