"""Angles that a driver wraps, at ±π or at 0 and 2π, on joints that the URDF gives limits."""

import math

from probdyn_ros.base.arrays import Array
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Floats, Reading
from probdyn_ros.signals.track import GAP_NS

SEAM = 0.5  # rad; a step this near to a whole turn is a wrap, and no motion
MARGIN = 0.1  # rad by which a joint may really be past its limit


class Unwrapper:
    """Gives each angle the whole turns that continue its motion. At first, those that fit its limits."""

    def __init__(self, revolute: Array, lower: Array, upper: Array, faults: Faults) -> None:
        self._limits = {int(j): (lower[j] - MARGIN, upper[j] + MARGIN) for j in revolute.nonzero()[0]}
        self._faults = faults
        self._last: Floats = [math.nan] * len(revolute)
        self._turns = [0] * len(revolute)
        self._stamp = 0

    def take(self, reading: Reading) -> Reading:
        """Return the reading with its angles unwrapped."""
        position, follows = reading.position, abs(reading.stamp - self._stamp) < GAP_NS
        if follows and math.dist(position, self._last) < math.tau - SEAM:
            self._last = position
        else:
            for joint, (lower, upper) in self._limits.items():
                angle, step = position[joint], position[joint] - self._last[joint]
                if not abs(angle) < math.tau + MARGIN:  # no wrapped angle, or none in radians
                    if not math.isnan(angle):
                        self._turns[joint] = 0
                    continue
                if abs(abs(step) - math.tau) < SEAM:
                    self._turns[joint] -= round(step / math.tau)
                if math.isnan(step) or not follows:
                    turns = (self._turns[joint], 0, 1, -1)
                    self._turns[joint] = next((t for t in turns if lower <= angle + t * math.tau <= upper), 0)
            self._last = [new if new == new else old for new, old in zip(position, self._last, strict=True)]
        self._stamp = reading.stamp
        if not any(self._turns):
            return reading
        self._faults.note("wrapped angle", "an angle is a whole turn away from where its joint is")
        return reading._replace(
            position=[q + t * math.tau for q, t in zip(position, self._turns, strict=True)]
        )
