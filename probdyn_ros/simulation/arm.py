"""The built-in simulated arm."""

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.friction import dry_friction, next_velocity
from probdyn_ros.simulation.plant import Plant

LONGEST_STEP = 0.004  # s
END_STOP = 1e9  # N·m; a joint's limit acts as this much friction in one direction


class SimulatedArm(Plant):
    """Pinocchio's rigid-body dynamics with friction that sticks and end stops, by semi-implicit Euler.

    These may be set while it runs: `friction_scale`, one value or (n,), multiplies dry and viscous friction;
    `tool_force` (3,) in N pushes on the tool's origin, along the axes of the URDF's root link.
    """

    def __init__(self, urdf: str, settings: SimulationSettings | None = None) -> None:
        super().__init__(urdf, settings or SimulationSettings(), LONGEST_STEP)
        self.friction_scale: float | Array = 1.0
        self.tool_force: Array | None = None
        self._tool_index = self.truth.model.getFrameId(self.tool.name, pin.FrameType.BODY)

    def sliding_friction(self, position: Array, velocity: Array) -> Array:
        """Return the torque (..., n) that friction takes in steady motion, before `friction_scale`."""
        dry = self.truth.friction * dry_friction(position, velocity) * np.sign(velocity)
        return dry + self.truth.damping * velocity

    def external_torque(self) -> Array:
        """Return the torque (n,) that `tool_force` puts on the joints."""
        if self.tool_force is None:
            return np.zeros_like(self.position)
        jacobian = self.truth.frame_jacobian(self.position, self._tool_index)
        return np.asarray(self.tool_force, dtype=float) @ jacobian[:3]

    def _integrate(self) -> None:
        truth, count = self.truth, len(self.position)
        for _ in range(self._substeps):
            position, velocity = self.position, self.velocity
            matrix = truth.mass_matrix(position) / self._dt
            bias = truth.inverse_dynamics(position, velocity, np.zeros(count))
            drive = self._drive() - bias + matrix @ velocity
            if self.tool_force is not None:
                drive += self.external_torque()
            matrix.flat[:: count + 1] += self.friction_scale * truth.damping
            dry = self.friction_scale * truth.friction * dry_friction(position, velocity)
            forward = np.where(position >= truth.upper, dry + END_STOP, dry)
            backward = np.where(position <= truth.lower, dry + END_STOP, dry)
            self.velocity = next_velocity(matrix, drive, forward, backward, velocity)
            self.position = position + self._dt * self.velocity
