"""Finding by how much the effort sensor lags."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.learning.hindsight import Hindsight
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model.lag import Lag

FIRST_STEP, TOLERANCE = 0.032, 0.001  # s


def better_lag(opening: Hindsight) -> Lag | None:
    """Return a lag that explains the opening clearly better, if there is one."""
    from scipy.optimize import minimize  # slow to import, and `predict` never needs it

    # Nelder and Mead's simplex is reflected at zero. Clipped, it would collapse onto an axis.
    def lag_at(point: Array) -> Lag:
        return Lag(*np.minimum(np.abs(point), TUNING.most_lag).round(4).tolist())

    def misfit(point: Array) -> float:
        residual = opening.residual(lag_at(point))
        return float(residual @ residual - np.sum(opening.explained(residual) ** 2))

    lag = opening.known.lag
    start = np.array(lag)
    simplex = start + FIRST_STEP * np.eye(3, 2, -1)
    options = {"initial_simplex": simplex, "xatol": TOLERANCE, "fatol": np.inf}
    best = minimize(misfit, start, method="Nelder-Mead", options=options)
    found, gain = lag_at(best.x), 0.0 if any(lag) else TUNING.lag_gain
    is_clear = best.fun < (1 - gain) * misfit(start)
    return found if is_clear and np.abs(found - start).sum() >= TUNING.least_lag else None
