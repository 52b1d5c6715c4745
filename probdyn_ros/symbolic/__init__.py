"""An arm's dynamics in closed form, with SymPy."""

from probdyn_ros.symbolic.dh import DH
from probdyn_ros.symbolic.robot import SymbolicRobot

__all__ = ["DH", "SymbolicRobot"]
