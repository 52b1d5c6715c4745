"""Linearisation against Monte Carlo: on a scalar equation, and on the seven-joint arm after learning.

python benchmarks/propagation.py [--draws N]
"""

import argparse
import time
from collections import deque
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from probdyn_ros.analysis.propagation.methods import propagate
from probdyn_ros.analysis.propagation.sensitivity import Equation, linearised, sampled
from probdyn_ros.estimator.batch import fit
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.settings.analysis import PropagationSettings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

URDF = Path(__file__).resolve().parents[1] / "urdf" / "seven_joint.urdf"


def scalar() -> None:
    system = Equation(lambda q, v, theta, t: (1 - theta[:, 1:] * np.sin(q)) / theta[:, :1], 0.001)
    belief, rest = Gaussian([1.5, 0.8], [0.04, 0.01]), np.zeros(2)
    print("a q'' + b sin q = 1: std of q at 1 s")
    for name, redrawn in (("linearised", False), ("redrawn at each step", True)):
        print(
            f"  {name:28}{deque(linearised(system, rest, belief, 1000, redrawn), 1)[0][1][0, 0] ** 0.5:.5f}"
        )
    last = deque(sampled(system, rest, belief.draw(200_000, seed=0), 1000), 1)[0]
    print(f"  {'Monte Carlo, 200,000 draws':28}{last[:, 0].std():.4f}")


def seven_joints(draws: int) -> None:
    arm = SimulatedArm(URDF.read_text(), SimulationSettings(inertia_error=0.3, load_mass=2, seed=1))
    model = fit([track(arm, random_motion(arm.robot, 60, seed=0)).samples()], arm.robot)
    started = time.process_time()
    result = propagate(model, random_motion(arm.robot, 4, seed=1), PropagationSettings(draws=draws))
    print(f"\nSeven joints, 60 s learned, 4 s run, {draws} draws: {time.process_time() - started:.0f} s")
    print("std of the position in mrad, RMS over the run; their ratio, and its median over time")
    print("joint     linearised  Monte Carlo  ratio  median  part at  URDF's drift")
    for index, joint in enumerate(result.joints):
        stds = np.array([spread.std[1:, index] for spread in (result.linearised, result.monte_carlo)])
        linear, carlo = 1e3 * np.sqrt(np.mean(stds**2, axis=1))
        drift = 1e3 * np.abs(result.urdf_drift[:, index]).max()
        print(
            f"{joint:10}{linear:10.4f}{carlo:13.4f}{carlo / linear:7.3f}{np.median(stds[1] / stds[0]):8.3f}"
            f"{result.parting[index]:9.2f}{drift:14.1f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    with threadpool_limits(1):
        seven_joints(parser.parse_args().draws)
        scalar()
