"""Does free motion ever trip a reflex with its default thresholds?

Run it after `make test-realtime`, with PROBDYN_REALTIME=build/realtime.
"""

import json
import logging
import sys
from itertools import product, takewhile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

from contact_support import CYCLE, Felt, gains, pick_and_place, picks
from mujoco_support import SENSORED, Build, Scene, geared, taught
from realtime_support import Core

from probdyn_ros import ControllerSettings, Estimator, Robot, fit, open_recording
from probdyn_ros.control.reflex import Reflex

RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "recordings"
SECONDS = 600


def picking(kind: type, build: Build) -> str:
    """Pick and place a usual load at full speed in MuJoCo."""
    scene, model = Scene(build=build, period=CYCLE), taught(build)
    controller, mass = kind(model, **gains(build)), model.regressor.mount.usual_force / 9.81
    pick_and_place(scene, controller, takewhile(lambda _: scene.time < SECONDS, picks(scene, seed=1)), mass)
    return f"{mass:.1f} kg for {scene.time:.0f} s: {controller.fault or 'no fault'}"


def replaying(folder: Path, names: list[str]) -> int:
    """Return the number of samples that would trip the Python controller's. A test covers the C++ one."""
    lesson = list(open_recording(folder / "learn.csv.gz").samples())
    model, trips = fit([lesson], Robot.from_file(folder / "robot.urdf", joints=lesson[0].names)), 0
    reflex = Reflex(model.robot, ControllerSettings())
    for name in names:
        estimator = Estimator.from_model(model)
        for sample in open_recording(folder / f"{name}.csv.gz").samples():
            estimator.update(sample)
            if (now := estimator.interaction()).contact:
                # The node gives it the force on the touched link, and a program may give that on the tool.
                for wrench in (now.residual.at_link[1], now.residual.at_tool):
                    reflex.feel(wrench.mean[:3], wrench.covariance[:3, :3], -now.torque)
                    trips += bool(reflex.check(may_float=False))
                    reflex.clear()
    return trips


def main() -> None:
    """Print a line for each case."""
    logging.disable(logging.WARNING)
    for name, case in json.loads((RECORDINGS / "contact_cases.json").read_text()).items():
        if not name.endswith("touched"):
            print(f"{name}: {replaying(RECORDINGS / name, case['watch'])} trips", flush=True)
    builds = {"sensored": SENSORED, "geared": geared(RECORDINGS)}
    for kind, name in product((Core, Felt), builds):
        print("C++" if kind is Core else "Python", name, picking(kind, builds[name]), flush=True)


if __name__ == "__main__":
    main()
