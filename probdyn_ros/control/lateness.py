"""Do the commands come late? Feedback on its way cannot be called back, so this must show before any swing.

What the drives have given lately is compared with what was sent, under a bank of hypotheses: from some moment
on, the commands came some time late, and meanwhile the last one stood. The measured effort shows what they
gave, whatever touches the arm. The motion shows it too, but only while nothing does. So motion alone must be
explained well by the late commands, which a push is not.

`probdyn_controllers/core/src/lateness.cpp` does the same.
"""

from collections.abc import Callable

import numpy as np

from probdyn_ros.base.arrays import Array

TICK = 0.0099  # s, just under a whole number of the usual periods
WINDOW = 15  # ticks that are compared
DELAYS = (4, 5, 6, 8, 10, 12, 15, 20)  # ticks; a loop that is late by less swings up slowly enough
# Torques are in shares of the effort limit, as an RMS over the window.
NOTICEABLE = 0.005  # what commands on time must leave unexplained; less may be the model's error, or friction
WELL = 0.005  # what late commands may leave; a step of the driver's own torque, or a push, leaves more
BETTER = 0.25  # the late commands' squared error over that of those on time
MOVING = 0.1  # joint units per second; an arm that sticks also gets nothing for its commands

_NOW = np.arange(WINDOW)
LATE = np.unique(
    [
        np.minimum(_NOW, np.maximum(_NOW - delay, onset))
        for delay in DELAYS
        for onset in range(-delay, WINDOW - 2)
    ],
    axis=0,
)
ON_TIME = np.array([_NOW, _NOW - 1])


class Lateness:
    """Keeps the last ticks' mean torques, from the moment it is made. `limit` (n,) is the effort limit."""

    def __init__(self, limit: Array) -> None:
        self._limit = limit
        self._sums, self._seconds = np.zeros((3, len(limit))), 0.0
        self._ticks = np.zeros((4, WINDOW + DELAYS[-1], len(limit)))
        self._momentum: Array | None = None

    def check(
        self, torques: tuple[Array, ...], momentum: Callable[[], Array], speed: float, seconds: float
    ) -> bool:
        """Take a period of `seconds`, and return whether the commands are late.

        `torques` (n,) are what was sent, the model's torque for the setpoint, and by how much the measured
        effort exceeds the first, or NaN. `momentum` gives M (q̇ − q̇_d), and `speed` is the fastest joint's.
        """
        self._sums += seconds * np.array(torques)
        self._seconds += seconds
        if self._seconds < TICK:
            return False
        before, self._momentum = self._momentum, momentum()
        change = self._momentum - (self._momentum if before is None else before)
        tick = np.vstack([self._sums, change]) / (self._seconds * self._limit)
        self._sums[:], self._seconds = 0.0, 0.0
        self._ticks[:, :-1] = tick[:, None] if before is None else self._ticks[:, 1:]
        self._ticks[:, -1] = tick
        return self._is_late(speed > MOVING)

    def _is_late(self, moving: bool) -> bool:
        sent, (_, planned, surplus, astray) = self._ticks[0], self._ticks[:, -WINDOW:]
        by_motion, has_efforts = planned + astray, np.isfinite(surplus).all()
        given = sent[-WINDOW:] + surplus if has_efforts else by_motion

        def errors(torque: Array, hypotheses: Array) -> Array:
            return np.var(torque - sent[DELAYS[-1] + hypotheses], axis=1).sum(axis=1)

        on_time = errors(given, ON_TIME).min()
        if not has_efforts:
            on_time = min(on_time, np.var(astray, axis=0).sum()) if moving else 0.0
        if on_time < NOTICEABLE**2:
            return False
        late = errors(given, LATE)
        if late.min() > min(BETTER * on_time, WELL**2):
            return False
        # The motion must agree, or it may only be the efforts that come late.
        return bool(errors(by_motion, LATE[[late.argmin()]])[0] < errors(by_motion, ON_TIME).min())
