"""What the arm's driver adds for a load, as the measured effort shows it.

A driver that adds gravity may have been told of the load too, which would then be carried twice. The effort
less the command is what the driver really adds, whatever touches the arm.

Only one number is taken from that: the share of the load that the driver carries. So wrong efforts can at
worst take the load's own weight off the command, and a load that only the driver knows stays carried.
"""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.limits import clip

SMOOTHING = 0.02  # s
NEARLY = 0.1  # of the load; this near to none or all of it counts as that, or noise would reach the command


class DriverLoad:
    """Torques are (n,). `limit` is the effort limit, by which the joints are weighed against each other."""

    def __init__(self, limit: Array) -> None:
        self._limit = limit
        self._torque, self._surplus = np.zeros((2, len(limit)))
        self._expected = np.full(len(limit), np.nan)

    def observe(self, torque: Array, expected: Array, lag: float, seconds: float) -> Array:
        """Take a torque that is measured `lag` s late, `seconds` after the drives were to give `expected`.

        Return by how much it exceeds that, or NaN where it tells nothing.
        """
        measured = np.where(np.isfinite(torque) & (torque != 0), torque, np.nan)
        # A sensor that lags still shows what the last controller did.
        known = np.where(np.isfinite(self._expected), self._expected, measured)
        self._expected = known + (expected - known) * (seconds / (seconds + lag))
        found = measured - self._expected
        change = np.where(
            np.isfinite(found) & (torque != self._torque), clip(found, self._limit) - self._surplus, 0
        )
        self._torque, self._surplus = torque, self._surplus + change * (seconds / (seconds + SMOOTHING))
        return found

    def carried(self, load: Array) -> Array:
        """Return the part of a load's gravity torque that the driver adds."""
        weighted = load / self._limit**2
        found, whole = self._surplus @ weighted, load @ weighted
        if found <= NEARLY * whole:
            return 0 * load
        return load if found > (1 - NEARLY) * whole else load * (found / whole)
