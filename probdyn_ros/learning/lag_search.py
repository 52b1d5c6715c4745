"""Finding by how much the effort sensor lags."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.learning.hindsight import Hindsight
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model.lag import Lag

STEPS = (0.032, 0.016, 0.008, 0.004, 0.002, 0.001)  # s
MOVES = np.array([(1, 0), (0, 1), (1, -1), (-1, 0), (0, -1), (-1, 1)])


def better_lag(opening: Hindsight) -> Lag | None:
    """Return a lag that explains the opening clearly better, if there is one."""

    def misfit(candidate: Array) -> float:
        residual = opening.residual(Lag(*candidate))
        return float(residual @ residual - np.sum(opening.explained(residual) ** 2))

    lag = opening.known.lag
    best = np.array(lag)
    least = first = misfit(best)
    for step in STEPS:
        while True:
            near = np.round(best + step * MOVES, 6)
            near = near[((near >= 0) & (near <= TUNING.most_lag)).all(axis=1)]
            misfits = [misfit(candidate) for candidate in near]
            if min(misfits) >= least:
                break
            best, least = near[np.argmin(misfits)], min(misfits)
    clear = least < (1 - TUNING.lag_gain * (not any(lag))) * first
    return Lag(*best.tolist()) if clear and np.abs(best - lag).sum() >= TUNING.least_lag else None
