"""An arm in Gazebo Harmonic, the estimator and the controller."""

import os
from collections.abc import Mapping
from typing import Any

from launch import LaunchDescription
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.resources import share_folders
from probdyn_ros.nodes.simulator_launch import packaged, simulation_launch

ARGUMENTS = {
    "gui": ("", "true opens Gazebo's window."),
    "python": ("", "The Python of `make setup-gazebo`, if the one that ROS uses cannot import gz.sim8."),
}
# These lead to the launching ROS, whose libraries another Python cannot load.
SOURCED = (
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "AMENT_PREFIX_PATH",
    "ROS_DISTRO",
    "_ROS_WHEELS_BOOTSTRAP_COMPLETE",
)


def program(given: Mapping[str, str]) -> dict[str, Any]:
    """Return how to run the Gazebo node: as this package's executable, or in another environment."""
    if not given["python"]:
        return packaged("gazebo_simulator")
    python = os.path.abspath(os.path.expanduser(given["python"]))
    if not os.path.isfile(python):
        raise ProbdynError(f"there is no Python at {python}: check the argument 'python'")
    environment = {name: value for name, value in os.environ.items() if name not in SOURCED}
    meshes = [*map(str, share_folders()), environment.get("GZ_SIM_RESOURCE_PATH", "")]
    environment["GZ_SIM_RESOURCE_PATH"] = ":".join(filter(None, meshes))
    arguments = ["-m", "probdyn_ros.nodes.gazebo"]
    return {"executable": python, "exec_name": "gazebo_simulator", "arguments": arguments, "env": environment}


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the nodes."""
    return simulation_launch("probdyn_gazebo", program, ARGUMENTS)
