"""probdyn.launch.py, under the real `ros2 launch`, after a colcon build."""

import shutil

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 installation")

from ament_index_python import get_packages_with_prefixes
from node_support import JOINTS, URDF, samples
from rcl_interfaces.srv import GetParameters
from ros_support import ros  # noqa: F401
from sensor_msgs.msg import JointState

from probdyn_ros.nodes.messages import joint_state

if not shutil.which("ros2") or "probdyn_ros" not in get_packages_with_prefixes():
    pytest.skip("build the package with colcon, and source the workspace", allow_module_level=True)


def launch(ros, **arguments):
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return ros.run(["ros2", "launch", "probdyn_ros", "probdyn.launch.py", *words])


def parameters(ros, node, *names):
    return ros.call(GetParameters, f"{node}/get_parameters", names=names).values


def test_the_estimator_alone_with_a_shipped_file(ros):
    process = launch(ros, urdf=URDF, config="default.yaml")
    means = ros.listen(JointState, "/probdyn/torque/mean")
    states = ros.publisher(JointState, "/joint_states")
    assert not parameters(ros, "/probdyn", "use_sim_time")[0].bool_value
    stream = iter(samples(0, 60))
    ros.until(lambda: states.publish(joint_state(*next(stream)[:5])) or means, "a prediction")
    assert means[0].name == JOINTS
    assert process.stop() == 0
    assert process.output.count("process started") == process.output.count("finished cleanly") == 1


@pytest.mark.parametrize("namespaced", [True, False])
def test_both_nodes_with_arguments_over_a_file(ros, tmp_path, namespaced):
    config = tmp_path / "my arm.yaml"
    config.write_text(
        "/**: {ros__parameters: {gravity: [0.0, 0.0, -9.81]}}\n"
        "/**/probdyn: {ros__parameters: {bandwidth: 7, urdf: wrong.urdf, use_sim_time: false}}\n"
        "/**/probdyn_controller: {ros__parameters: {law: computed_torque, joints: [joint1, joint2]}}\n"
    )
    namespace = ros.namespace if namespaced else ""
    arguments = {"namespace": namespace} if namespaced else {}
    process = launch(
        ros, urdf=URDF, config=config, controller=True, use_sim_time=True, joint_states="arm", **arguments
    )
    ros.publisher(JointState, f"{namespace}/arm", subscribers=2)
    bandwidth, simulated = parameters(ros, f"{namespace}/probdyn", "bandwidth", "use_sim_time")
    assert (bandwidth.double_value, simulated.bool_value) == (7, True)
    law, simulated = parameters(ros, f"{namespace}/probdyn_controller", "law", "use_sim_time")
    assert (law.string_value, simulated.bool_value) == ("computed_torque", True)
    assert process.stop() == 0
    assert process.output.count("finished cleanly") == 2


def test_a_missing_file_is_refused(ros):
    process = launch(ros, urdf=URDF, config="missing.yaml")
    assert process.wait() != 0
    assert "there is no parameter file missing.yaml" in process.output
