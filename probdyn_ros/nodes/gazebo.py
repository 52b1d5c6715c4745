"""The node `probdyn_gazebo`: an arm in Gazebo Harmonic."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.nodes.common import run
from probdyn_ros.nodes.simulator.base import SimulatorBase
from probdyn_ros.settings.simulation import GazeboSettings, SimulationSettings
from probdyn_ros.simulation.gazebo import GazeboArm


class GazeboNode(SimulatorBase):
    """Gazebo's server, and on request its window in a second process."""

    def __init__(self) -> None:
        self._window: subprocess.Popen[bytes] | None = None
        super().__init__("probdyn_gazebo", GazeboSettings)

    def make_arm(self, urdf: str, settings: SimulationSettings) -> GazeboArm:
        gui = self.parameters.read(GazeboSettings).gui
        arm = GazeboArm(urdf, settings, gui, folder=Path(self.wiring.urdf).expanduser().parent)
        if gui:
            self._window = _open_window()
        return arm

    def close(self) -> None:
        if self._window:
            self._window.terminate()
            try:
                self._window.wait(3)
            except subprocess.TimeoutExpired:
                self._window.kill()


def _open_window() -> "subprocess.Popen[bytes]":
    """Start `gz sim -g`, which finds the server through the partition in the environment."""
    environment = dict(os.environ)
    environment["PATH"] = os.pathsep.join([str(Path(sys.prefix, "bin")), *os.get_exec_path()])
    for name, folder in (("OGRE_RESOURCE_PATH", "lib/OGRE"), ("OGRE2_RESOURCE_PATH", "lib/OGRE-Next")):
        if Path(sys.prefix, folder).is_dir():  # what activating a conda environment would set
            environment.setdefault(name, str(Path(sys.prefix, folder)))
    program = shutil.which("gz", path=environment["PATH"])
    if program is None:
        raise ProbdynError("the program gz is not on the PATH: install Gazebo's tools, or set 'gui' to false")
    if not (environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")):
        raise ProbdynError("there is no display for Gazebo's window: set DISPLAY, or set 'gui' to false")
    return subprocess.Popen([program, "sim", "-g"], env=environment, stdin=subprocess.DEVNULL)


def main() -> None:
    """Run the node."""
    run(GazeboNode)


if __name__ == "__main__":
    main()
