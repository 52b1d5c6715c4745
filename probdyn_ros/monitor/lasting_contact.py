"""Is a lasting force large enough to report? Lighter ones that the bank suspects only pause learning."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.monitor.state_space import Step
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.wrench import force_distance


class LastingContact:
    """It begins with a jump, or with a χ² test of the low-passed residual against the predicted interval.

    It lasts while the bank holds to a force, and cannot end while an effort that showed it is gone.
    `limits` are as in `JumpTest`, and `ended` is the time at which the last one did.
    """

    def __init__(self, regressor: Regressor, limits: Array) -> None:
        self._regressor, self._limits, self._peak = regressor, limits, 0.0
        self.end(-np.inf)

    @property
    def holds(self) -> bool:
        """Whether there is one."""
        return self._efforts > 0

    def end(self, time: float) -> None:
        """End it, and forget the residual."""
        self._efforts, self.ended = 0, time
        self._level = np.zeros(len(self._regressor.robot.joints))

    def follow(self, step: Step, residual: Array, friction: Array) -> None:
        """Take a step's residual (n,), under a θ that predicts this `friction` (n,).

        A resting joint holds anything within its band of the torque without friction. That is a hard bound,
        so leaving it out finds far lighter pushes than treating it as Gaussian noise would.
        """
        used = np.minimum(np.maximum(friction, -step.band), step.band)
        beyond = residual - np.minimum(np.maximum(residual, -step.band - used), step.band - used)
        self._level += step.seconds / (TUNING.slow + step.seconds) * (beyond - self._level)

    def decide(self, step: Step, force: float, has_jumped: bool, doubt: Array) -> None:
        """Go by the size of the bank's force, if any. `doubt` (n, n) is what the loads and the drift add."""
        if not self.holds and step.time > self.ended + TUNING.margin:
            self._peak = 0.0
        is_force = force > TUNING.tolerance * self._peak  # less is what a harder contact has left behind
        if not self.holds and is_force and (has_jumped or self._is_significant(step, doubt)):
            self._efforts = step.efforts
        elif 0 < self._efforts <= step.efforts and not is_force:
            self.end(step.time)
        if self.holds:
            self._peak = max(self._peak, force)

    def _is_significant(self, step: Step, doubt: Array) -> bool:
        white = TUNING.typical * step.white * step.seconds / (2 * TUNING.slow + step.seconds)
        covariance = np.diag(step.sliding + white) + doubt
        force, rest = force_distance(self._regressor, step.position, self._level, covariance)
        # A model that errs in ways that no force gives errs as much in the others, and more so in motion.
        worse = np.clip(rest / max(step.efforts - 3, 1), 1, TUNING.outlier)
        limit = (1 + step.moving) * self._limits[min(step.efforts, 3)]
        return bool(force / worse + TUNING.moment * rest > limit)
