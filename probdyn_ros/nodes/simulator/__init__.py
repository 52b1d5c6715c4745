"""The built-in simulator node, and what the Gazebo node shares with it."""

from probdyn_ros.nodes.simulator.node import main

__all__ = ["main"]
