"""The estimator node."""

from probdyn_ros.nodes.estimator.node import main

__all__ = ["main"]
