"""The built-in simulated arm, the estimator and the controller."""

from launch import LaunchDescription
from probdyn_ros.nodes.simulator_launch import packaged, simulation_launch


def generate_launch_description() -> LaunchDescription:
    """Return the arguments and the nodes."""
    return simulation_launch("probdyn_simulator", lambda given: packaged("simulator"))
