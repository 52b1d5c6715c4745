"""The size of a contact, measured from where the residual was just before it.

While the arm stays in place, that is a far better guide than any interval, even for an unlearned model.
"""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.onset import Onset
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING


class Touch:
    """Follows the latest contact. `unit` (n,) is the robot's, and makes forces and torques comparable."""

    def __init__(self, unit: Array) -> None:
        self._unit, self._position, self._began = unit, 0 * unit, 0.0
        self.forget()

    def forget(self) -> None:
        """Start afresh, as the residual has just been explained."""
        self._table: Array | None = None
        self._peak, self._last = 0 * self._unit, -np.inf

    def begin(self, time: float, position: Array, onset: Onset) -> None:
        """Take the jump that begins a contact. Soon after another, it may only be the end of that one."""
        if self._table is None or time > self._last + TUNING.margin:
            self._table = onset.fast - onset.sudden
        self._began, self._position, self._peak, self._last = time, position, self._echo(time), time

    def ringing(self, time: float) -> Array:
        """Return the variance (n,) that a touch adds to the jumps, since it leaves the arm shaking."""
        return np.square(TUNING.ringing * self._echo(time))

    def held(self, step: Step, onset: Onset) -> float:
        """Return the squared distance of the residual from before the contact, or 0 once that is let go."""
        travel = np.abs(step.position - self._position) / self._unit
        if self._table is None or travel.max() > TUNING.least_travel:
            self._table = None
            return 0.0
        change = onset.change_since(self._table)
        self._peak, self._last = np.maximum(self._peak, np.abs(change)), step.time
        share = TUNING.let_go + (step.time - self._began) / TUNING.holding
        size, most = np.linalg.norm([change * self._unit, self._peak * self._unit], axis=1)
        return float(change @ (change / step.white)) if size > share * most else 0.0

    def _echo(self, time: float) -> Array:
        return self._peak * np.exp((self._last - time) / TUNING.margin)
