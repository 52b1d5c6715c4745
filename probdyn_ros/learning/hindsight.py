"""A run's opening as one regression, for finding what is not linear in θ."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.inference.regression import inverse_root
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.segments import Segment
from probdyn_ros.model.lag import Lag, Sensor

BLOCK = 5  # states per row


class Hindsight:
    """The states of some segments, `whole` as one, and the `torque` (N, n) of what is `known` along them.

    A wrong lag or gravity has bent θ: a late gravity torque looks like negative friction. So another one is
    judged by what is left once θ has been fitted again.
    """

    def __init__(self, regressor: Regressor, known: Knowledge, segments: Sequence[Segment]) -> None:
        self.regressor, self.known = regressor, known
        self.whole = Segment(*map(np.concatenate, zip(*segments, strict=True)))
        self.mean, std = known.belief(regressor).mean, known.evidence.prior_std.copy()
        for values in (self.mean, std):
            values[regressor.slices.get("delay", slice(0))] = 0  # or it would stand in for the lag
        ends = np.cumsum([0, *(len(each.time) for each in segments)])
        self._starts = np.concatenate([np.arange(begin, end, BLOCK) for begin, end in pairwise(ends)])
        self._sizes = np.diff(self._starts, append=ends[-1])[:, None]
        is_measured = np.add.reduceat(np.isnan(self.whole.effort), self._starts) == 0
        self._weight = is_measured / (self._sizes * np.sqrt(known.evidence.row_variance))

        memory: Memory = {}
        sensor, torques, sums = Sensor(), [], []
        for segment in segments:
            rows = segment.rows(regressor, memory)
            torques.append(rows @ self.mean + segment.load_torque(regressor, rows))
            late = sensor.respond(known.lag, segment.time, rows)
            sums.append(np.add.reduceat(late, np.arange(0, len(rows), BLOCK)))
        self.torque = np.concatenate(torques)
        self._columns = (np.concatenate(sums) * self._weight[..., None] * std).reshape(-1, len(std))
        self._refit = inverse_root(self._columns.T @ self._columns + np.eye(len(std)))

    def whitened(self, torque: Array) -> Array:
        """Return a torque (N, n) as rows (K n,) in units of the noise, and zero without an effort."""
        return (np.add.reduceat(np.nan_to_num(torque), self._starts) * self._weight).ravel()

    def residual(self, lag: Lag) -> Array:
        """Return the `whitened` efforts less the torque, as a sensor with that lag gives it."""
        return self.whitened(self.whole.effort - Sensor().respond(lag, self.whole.time, self.torque))

    def explained(self, rows: Array) -> Array:
        """Return the part (..., p) of `whitened` rows (..., K n) that θ takes up, on orthonormal axes."""
        return rows @ self._columns @ self._refit.T

    def unexplained(self, rows: Array) -> Array:
        """Return what is then left of the rows."""
        return rows - self.explained(rows) @ self._refit @ self._columns.T
