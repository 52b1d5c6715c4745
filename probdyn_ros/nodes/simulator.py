"""The node `probdyn_simulator`: the built-in simulated arm."""

from probdyn_ros.nodes.common import run
from probdyn_ros.nodes.simulator_base import SimulatorBase
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm


class SimulatorNode(SimulatorBase):
    """The built-in arm."""

    def __init__(self) -> None:
        super().__init__("probdyn_simulator")

    def make_arm(self, urdf: str, settings: SimulationSettings) -> SimulatedArm:
        return SimulatedArm(urdf, settings)


def main() -> None:
    """Run the node."""
    run(SimulatorNode)


if __name__ == "__main__":
    main()
