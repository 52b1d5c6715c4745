"""The demo, and the rig that the Gazebo tests run on too."""

from probdyn_ros.nodes.demo.story import main

__all__ = ["main"]
