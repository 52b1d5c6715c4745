"""Loads the chain into a running controller manager. It stays inactive, so that you choose when to switch."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

CONTROLLERS = ["learned_effort_controller", "joint_trajectory_controller", "floating_controller"]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the spawner."""
    shipped = PathJoinSubstitution([FindPackageShare("probdyn_controllers"), "config", "chain.yaml"])
    arguments = [
        DeclareLaunchArgument("config", default_value=shipped, description="Your copy of chain.yaml."),
        DeclareLaunchArgument(
            "controller_manager", default_value="controller_manager", description="That node's name."
        ),
    ]
    options = ["--inactive", "--param-file", LaunchConfiguration("config")]
    options += ["--controller-manager", LaunchConfiguration("controller_manager")]
    spawner = Node(package="controller_manager", executable="spawner", arguments=CONTROLLERS + options)
    return LaunchDescription([*arguments, spawner])
