"""The model's error is slow and a contact is sudden, so a contact shows first in a band-passed residual."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.model.spread import friction_band
from probdyn_ros.monitor.noise import Noise
from probdyn_ros.monitor.observer import Tick
from probdyn_ros.monitor.tuning import TUNING

UNHEARD = 1e12  # the variance of a joint without an effort
# What may be wrong of the friction band, of the torque's and friction's changes, and of a glitch.
_SHARES = np.zeros(12)
_SHARES[[2, 4, 7, 11]] = np.square([TUNING.band, TUNING.change, TUNING.friction_change, TUNING.glitch_change])


class Onset:
    """After each `take`, these describe the newest tick.

    `fast` is the low-passed table [Y, τ], and `sudden` its band-passed form. `residual` and `jump` (n,) are
    τ − Y θ for those two. `variance` (n,) is that of the jump, and the monitor's one measure of quick noise.
    `friction` (n,) is the predicted one, `measured` counts the efforts, and `moving` is between 0 and 1.
    """

    fast: Array
    sudden: Array
    residual: Array
    friction: Array
    measured: int
    jump: Array
    variance: Array

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._noise = Noise(len(regressor.robot.joints))
        self.moving = 0.0
        self.restart()

    @property
    def is_ready(self) -> bool:
        """Whether the filters have settled, and the noise has been measured."""
        return self.has_settled and self._noise.is_known

    @property
    def has_settled(self) -> bool:
        """Whether the filters have forgotten how they started."""
        return self._age > TUNING.settle

    def restart(self) -> None:
        """Forget the motion, but not the noise."""
        self._age = 0.0

    def believe(self, snapshot: Snapshot, mean: Array, learned: bool) -> None:
        """Take θ as `mean` from now on. Until the arm's motion is `learned`, its friction is a guess."""
        friction = mean * self._regressor.is_friction
        self._parts = np.array([np.append(part, 0) for part in (-mean, mean, friction, mean - friction)])
        self._parts[0, -1] = 1
        self._misfit = TUNING.misfit * snapshot.misfit * learned
        self._noise.expected = TUNING.first_noise * snapshot.noise * learned
        self._snapshot, self._learned = snapshot, learned
        self._floor = 1e-4 * snapshot.noise * learned + 1e-10

    def take(self, tick: Tick) -> None:
        """Move on by a tick."""
        seconds, regressor = tick.seconds, self._regressor
        if not self._age:
            self._tables = np.multiply.outer([1, 0, 0], tick.table)
            self._pose, self._acceleration, self._band = tick.position, tick.acceleration, 0 * tick.position
        self._age += seconds
        quick, slow = seconds / (TUNING.glitch + seconds), seconds / (TUNING.slow + seconds)
        fast = seconds / (TUNING.fast + seconds)
        # The tables are `fast`, and what it has moved by lately and very lately.
        change = fast * (tick.table - self._tables[0])
        self._tables = (self._tables + change) * np.array([1, 1 - slow, 1 - quick])[:, None, None]
        if self._age < TUNING.settle + seconds:
            self._tables[1:] = 0
        self.fast, self.sudden = self._tables[0], self._tables[1]
        # Under each of the four parts of θ in turn, the torque of the three tables.
        torques = (self._parts @ self._tables.reshape(-1, len(self._parts[0])).T).reshape(12, -1)
        self.residual, self.jump, self.friction = torques[0], torques[1], torques[6]
        self.measured = int(np.count_nonzero(tick.measured))

        moved = tick.position - self._pose
        self._pose = self._pose + slow * moved
        speed = (1 - slow) * max(np.abs(moved / regressor.robot.unit).tolist()) / TUNING.slow
        self.moving = min(speed / TUNING.least_speed, 1.0) ** 2
        self._acceleration = self._acceleration + quick * (tick.acceleration - self._acceleration)
        blur = TUNING.blur * regressor.at_motors(self._acceleration)
        band = friction_band(self._snapshot, regressor, regressor.at_motors(tick.velocity), tick.load, blur)
        self._band = np.maximum(band, self._band + slow * (band - self._band))
        # A guessed band would hide most touches. But a touched joint gives way against its effort, so
        # the guess is needed only where a joint goes with it, as its motor breaks it free.
        torques[2] = self._band if self._learned else self._band * (self.jump * moved > 0)
        self._heard = self._noise.variance(self.moving) + self._floor
        self.variance = self._heard + self.moving * self._misfit + _SHARES @ np.square(torques)
        if self.measured < len(self.variance):
            self.variance[~tick.measured] = UNHEARD

    def listen(self, seconds: float) -> None:
        """Count the newest jump as noise. One far above the noise counts for less."""
        square = self.jump * self.jump
        if self._noise.is_known:
            square = np.minimum(square, TUNING.outlier**2 * self._heard)
        self._noise.listen(seconds, self.moving, square)

    def change_since(self, table: Array) -> Array:
        """Return how far the residual (n,) is from that of an earlier table."""
        return (self.fast - table) @ self._parts[0]

    def rearm(self) -> None:
        """Take the present level as the old one, so that the next change shows by itself."""
        self._tables = self._tables * np.array([1, 0, 1])[:, None, None]
