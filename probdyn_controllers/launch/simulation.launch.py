"""Starts a controller manager with a simulated arm, which has a snapshot's dynamics."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription


def _description(urdf: Path, snapshot: Path, pose: list[float]) -> str:
    """Return the URDF, with the simulated arm in place of its own hardware."""
    try:
        names = [joint["name"] for joint in json.loads(snapshot.read_bytes())["model"]["joints"]]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{snapshot} is no snapshot: write one with `probdyn export`") from error
    if len(pose) != len(names):
        raise ValueError(
            f"the argument 'pose' has {len(pose)} values: give one for each of {', '.join(names)}"
        )
    robot = ET.parse(urdf).getroot()
    for real in robot.findall("ros2_control"):
        robot.remove(real)
    control = ET.SubElement(robot, "ros2_control", name="simulated_arm", type="system")
    hardware = ET.SubElement(control, "hardware")
    ET.SubElement(hardware, "plugin").text = "probdyn_controllers/SimulatedArm"
    ET.SubElement(hardware, "param", name="snapshot").text = str(snapshot.resolve())
    for name, position in zip(names, pose, strict=True):
        joint = ET.SubElement(control, "joint", name=name)
        for kind in ("position", "effort"):
            ET.SubElement(joint, "command_interface", name=kind)
        states = [
            ET.SubElement(joint, "state_interface", name=kind) for kind in ("position", "velocity", "effort")
        ]
        ET.SubElement(states[0], "param", name="initial_value").text = str(position)
    return ET.tostring(robot, encoding="unicode")


def _nodes(context: LaunchContext) -> list[Node]:
    urdf, snapshot, pose = (
        LaunchConfiguration(name).perform(context) for name in ("urdf", "snapshot", "pose")
    )
    text = _description(
        Path(urdf).expanduser(), Path(snapshot).expanduser(), [float(each) for each in pose.split(",")]
    )
    manager = {
        "update_rate": 500,
        "joint_state_broadcaster.type": "joint_state_broadcaster/JointStateBroadcaster",
    }
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": ParameterValue(text, value_type=str)}],
        ),
        Node(
            package="controller_manager",
            executable="ros2_control_node",
            parameters=[manager],
            on_exit=Shutdown(),
        ),
        Node(package="controller_manager", executable="spawner", arguments=["joint_state_broadcaster"]),
    ]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the nodes."""
    arguments = [
        DeclareLaunchArgument("urdf", description="The arm's URDF."),
        DeclareLaunchArgument("snapshot", description="A file from `probdyn export --format snapshot`."),
        DeclareLaunchArgument("pose", description="Where the joints start, with commas. Bend the arm."),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
