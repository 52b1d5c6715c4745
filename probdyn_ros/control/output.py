"""From a wanted torque to a command. Every command passes through here."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.blend import BlendedModel
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.driver_load import DriverLoad
from probdyn_ros.control.limits import Limits, clip


class Output:
    """`last` (n,) is the last command, or None before the first. The arm `is_released` while none is sent.

    `whole` is the last command with the gravity that the driver is said to add, and `load` what else it adds.
    """

    def __init__(self, limits: Limits, driver: Driver, model: BlendedModel) -> None:
        self._limits, self.driver, self._model = limits, driver, model
        self.load, self.whole = DriverLoad(limits.effort), 0 * limits.effort
        self.last: Array | None = None
        self.is_released = self._has_reached = True

    def command(self, torque: Array, position: Array, seconds: float) -> Array | None:
        """Return the command (n,) for a torque at a pose, `seconds` after the last.

        The effort limit holds both for the command and for its sum with what the driver adds for gravity.
        A torque that is not finite repeats the last command.
        """
        limit, driver = self._limits.effort, self.driver
        gravity = driver.gravity(position)
        wanted = clip(torque, limit) - gravity
        if driver.bare:
            tool = gravity - driver.bare.gravity_torque(position)
            wanted -= self.load.carried(self._model.load_gravity(position) - tool)
        wanted = clip(wanted, limit)
        self.is_released, self._has_reached = False, True
        if not np.isfinite(wanted).all():
            return self.last
        if self.last is not None:
            change, most = wanted - self.last, self._limits.effort_rate * seconds
            if (np.abs(change) > most).any():
                wanted, self._has_reached = self.last + clip(change, most), False
        self.last, self.whole = wanted, wanted + gravity
        return wanted

    def release(self, position: Array, seconds: float) -> Array | None:
        """Return the next command on the way to gravity support at a pose, or None once there."""
        if self.is_released or self.last is None:
            self.is_released = True
            return None
        command = self.command(self._model.gravity(position), position, seconds)
        self.is_released = self._has_reached
        return command
