"""The estimator, and on request the controller, beside an arm's driver."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from probdyn_ros.base.resources import find_config

ARGUMENTS = {
    "urdf": (
        "",
        "Path of the URDF or xacro. Empty: the parameter file's, robot_description, or the model's.",
    ),
    "xacro_arguments": ("", "For a xacro file, as in 'name:=ur ur_type:=ur5e'."),
    "config": ("", "A parameter file for both nodes: a path, or the name of one in the package's config/."),
    "model": ("", "Path of the model file to start from and save to."),
    "controller": ("false", "Start the controller too. It sends nothing until it is enabled."),
    "joint_states": ("joint_states", "The topic of the arm's joint states."),
    "namespace": ("", "The namespace of both nodes."),
    "use_sim_time": ("false", "Take the time from /clock."),
}


def nodes(context: LaunchContext) -> list[Node]:
    """Return the nodes. An argument that is left empty does not override the parameter file."""
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    files = [find_config(given["config"])] if given["config"] else []

    def node(executable: str, name: str, *paths: str, **more: object) -> Node:
        values = {
            key: ParameterValue(LaunchConfiguration(key), value_type=str) for key in paths if given[key]
        }
        if IfCondition(given["use_sim_time"]).evaluate(context):
            values["use_sim_time"] = True
        return Node(
            package="probdyn_ros",
            executable=executable,
            name=name,
            namespace=given["namespace"] or "/",  # without one, a file's `/**` section can beat the arguments
            parameters=[*files, values] if values else files,
            remappings=[("joint_states", given["joint_states"])],
            output="screen",
            **more,
        )

    urdf = "urdf", "xacro_arguments"
    return [
        node("estimator", "probdyn", *urdf, "model"),
        node("controller", "probdyn_controller", *urdf, condition=IfCondition(given["controller"])),
    ]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the nodes."""
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
