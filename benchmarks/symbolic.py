"""Time M, C and G beside moro, and `probdyn derive --python` on real arms.

Each derivation runs in a fresh process with a time limit. It is timed from the table to the three SymPy
matrices, without imports, and the two libraries' results are then compared at one state.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pinocchio as pin
import sympy as sp
from sympy.physics.mechanics import dynamicsymbols

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.symbolic import SymbolicRobot

RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "recordings"
d1, a2, a3, d4, d6, g = sp.symbols("d1 a2 a3 d4 d6 g")
RIGHT = sp.pi / 2
ELBOW = [(0, RIGHT, d1), (a2, 0, 0), (a3, 0, 0)]
TABLES = {
    "planar, 2 joints": [(a2, 0, 0), (a3, 0, 0)],
    "spatial, 3 joints": ELBOW,
    "spatial, 6 joints": [*ELBOW[:2], (a3, RIGHT, 0), (0, -RIGHT, d4), (0, RIGHT, 0), (0, 0, d6)],
}


def derive(library, case):
    """Return the seconds taken, and all entries at one state. Masses, tensors and lengths are symbols."""
    import moro

    numbers = range(1, len(TABLES[case]) + 1)
    q = [dynamicsymbols(f"q{i}") for i in numbers]
    table = [(*row, variable) for row, variable in zip(TABLES[case], q, strict=True)]
    masses = [sp.Symbol(f"m{i}") for i in numbers]
    centers = [(-sp.Symbol(f"c{i}"), 0, 0) for i in numbers]
    tensors = [sp.diag(*sp.symbols(f"Ixx{i} Iyy{i} Izz{i}")) for i in numbers]
    gravity = (0, -g, 0) if case.startswith("planar") else (0, 0, -g)
    properties = {"masses": masses, "centers": centers, "inertias": tensors, "gravity": gravity}

    start = time.perf_counter()
    if library == "moro":
        other = moro.Robot(*table)
        other.masses, other.cm_positions, other.inertia_tensors, other.gravity = properties.values()
        results = other.inertia_matrix(), other.coriolis_matrix(), other.gravity_vector()
    else:
        robot = SymbolicRobot.from_dh(table, **properties)
        results = robot.mass_matrix(), robot.coriolis_matrix(), robot.gravity_torque()
    seconds = time.perf_counter() - start

    robot, random = SymbolicRobot.from_dh(table, **properties), np.random.default_rng(0)
    constants = {symbol: random.uniform(0.2, 1) for symbol in robot.symbols}
    position, velocity = random.normal(size=(2, len(q)))
    values = [robot.at(result, position, velocity, constants=constants) for result in results]
    return seconds, [float(entry) for matrix in values for entry in matrix]


def in_process(library, case, limit):
    """Return what `derive` does, or None if it has not ended within the limit."""
    command = [sys.executable, __file__, "--one", library, case]
    try:
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=limit, check=True).stdout)
    except subprocess.TimeoutExpired:
        return None


def compare(limit):
    print("| arm | ours, s | moro, s | ratio | largest difference |\n| --- | --- | --- | --- | --- |")
    for case in TABLES:
        ours, theirs = (in_process(library, case, limit) for library in ("ours", "moro"))
        cells = [f"{result[0]:.3g}" if result else f"stopped at {limit:g}" for result in (ours, theirs)]
        if ours and theirs:
            cells += [f"{theirs[0] / ours[0]:.0f}", f"{np.abs(np.subtract(ours[1], theirs[1])).max():.0e}"]
        else:
            cells += ["", ""]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def real_arms(limit):
    print("\n| URDF | joints | whole command, s | kB | largest difference from Pinocchio |")
    print("| --- | --- | --- | --- | --- |")
    for urdf in sorted(RECORDINGS.glob("*/robot.urdf")):
        recording = open_recording(next(urdf.parent.glob("learn.csv*")))
        robot = Robot.from_file(urdf, next(iter(recording.samples())).names)
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "dynamics.py"
            command = ["derive", str(urdf), "--python", str(out), "--joints", *robot.joints]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "probdyn_ros", *command],
                capture_output=True,
                timeout=limit,
                check=True,
            )
            seconds, size, code = time.perf_counter() - start, out.stat().st_size, runpy.run_path(str(out))
        errors = []
        for q, v in np.random.default_rng(0).uniform(-2, 2, (20, 2, len(robot.joints))):
            coriolis = pin.computeCoriolisMatrix(robot.model, robot.data, robot.configuration(q), v)
            errors += [*(code["coriolis_matrix"](q, v) - coriolis).flat]
            errors += [*(code["mass_matrix"](q) - robot.mass_matrix(q)).flat]
            errors += [*(code["gravity"](q) - robot.gravity_torque(q))]
        cells = f"{len(robot.joints)} | {seconds:.1f} | {size / 1000:.0f} | {np.abs(errors).max():.0e}"
        print(f"| {urdf.parent.name} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=180, help="seconds for each process")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(derive(*arguments.one)))
    else:
        compare(arguments.limit)
        real_arms(arguments.limit)
