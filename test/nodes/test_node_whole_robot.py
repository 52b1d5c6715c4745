"""The estimator node with a gripper, with a frame that was added later, and on ros2_control's other topic."""

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import WrenchStamped
from node_support import JOINTS, URDF, samples
from robot_support import extended, jaws, part
from ros_support import ros  # noqa: F401
from running_support import Running

from probdyn_ros import Model, Robot, fit
from probdyn_ros.nodes.messages import time_message


def test_a_saved_model_takes_a_new_frame_and_shows_each_joint_s_role(ros, tmp_path):
    handed = extended(URDF.read_text(), jaws("tool"))
    fit([samples(0, 6)], Robot(handed, JOINTS)).save(file := tmp_path / "arm.npz")
    (urdf := tmp_path / "new.urdf").write_text(extended(handed, part("tcp", "fixed", "tool", 0.0)))
    node = Running(ros, urdf=urdf, model=file, tool_link="tcp_link")
    wrenches = ros.listen(WrenchStamped, "probdyn/wrench")
    node.status()
    values = node.play(samples(6, 8))
    assert [values[f"role: {name}"] for name in (*JOINTS, "a", "b")] == 2 * ["learned"] + 2 * ["gripper"]
    assert ros.until(lambda: wrenches, "a wrench")[-1].header.frame_id == "tcp_link"
    assert node.process.stop() == 0
    saved = Model.load(file)
    assert saved.payload.link == "tcp_link" and saved.seconds > 6


def test_dynamic_joint_states_are_learned_from(ros):
    messages = pytest.importorskip("control_msgs.msg", reason="no registry has control_msgs")
    node = Running(
        ros, "-r", "joint_states:=dynamic_joint_states", kind=messages.DynamicJointState, urdf=URDF
    )
    for sample in samples(0, 3):
        message = messages.DynamicJointState(joint_names=[*JOINTS, "sensor"])
        message.header.stamp = time_message(sample.stamp)
        message.interface_values = [
            *(
                messages.InterfaceValue(
                    interface_names=["position", "velocity", "effort"], values=list(values)
                )
                for values in zip(*sample[2:5], strict=True)
            ),
            messages.InterfaceValue(interface_names=["force.x"], values=[3.0]),
        ]
        node.states.publish(message)
    values = node.status(lambda values: values.get("accepted") == "300")
    assert float(values["learned (s)"]) > 0 and values["role: joint2"] == "learned"
