"""The player node."""

from probdyn_ros.nodes.player.node import main

__all__ = ["main"]
