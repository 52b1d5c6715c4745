"""sim.launch.py and gazebo.launch.py, under the real `ros2 launch`, after a colcon build."""

import os
import shutil

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 installation")

from ament_index_python import get_packages_with_prefixes
from ros_support import ros  # noqa: F401
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.trajectories import trajectory_message

if not shutil.which("ros2") or "probdyn_ros" not in get_packages_with_prefixes():
    pytest.skip("build the package with colcon, and source the workspace", allow_module_level=True)


def launch(ros, file, **arguments):
    words = [f"{name}:={value}" for name, value in {"namespace": ros.namespace, **arguments}.items()]
    return ros.run(["ros2", "launch", "probdyn_ros", f"{file}.launch.py", *words])


@pytest.mark.parametrize("file", ["sim", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_the_launched_arm_follows_a_reference(ros, urdfs, tmp_path, file):
    config = tmp_path / "slow.yaml"
    node = "probdyn_gazebo" if file == "gazebo" else "probdyn_simulator"
    config.write_text(f"/**/{node}: {{ros__parameters: {{rate: 200, load_mass: 5}}}}")
    arguments = {"config": config, "load_mass": 1, "inertia_error": 0.1}
    if file == "gazebo":
        arguments["python"] = os.environ.get("GAZEBO_PYTHON", urdfs.parent / ".venv-gazebo/bin/python")
        if not os.path.exists(arguments["python"]):
            pytest.skip("Gazebo is not installed: run `make setup-gazebo`, or set GAZEBO_PYTHON")
    process = launch(ros, file, **arguments)
    states = ros.listen(JointState, "joint_states")
    means = ros.listen(JointState, "probdyn/torque/mean")
    status = ros.listen(String, "probdyn_controller/status", LATCHED)
    references = ros.publisher(JointTrajectory, "probdyn_controller/reference")
    ros.until(lambda: means, "a prediction")
    ros.until(lambda: ros.call(SetBool, "probdyn_controller/enable", data=True).success, "the controller")

    rest = [[0.0] * 7] * 2
    goal = Trajectory(states[0].name, [0.0, 1.0], [[0.0] * 7, [0.2] * 7], rest, rest)
    references.publish(trajectory_message(goal))
    ros.until(lambda: status[-1].data == "following", "the start")
    ros.until(lambda: status[-1].data == "holding", "the end")
    # The light wrist is soft at this rate, and sags under a load that has not been learned yet.
    assert list(states[-1].position) == pytest.approx([0.2] * 7, abs=0.12)
    assert list(states[-1].position[:2]) == pytest.approx([0.2] * 2, abs=0.02)
    assert all(state.header.stamp.nanosec % 5_000_000 == 0 for state in states)
    assert "carries 1 kg" in ros.call(SetBool, f"{node}/set_load", data=True).message
    assert process.stop() == 0
    assert process.output.count("finished cleanly") == 3


def test_the_launch_ends_if_the_simulator_refuses_a_setting(ros):
    process = launch(ros, "sim", inertia_error=3)
    process.wait()
    assert "'inertia_error' has the value 3.0" in process.output
