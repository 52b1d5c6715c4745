"""Finding by how much the effort sensor lags."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.learning.evidence import Evidence
from probdyn_ros.learning.segments import Segment
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model.lag import Lag, Sensor

STEPS = (0.032, 0.016, 0.008, 0.004, 0.002, 0.001)  # s
MOVES = np.array([(1, 0), (0, 1), (1, -1), (-1, 0), (0, -1), (-1, 1)])
BLOCK = 5  # states per row


def better_lag(
    regressor: Regressor, evidence: Evidence, mean: Array, lag: Lag, segments: Sequence[Segment]
) -> Lag | None:
    """Return a lag under which θ = `mean` explains the segments clearly better, if there is one.

    A wrong lag has bent θ: a late gravity torque looks like negative friction. So each lag is judged by
    what is left once θ has been fitted again.
    """
    mean, std = mean.copy(), evidence.prior_std.copy()
    for values in (mean, std):
        values[regressor.slices.get("delay", slice(0))] = 0  # or it would stand in for the lag
    memory: Memory = {}
    sensor, torques, blocks = Sensor(), [], []
    weight = np.concatenate([_block_means(~np.isnan(each.effort)) == 1 for each in segments])
    weight = weight / np.sqrt(evidence.row_variance)
    for segment in segments:
        rows = segment.rows(regressor, memory)
        torques.append(rows @ mean + segment.load_torque(regressor, rows))
        blocks.append(_block_means(sensor.respond(lag, segment.time, rows)))
    columns = (np.concatenate(blocks) * weight[..., None] * std).reshape(-1, len(std))
    refit = np.linalg.inv(np.linalg.cholesky(columns.T @ columns + np.eye(len(std))))
    time, effort = (
        np.concatenate(each) for each in zip(*((s.time, s.effort) for s in segments), strict=True)
    )
    torque, ends = np.concatenate(torques), np.cumsum([0, *(len(each.time) for each in segments)])
    starts = np.concatenate([np.arange(begin, end, BLOCK) for begin, end in pairwise(ends)])
    sizes = np.diff(starts, append=len(time))[:, None]

    def misfit(candidate: Array) -> float:
        residual = np.nan_to_num(effort - Sensor().respond(Lag(*candidate), time, torque))
        whitened = (np.add.reduceat(residual, starts) / sizes * weight).ravel()
        return float(whitened @ whitened - np.sum((refit @ (whitened @ columns)) ** 2))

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


def _block_means(values: Array) -> Array:
    starts = np.arange(0, len(values), BLOCK)
    sizes = np.diff(starts, append=len(values)).reshape((-1,) + (1,) * (values.ndim - 1))
    return np.add.reduceat(values.astype(float), starts) / sizes
