"""A load may have been changed between two runs, and friction can hide that until the arm has moved."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING

WORTH_TELLING = 1.3  # factor by which the doubt must have changed, since each value makes a new model


class FirstLook:
    """`unchecked` is the std in kg of a change of load that this run could not yet have found.

    It is only reported with the payload. It ends once a load is weighed, or the arm has moved long enough.
    """

    def __init__(self, tools: tuple[Tool, ...], is_learned: bool) -> None:
        self._tools = tools
        self._widest = self.unchecked = float(tools[0].unknown[0, 0]) * is_learned
        self._motion = 0.0

    def take(self, step: Step, residual: Array) -> None:
        """Go by the mass that a step's residual (n,) shows, and by how much more it could hide."""
        self._motion += step.seconds * step.moving
        if not self.unchecked or self._motion > TUNING.windows[-1]:
            self.unchecked = 0.0
            return
        weights = np.array([step.table[:, tool.columns.start] for tool in self._tools])
        variance = step.slow + step.white
        precision = weights**2 @ (1 / variance) + self._widest**-2
        shown = weights @ (residual / variance) / precision
        doubt = min(float(np.sqrt(shown**2 + TUNING.suspicion**2 / precision).max()), self._widest)
        if not self.unchecked / WORTH_TELLING**2 < doubt < self.unchecked:
            self.unchecked = min(doubt * WORTH_TELLING, self._widest)
