"""The node `probdyn_simulator`: the built-in simulated arm."""

import numpy as np
from geometry_msgs.msg import Vector3

from probdyn_ros.nodes.common import run
from probdyn_ros.nodes.simulator.base import SimulatorBase
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm

MOST_FORCE = 1e5  # N


class SimulatorNode(SimulatorBase):
    """The built-in arm, which can also be pushed."""

    arm: SimulatedArm

    def __init__(self) -> None:
        super().__init__("probdyn_simulator")
        self.create_subscription(Vector3, "~/tool_force", self._push, 10)

    def make_arm(self, urdf: str, settings: SimulationSettings) -> SimulatedArm:
        return SimulatedArm(urdf, settings)

    def _push(self, message: Vector3) -> None:
        force = np.array([message.x, message.y, message.z])
        if (np.abs(force) < MOST_FORCE).all():
            self.arm.tool_force = force if force.any() else None
        else:
            self.warn(f"refused a force that is not finite or over {MOST_FORCE:g} N")


def main() -> None:
    """Run the node."""
    run(SimulatorNode)
