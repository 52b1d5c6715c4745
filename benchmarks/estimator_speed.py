"""CPU time per sample at 1 kHz: the estimator beside the obvious way, and its growth with the joints.

The obvious way calls Pinocchio's regressor, filterpy's Kalman update and Y Σ Yᵀ on every sample, with as
many parameters. The estimator gets one sample per call, and its learner runs on the same core.
"""

import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pinocchio as pin
from filterpy.kalman import KalmanFilter
from threadpoolctl import threadpool_limits

from probdyn_ros import Estimator, Robot
from probdyn_ros.dynamics.urdf import read_urdf
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

URDFS = Path(__file__).parents[1] / "urdf"
SECONDS = 30
OBVIOUS_SAMPLES = 1000


def several(urdf, arms):
    """Return a URDF with copies of one arm side by side on a table."""
    robot = ET.fromstring('<robot name="several"><link name="table"/></robot>')
    for arm in range(arms):
        parts = ET.fromstring(urdf)
        children = {child.get("link") for child in parts.iter("child")}
        base = next(link.get("name") for link in parts.findall("link") if link.get("name") not in children)
        for element in parts.iter():
            key = {"link": "name", "joint": "name", "parent": "link", "child": "link"}.get(element.tag)
            if key:
                element.set(key, f"arm{arm}_{element.get(key)}")
        robot.extend(parts.findall("link") + parts.findall("joint"))
        mount = f'<parent link="table"/><child link="arm{arm}_{base}"/><origin xyz="{2 * arm} 0 0"/>'
        robot.append(ET.fromstring(f'<joint name="mount{arm}" type="fixed">{mount}</joint>'))
    return ET.tostring(robot, encoding="unicode")


def ours(robot, recording):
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
    print("joints  parameters  estimator µs  obvious µs  ratio")
    for urdf in (read_urdf(URDFS / "two_link.urdf"), seven, several(seven, 2), several(seven, 3)):
        arm = SimulatedArm(urdf, SimulationSettings(rate=1000.0, inertia_error=0.3))
        recording = track(arm, random_motion(arm.robot, SECONDS))
        fast, model = ours(Robot(urdf), recording)
        slow = obvious(Robot(urdf), recording, model)
        joints, size = len(arm.robot.joints), len(model.belief.mean)
        print(
            f"{joints:6}  {size:10}  {fast * 1e6:12.0f}  {slow * 1e6:10.0f}  {slow / fast:5.1f}", flush=True
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
