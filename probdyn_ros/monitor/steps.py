"""The residual at a slower pace, with the one noise model that the loads and all the causes share.

Each joint's residual is white noise, plus an error of the model that changes slowly:
e[k] = kept[k] e[k − 1] + a fresh part, which brings its variance to slow[k].
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import variances
from probdyn_ros.model import spread
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.observer import Tick
from probdyn_ros.monitor.tuning import TUNING


@dataclass(eq=False)
class Step:
    """The mean `table` [Y, τ] over the `seconds` up to `time`. All else that is an array is (n,).

    `slow` includes a resting joint's friction `band`. `error` (2, n) is the mean and the variance of the
    slow error as it was known before this step.
    """

    time: float
    seconds: float
    table: Array
    position: Array
    moving: float
    still: bool
    white: Array
    band: Array
    slow: Array
    kept: Array
    fresh: Array
    error: Array

    @property
    def sliding(self) -> Array:
        """`slow` without the band."""
        return self.slow - self.band**2 / 3

    @classmethod
    def of(
        cls,
        regressor: Regressor,
        snapshot: Snapshot,
        ticks: Sequence[Tick],
        white: Array,
        moving: float,
        last: "Step | None",
    ) -> "Step":
        """Describe the step that is made of the `ticks`, and follows on the `last`."""
        seconds = sum(each.seconds for each in ticks)
        table = np.array([each.table for each in ticks]).T @ [each.seconds / seconds for each in ticks]
        tick = ticks[-1]._replace(table=table.T.copy(), seconds=seconds)
        rows, position, velocity = tick.table[:, :-1], tick.position[None], tick.velocity[None]
        own = variances(rows, snapshot.covariance)
        parts = spread.parts(snapshot, regressor.robot, position, velocity, own[None])[0] * snapshot.factors
        friction = rows @ (snapshot.mean * regressor.is_friction)
        band = spread.friction_band(snapshot, regressor, regressor.at_motors(tick.velocity), tick.load)
        slow = parts[spread.NOISE + 1 :].sum(axis=0) + band**2 / 3
        slow += spread.between_runs(snapshot, rows @ snapshot.mean, friction)
        kept, before, speed = 0 * slow, slow, np.inf
        if last:
            speed = np.abs((tick.position - last.position) / regressor.robot.unit).max() / (
                tick.time - last.time
            )
            moving = min(moving, (speed / TUNING.least_speed) ** 2)
            pace = moving / TUNING.moving_memory + 1 / TUNING.resting_memory
            before = last.slow
            kept = np.exp(-pace * (tick.time - last.time)) * np.minimum(slow / before, 1)
        noise = white, band, slow, kept, slow - kept**2 * before, np.array([0 * slow, slow])
        return cls(tick.time, tick.seconds, tick.table, tick.position, moving, speed < TUNING.still, *noise)
