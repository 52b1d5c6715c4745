"""The Python controller node."""

from probdyn_ros.nodes.controller.node import main

__all__ = ["main"]
