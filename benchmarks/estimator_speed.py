"""CPU time per sample at 1 kHz: the estimator beside the obvious way, and its growth with the joints.

The obvious way calls Pinocchio's regressor, filterpy's Kalman update and Y Σ Yᵀ on every sample, with as
many parameters. The estimator gets one sample per call, and its learner runs on the same core. Its
monitor always runs. A second run also reads the contact and the wrench after every sample.
"""

import time
from pathlib import Path

import numpy as np
import pinocchio as pin
from filterpy.kalman import KalmanFilter
from several_arms import several
from threadpoolctl import threadpool_limits

from probdyn_ros import Estimator, Robot
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

URDFS = Path(__file__).parents[1] / "urdf"
SECONDS = 30
OBVIOUS_SAMPLES = 1000


def ours(robot, recording, felt=False):
    samples = [
        sample._replace(
            position=sample.position.tolist(),
            velocity=sample.velocity.tolist(),
            effort=sample.effort.tolist(),
        )
        for sample in recording.samples()
    ]
    estimator = Estimator(robot)
    start = time.process_time()
    for sample in samples:
        if estimates := estimator.update(sample):
            _ = estimates.torque.mean, estimates.torque.covariance
        if felt:
            now = estimator.interaction()
            _ = now.contact, now.wrench
    return (time.process_time() - start) / len(samples), estimator.model


def obvious(robot, recording, model):
    joints, size = len(robot.joints), len(model.belief.mean)
    kalman = KalmanFilter(size, joints)
    kalman.x, kalman.P, kalman.R = model.prior.mean, model.prior.covariance, np.diag(model.noise_std**2)
    states = recording.position, recording.velocity, recording.acceleration
    rows = model.regressor.rows(*(state[:OBVIOUS_SAMPLES] for state in states))  # its drive columns come free
    start = time.process_time()
    for row, q, v, a, effort in zip(rows, *states, recording.effort, strict=False):
        row[:, : 10 * joints] = pin.computeJointTorqueRegressor(robot.model, robot.data, q, v, a)
        _ = row @ kalman.x, row @ kalman.P @ row.T + kalman.R
        kalman.update(effort, H=row)
    return (time.process_time() - start) / len(rows)


def main():
    seven = read_urdf(URDFS / "seven_joint.urdf")
    print("joints  parameters  estimator µs  obvious µs  ratio  with interaction()")
    for urdf in (read_urdf(URDFS / "two_link.urdf"), seven, several(seven, 2)):
        arm = SimulatedArm(urdf, SimulationSettings(rate=1000.0, inertia_error=0.3))
        recording = track(arm, random_motion(arm.robot, SECONDS))
        fast, model = ours(Robot(urdf), recording)
        slow = obvious(Robot(urdf), recording, model)
        joints, size = len(arm.robot.joints), len(model.belief.mean)
        feeling = ours(Robot(urdf), recording, felt=True)[0]
        ratios = f"{slow / fast:5.1f}  {slow / feeling:18.1f}"
        print(f"{joints:6}  {size:10}  {fast * 1e6:12.0f}  {slow * 1e6:10.0f}  {ratios}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
