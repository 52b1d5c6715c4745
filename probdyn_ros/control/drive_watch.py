"""What the drives have made of the last command."""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.blend import BlendedModel
from probdyn_ros.control.fault import Cause, Fault
from probdyn_ros.control.lateness import Lateness
from probdyn_ros.control.limits import Limits
from probdyn_ros.control.measurement import Measurement
from probdyn_ros.control.output import Output
from probdyn_ros.control.trajectory import State
from probdyn_ros.dynamics.robot import Robot


class DriveWatch:
    """Set `planned` (n,) to the feedforward in each command. `rotors` (n, n) is their inertia."""

    def __init__(self, robot: Robot, limits: Limits, model: BlendedModel, rotors: Array) -> None:
        self.planned: Array | None = None
        self._robot, self._model, self._rotors = robot, model, rotors
        self._lateness = Lateness(limits.effort)

    def check(
        self, output: Output, arm: Measurement, goal: State, effort: ArrayLike | None, seconds: float
    ) -> Fault | None:
        """Show the output's load what the driver has added, and return why feedback cannot go on, if so."""
        if self.planned is None:
            return None
        status, friction = self._model.status, self._model.drivers_friction(goal.velocity)
        sent, surplus = output.whole + friction, np.full_like(friction, np.nan)
        if effort is not None and status.effort_scale and np.shape(effort) == sent.shape:
            torque = np.multiply(effort, status.effort_scale)
            unreported = self._robot.gravity_torque(arm.position) if status.effort_without_gravity else 0.0
            surplus = output.load.observe(torque, sent - unreported, status.effort_lag, seconds)

        def momentum() -> Array:
            return (self._model.mass_matrix(arm.position) + self._rotors) @ (arm.velocity - goal.velocity)

        speed = np.abs(arm.velocity / self._robot.unit).max()
        if self._lateness.check((sent, self.planned + friction, surplus), momentum, speed, seconds):
            return Fault(Cause.COMMANDS_LATE)
        return None
