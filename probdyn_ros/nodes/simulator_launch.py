"""What sim.launch.py and gazebo.launch.py share: a simulated arm, the estimator and the controller."""

from collections.abc import Callable, Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from probdyn_ros.base.resources import find_config, resource

Arguments = Mapping[str, tuple[str, str]]

ARGUMENTS = {
    "urdf": (str(resource("urdf", "seven_joint.urdf")), "Path of the URDF or xacro."),
    "xacro_arguments": ("", "For a xacro file, as in 'name:=ur ur_type:=ur5e'."),
    "config": (
        "",
        "A parameter file for all the nodes: a path, or the name of one in the package's config/.",
    ),
    "model": ("", "Path of the model file to start from and save to."),
    "controller": ("true", "Start the controller. It sends nothing until it is enabled."),
    "namespace": ("", "The namespace of all the nodes."),
    "inertia_error": ("", "The share by which the arm's inertias are off the URDF's, such as 0.3."),
    "load_mass": ("", "The load on the tool, in kg."),
}
URDF = ("urdf", "xacro_arguments")
PARAMETER_TYPES = {"inertia_error": float, "load_mass": float, "gui": bool}


def simulation_launch(
    name: str, program: Callable[[Mapping[str, str]], dict[str, Any]], more: Arguments | None = None
) -> LaunchDescription:
    """Return the launch of the simulator node `name`, which has `more` arguments: (default, description).

    `program` takes the arguments' values, and returns the keywords of `Node` that say what to run.
    """
    arguments = {**ARGUMENTS, **(more or {})}

    def nodes(context: LaunchContext) -> list[Node]:
        given = {key: LaunchConfiguration(key).perform(context) for key in arguments}
        files = [find_config(given["config"])] if given["config"] else []

        def node(node_name: str, keys: tuple[str, ...], fixed: dict[str, bool], **keywords: Any) -> Node:
            values = {
                key: ParameterValue(LaunchConfiguration(key), value_type=PARAMETER_TYPES.get(key, str))
                for key in keys
                if given.get(key)  # an empty argument does not override the parameter file
            }
            return Node(
                name=node_name,
                namespace=given["namespace"] or "/",
                parameters=[*files, {**values, **fixed}],
                output="screen",
                **keywords,
            )

        arm = (*URDF, "inertia_error", "load_mass", "gui")
        return [
            node(name, arm, {}, on_exit=Shutdown(), **program(given)),
            node("probdyn", (*URDF, "model"), {"use_sim_time": True}, **packaged("estimator")),
            node(
                "probdyn_controller",
                URDF,
                {"lock_step": True},
                condition=IfCondition(given["controller"]),
                **packaged("controller"),
            ),
        ]

    declared = [
        DeclareLaunchArgument(key, default_value=default, description=description)
        for key, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def packaged(executable: str) -> dict[str, Any]:
    """Return the keywords of `Node` that run one of this package's executables."""
    return {"package": "probdyn_ros", "executable": executable}
