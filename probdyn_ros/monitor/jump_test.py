"""A χ² test of the band-passed residual. The model's error is slow, so a hit shows there first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.model.spread import PARAMETERS, friction_band
from probdyn_ros.monitor.announcements import Announcements
from probdyn_ros.monitor.noise import Noise
from probdyn_ros.monitor.observer import Tick
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.wrench import force_distance

UNMEASURED = 1e12  # the variance of a joint without an effort
SETTLING = 5 * TUNING.fast  # s


class _Wait(NamedTuple):
    """A jump waits for a gripper `until` a time, and then counts unless it `is_excused`."""

    until: float
    is_excused: bool = False


class JumpTest:
    """After each `update`, the arrays (n,) describe the newest tick.

    `residual` is the low-passed τ − Y θ, and `friction` is that of θ. `variance` is that of the residual's
    jump, of which `noise` has been measured. `moving` is between 0 and 1, and `jumped` is the time of the
    last jump. At `stirred` there was half of one, which is a hit if the bank finds a force too. `limits` are
    the squared distances that noise exceeds at the false-alarm rate, for 0 to n efforts.
    """

    residual: Array
    friction: Array
    noise: Array
    variance: Array

    def __init__(self, regressor: Regressor, limits: Array) -> None:
        self._regressor, self._limits = regressor, limits
        self._noise = Noise(len(regressor.robot.joints))
        self._jump = np.zeros(len(regressor.robot.joints))
        self.moving = self._age = self._quiet = 0.0
        self.jumped = self.stirred = self._rested = self._time = -np.inf
        self._wait: _Wait | None = None

    @property
    def waits(self) -> bool:
        """Whether the last jump may still turn out to be a gripper's doing."""
        return self._wait is not None

    @property
    def has_settled(self) -> bool:
        """Whether the filters have forgotten how they started."""
        return self._age > SETTLING

    @property
    def is_ready(self) -> bool:
        """Whether the noise has been measured too."""
        return self.has_settled and self._noise.is_known

    def restart(self) -> None:
        """Forget the motion, but not the noise."""
        self._age = 0.0

    def adopt(self, arm: Snapshot, mean: Array, has_moved: bool) -> None:
        """Take θ as `mean` from now on. Until the arm `has_moved`, its friction and its noise are guesses."""
        friction = mean * self._regressor.is_friction
        self._parts = np.zeros((4, len(mean) + 1))  # times [Y, τ]: the residual, friction, all, and the rest
        self._parts[:, :-1], self._parts[0, -1] = (-mean, friction, mean, mean - friction), 1
        self._arm, self._has_moved = arm, has_moved
        misfit, noise = (arm.misfit, arm.noise) if has_moved else (0 * arm.noise, 0 * arm.noise)
        self._misfit: Array = TUNING.misfit * misfit
        if self._age:
            self.residual = self._tables[0] @ self._parts[0]
        self._expected, self._floor = noise / 2, 1e-4 * noise + 1e-10

    def update(self, tick: Tick) -> None:
        """Move on by a tick."""
        seconds, regressor = tick.seconds, self._regressor
        if not self._age:
            self._tables = np.multiply.outer([1.0, 0.0, 0.0, 0.0], tick.table)
            self._pose, self._acceleration, self._band = tick.position, tick.acceleration, 0 * tick.position
        self._age += seconds
        fast, slow, quick = [seconds / (each + seconds) for each in (TUNING.fast, TUNING.slow, TUNING.jitter)]
        # The tables are the low-passed [Y, τ], what that has moved by lately and very lately, and the input.
        lately, very_lately = (1 - slow, 1 - quick) if self._age >= SETTLING + seconds else (0.0, 0.0)
        transition = [
            [1 - fast, 0.0, 0.0, fast],
            [-fast * lately, lately, 0.0, fast * lately],
            [-fast * very_lately, 0.0, very_lately, fast * very_lately],
        ]
        self._tables[3], tables = tick.table, np.empty_like(self._tables)
        np.dot(transition, self._tables.reshape(4, -1), out=tables[:3].reshape(3, -1))
        self._tables = tables
        torques = self._parts.dot(tables[:3].reshape(-1, tables.shape[2]).T).reshape(4, 3, -1)
        residuals, frictions, wholes, rigids = torques[0], torques[1], torques[2], torques[3]
        self._last_jump = self._jump
        self.residual, self._jump, self.friction = residuals[0], residuals[1], frictions[0]
        moved = tick.position - self._pose
        self._pose = self._pose + slow * moved
        speed = (1 - slow) * max(np.abs(moved / regressor.robot.unit).tolist()) / TUNING.slow
        self.moving = min(speed / TUNING.least_speed, 1.0) ** 2
        if self.moving < 1:
            self._rested = tick.time
        self._acceleration = self._acceleration + quick * (tick.acceleration - self._acceleration)
        blur = TUNING.jitter * regressor.at_motors(self._acceleration)
        band = friction_band(self._arm, regressor, regressor.at_motors(tick.velocity), tick.load, blur)
        band = self._band = np.maximum(band, self._band + slow * (band - self._band))
        if not self._has_moved:
            # A guessed band would hide most touches. But a touched joint gives way against its effort, so
            # the guess is needed only where a joint goes with it, as its motor breaks it free.
            band = np.where(self._jump * moved > 0, band, 0)
        self.noise = self._noise.variance(self.moving, self._expected) + self._floor
        changes = np.square([band, frictions[1], wholes[1], rigids[2]])
        self.variance = self.noise + self.moving * self._misfit + _SHARES.dot(changes)
        if tick.efforts < len(band):
            self.noise = np.where(tick.measured, self.noise, UNMEASURED)
            self.variance[~tick.measured] = UNMEASURED

    def excuse(self) -> None:
        """Take a jump that `waits` for a change of load, which the bank will have taken up in two steps."""
        if self.waits:
            self._wait = _Wait(self._time + 2 * TUNING.step, is_excused=True)

    def test(self, tick: Tick, loads: Array, announcements: Announcements, gripping: Sequence[Tool]) -> bool:
        """Return whether the residual has just jumped. The covariance `loads` begins with that of φ.

        A load changes before its gripper is seen to move. So a jump that a load on one of the `gripping`
        tools could give `waits` for a moment, and counts from then unless it has been excused.
        """
        self._time = tick.time
        if self._wait and tick.time > self._wait.until:
            if not self._wait.is_excused:
                self.jumped = tick.time
            self._wait = None
        jump, limit, arm = self._jump, self._limits[tick.efforts], self._arm
        if not (self._noise.is_known and jump.dot(jump / self.variance) > limit / 2):
            return False
        # All that is unsure in θ counts too, such as friction at a joint's first reversal.
        rows, changes = self._tables[:2, :, :-1]
        unsure = self.moving * np.sqrt(arm.factors[PARAMETERS])[:, None] * changes
        loaded = changes[:, self._regressor.load_columns]
        covariance = (
            np.diag(self.variance) + unsure @ arm.covariance @ unsure.T + announcements.covariance(rows)
        )
        covariance += loaded @ loads[: loaded.shape[1], : loaded.shape[1]] @ loaded.T
        distance = self._distance(tick, covariance)
        has_jumped = bool(distance > limit)
        if has_jumped and gripping:
            self._wait_for_gripper(tick, covariance, gripping)
        if has_jumped or (distance > limit / 2 and tick.time > self._rested + TUNING.margin):  # starts jolt
            self.stirred = float(tick.time)
        if has_jumped or announcements.pending:
            self._tables[1] = 0  # so that the next change shows by itself
        if has_jumped:
            self.jumped = float(tick.time)
        return has_jumped

    def _distance(self, tick: Tick, covariance: Array) -> float:
        force, rest = force_distance(self._regressor, tick.position, self._jump, covariance)
        return force + TUNING.moment * rest

    def _wait_for_gripper(self, tick: Tick, covariance: Array, gripping: Sequence[Tool]) -> None:
        columns = [self._tables[0, :, tool.columns] @ tool.unknown for tool in gripping]
        with_loads = covariance + sum(each @ each.T for each in columns)
        if self._distance(tick, with_loads) > self._limits[tick.efforts]:
            self._wait = None
        elif tick.time > self.jumped + TUNING.margin:
            self._wait = _Wait(tick.time + TUNING.gripper_delay)

    def measure_noise(self, tick: Tick, touched: bool) -> None:
        """Count the newest jump as noise, unless a hit is near. Jumps that never pause are noise too."""
        if tick.time > self.jumped + TUNING.slow:
            self._quiet = tick.time
        if self.jumped + TUNING.margin < tick.time or self._quiet + TUNING.memory < tick.time:
            square = np.square(self._jump)
            if touched:  # a changing force is smooth, and noise is not
                square = np.minimum(square, np.square(TUNING.outlier * (self._jump - self._last_jump)))
            if self._noise.is_known:
                square = np.minimum(square, TUNING.outlier**2 * self.noise)
            self._noise.update(tick.seconds, self.moving, square)


_SHARES = np.square([TUNING.friction, TUNING.friction, TUNING.change, TUNING.glitch])
