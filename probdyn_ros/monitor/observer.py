"""Rows of the regression [Y, τ] from the samples so far, with no look-ahead.

The acceleration is a plain difference of velocities, and far too noisy to use alone. But torque is linear in
it, so a low-pass on the rows takes that noise out again. This is a momentum observer, written so that it
holds for any θ at once, and for all the drive terms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array, table_of
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.model.lag import Lag, Sensor
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.signals.stream import Row


class Tick(NamedTuple):
    """The arm over the last `seconds`. `table` is [Y, τ], of shape (n, p + 1), and the others are (n,).

    `measured` says which joints have had an effort lately, and `efforts` counts them. `load` is the size of
    the torque at each motor.
    """

    time: float
    seconds: float
    table: Array
    measured: Array
    efforts: int
    position: Array
    velocity: Array
    acceleration: Array
    load: Array


class Observer:
    """Follows one unbroken run."""

    def __init__(self, regressor: Regressor) -> None:
        joints = len(regressor.robot.joints)
        self._regressor, self._sensor = regressor, Sensor()
        self._memory: Memory = {}
        self._time: float | None = None
        self._position = np.zeros(joints)
        self._filtered: Array | None = None
        self._table = np.zeros((joints, len(regressor.names) + 1))
        self._heard, self._whole = np.full(joints, -np.inf), False

    def observe(self, rows: Sequence[Row], trusted: Array, lag: Lag) -> Tick | None:
        """Take the next few rows. The driver's velocity serves for the joints (n,) where it is `trusted`."""
        count = len(rows)
        values: list[float] = []
        for row in rows:
            values += (row.time, *row.position, *row.velocity, *row.effort)
        mean = table_of(values, count).sum(axis=0) / count
        # The rows of `new` are the position, its rate, the reported velocity and the effort.
        time, new = float(mean[0]), mean[1:].reshape(3, -1).take([0, 0, 1, 2], axis=0)
        before, position, last = self._time, new[0], self._position
        self._time, self._position = time, position
        if before is None:
            return None
        seconds = time - before
        new[1] = (position - last) / seconds
        old = new if self._filtered is None else self._filtered
        known = new == new
        is_known = np.count_nonzero(known) == known.size
        if not (whole := is_known and self._whole):
            trusted = trusted & known[2]
            new[2:] = np.where(known[2:], new[2:], (new[1], old[3]))
            old = np.where(old == old, old, new)
            self._whole = is_known
        change = (new - old) * (seconds / (TUNING.prefilter + seconds))
        first, self._filtered = self._filtered is None, old + change
        if first:
            return None

        # A difference describes the middle of its interval, so all else is taken there too.
        middle = old + 0.5 * change
        velocity = np.where(trusted, middle[2], self._filtered[1])
        acceleration = np.where(trusted, change[2], change[1]) / seconds
        when = np.array([time])
        rigid, state = self._regressor.parts(
            middle[:1], velocity[None], acceleration[None], self._memory, when
        )
        late = self._sensor.respond(lag, when, self._regressor.assemble(rigid, state))
        table = np.concatenate([late[0], middle[3, :, None]], axis=1)
        if not whole:
            table[~known[3]] = self._table[~known[3]]
        self._heard[known[3]], self._table = time, table
        measured = known[3] if whole else self._heard > time - TUNING.longest_gap
        efforts = len(measured) if whole else int(measured.sum())
        return Tick(time, seconds, table, measured, efforts, position, velocity, acceleration, state.load[0])
