"""Loads a file's controllers into a running controller manager. They stay inactive until you switch."""

from pathlib import Path

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription


def _spawner(context: LaunchContext) -> list[Node]:
    # The controller manager opens the file too, and may run in another folder.
    config = Path(LaunchConfiguration("config").perform(context)).expanduser().resolve()
    sections = yaml.safe_load(config.read_bytes())
    kinds = {
        key.rpartition("/")[2]: each.get("ros__parameters", {}).get("type") for key, each in sections.items()
    }
    # A controller in front can only be configured once ours offers its interfaces.
    names = sorted(
        filter(kinds.get, kinds), key=lambda name: not kinds[name].startswith("probdyn_controllers/")
    )
    if not names:
        raise ValueError(f"{config} gives no controller a 'type': start from chain.yaml")
    options = ["--inactive", "--param-file", str(config)]
    options += ["--controller-manager", LaunchConfiguration("controller_manager")]
    return [Node(package="controller_manager", executable="spawner", arguments=names + options)]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the spawner."""
    shipped = PathJoinSubstitution([FindPackageShare("probdyn_controllers"), "config", "chain.yaml"])
    arguments = [
        DeclareLaunchArgument("config", default_value=shipped, description="Your copy of chain.yaml."),
        DeclareLaunchArgument(
            "controller_manager", default_value="controller_manager", description="That node's name."
        ),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_spawner)])
