"""A simulated day of rest, one repeated motion and drifting friction.

The seven-joint arm first learns a varied motion. Then it rests for 40 minutes and repeats one small move for
20, each hour, while its friction falls by a third as it warms and comes part of the way back as it cools.
At the end its model meets an unrelated motion, beside a model freshly trained on the arm as it is then.

`--quick` takes a fifth of the time. It leaves out all but the ends of each rest, in which nothing is learned,
and blends the repeated move from two simulated runs, with fresh noise and at half the rate.
"""

import argparse
import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import trange

from probdyn_ros import Estimator, Motion, Robot, predict
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

URDF = read_urdf(Path(__file__).parents[1] / "urdf" / "seven_joint.urdf")
SETTINGS = SimulationSettings(rate=100.0, inertia_error=0.3)
PIECE = 10.0  # s; the repeated move, or a stretch of rest
WARM, COOL, TIME_CONSTANT = 0.65, 0.85, 900.0


class Patient(Estimator):
    """Its estimates come in long blocks, which halves the run. Learning does not depend on the blocks."""

    _frame_seconds = 0.5


def feed(estimator, recording):
    """Return the number of samples flagged as contact."""
    return sum(block.contact.sum() for block in map(estimator.update, recording.samples()) if block)


def rest(arm):
    """Return what the sensors of the stuck arm report, which needs no dynamics."""
    time = arm.time + np.arange(round(PIECE * SETTINGS.rate)) / SETTINGS.rate
    arm.stamp += round(PIECE * 1e9)
    state = np.broadcast_to([arm.position, 0 * arm.position, arm.effort], (len(time), 3, len(arm.position)))
    position, velocity, effort = arm.sensed(state).transpose(1, 0, 2)
    return Motion(arm.robot.joints, time, position, velocity, 0 * velocity, effort)


def noiseless_runs(motion):
    """Return position, velocity and effort (2, N, 3, n) along a motion, at a friction of `WARM` and of 1."""
    runs = []
    for scale in (WARM, 1.0):
        arm = SimulatedArm(URDF, replace(SETTINGS, position_noise=0.0, velocity_noise=0.0, effort_noise=0.0))
        arm.friction_scale = scale
        run = track(arm, motion)
        runs.append(np.stack([run.position, run.velocity, run.effort], axis=1)[:-1:2])
    return runs


def blended(arm, runs):
    """Return what the sensors report along the repeated move, at the arm's present friction."""
    state = runs[0] + (arm.friction_scale - WARM) / (1 - WARM) * (runs[1] - runs[0])
    time = arm.time + np.arange(len(state)) * PIECE / len(state)
    arm.stamp += round(PIECE * 1e9)
    arm.position, _, arm.effort = state[-1]
    position, velocity, effort = arm.sensed(state).transpose(1, 0, 2)
    return Motion(arm.robot.joints, time, position, velocity, 0 * velocity, effort)


def judge(model, recording):
    """Return the RMS error per joint, less the sensor's noise, and the coverage."""
    blocks = list(predict(model, recording.samples()))
    residual = np.concatenate([block.external for block in blocks])
    std = np.concatenate([block.torque.std for block in blocks])
    smooth = residual[: len(residual) // 10 * 10].reshape(-1, 10, residual.shape[1]).mean(axis=1)
    return np.sqrt(np.mean(smooth**2, axis=0)), np.mean(np.abs(residual) < 1.96 * std)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    hours, quick = options.hours, options.quick
    arm, robot = SimulatedArm(URDF, SETTINGS), Robot(URDF)
    varied, unrelated = random_motion(robot, 60, seed=1), random_motion(robot, 30, seed=2)
    repeated = random_motion(robot, PIECE, seed=3, size=0.5)
    runs, estimator = noiseless_runs(repeated), Patient(robot)
    feed(estimator, track(arm, varied))

    print("hour  friction  error / fresh  covered  flagged  least eigenvalue  peak MB")
    flagged = 0
    for hour in range(1, hours + 1):
        for piece in trange(round(3600 / PIECE), leave=False, disable=None):
            working = piece * PIECE >= 2400
            arm.friction_scale += ((WARM if working else COOL) - arm.friction_scale) * PIECE / TIME_CONSTANT
            if working:
                flagged += feed(estimator, blended(arm, runs) if quick else track(arm, repeated))
            elif quick and 0 < piece * PIECE < 2400 - PIECE:
                arm.stamp += round(PIECE * 1e9)
            else:
                flagged += feed(estimator, rest(arm))
        if hour > 1 and hour % 4 and hour < hours:
            continue

        twin = SimulatedArm(URDF, SETTINGS)
        twin.friction_scale = arm.friction_scale
        fresh = Patient(robot)
        feed(fresh, track(twin, varied))
        fresh.flush()
        test = track(twin, unrelated)
        (error, covered), (best, _) = judge(estimator.model, test), judge(fresh.model, test)
        ratio = np.exp(np.mean(np.log(error / best)))
        belief = estimator.model.belief
        free = np.flatnonzero(belief.std)  # the payload's are pinned until there is one
        least = np.linalg.eigvalsh(
            (belief.covariance[free][:, free] / belief.std[free]).T / belief.std[free]
        )[0]
        print(
            f"{hour:4}  {arm.friction_scale:8.2f}  {ratio:13.3f}  {covered:7.1%}"
            f"  {flagged / estimator.guard.accepted:7.3%}  {least:16.1e}"
            f"  {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:7.0f}",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
