"""The designed motion against the published, optimised one of the UR10e, and the time that designing takes.

python benchmarks/excitation.py
"""

import time
from dataclasses import replace
from importlib.metadata import files
from itertools import combinations
from pathlib import Path

import numpy as np
import pinocchio as pin
from threadpoolctl import threadpool_limits

from probdyn_ros.analysis.excitation.design import excite
from probdyn_ros.analysis.excitation.information import information_gain
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.batch import fit
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.analysis import ExcitationSettings

UR10E = Path(__file__).resolve().parents[2] / "shared" / "recordings" / "ur10e"


def against_published() -> None:
    robot = Robot.from_file(UR10E / "robot.urdf")
    whole = read_motion(UR10E / "learn.csv.gz", robot)
    limits = ExcitationSettings(
        lower=whole.position.min(axis=0),
        upper=whole.position.max(axis=0),
        max_velocity=np.abs(whole.velocity).max(axis=0),
        max_acceleration=np.abs(whole.acceleration).max(axis=0),
        no_collision_check=True,
    )
    fields, since = ("time", "position", "velocity", "acceleration"), whole.time - whole.time[0]
    windows = [
        replace(whole, effort=None, **{f: getattr(whole, f)[abs(since - start - 15) <= 15] for f in fields})
        for start in range(int(since[-1]) - 29)
    ]
    learned = fit([open_recording(UR10E / "fourier.csv.gz").samples()], robot)
    print("Rise in the log-determinant of the precision, within the ranges of ur10e/learn")
    print(f"belief          designed, 30 s  published, best 30 s  published, all {since[-1]:.0f} s  CPU s")
    for name, model in (("URDF prior", Model.from_urdf(robot)), ("after fourier", learned)):
        started = time.process_time()
        motion = excite(model, 30, limits).motion
        seconds, best = time.process_time() - started, max(information_gain(model, w) for w in windows)
        gains = information_gain(model, motion), best, information_gain(model, whole)
        print(f"{name:15}{gains[0]:15.1f}{gains[1]:22.1f}{gains[2]:21.1f}{seconds:7.1f}")


def with_meshes() -> None:
    print("\n30 s clear of the floor, a box and the arm itself, by the meshes of example-robot-data")
    print("robot             gain  unchecked  CPU s")
    for name in ("ur5_robot.urdf", "panda.urdf"):
        path = next(Path(file.locate()) for file in files("example-robot-data") if file.name == name)
        robot = Robot.from_file(path)
        model = Model.from_urdf(Robot(robot.urdf, np.array(robot.joints)[~robot.prismatic].tolist()))
        settings = ExcitationSettings(mesh_path=map(str, path.parents), box=(0.3, 0.2, 0, 0.6, 0.5, 0.5))
        started = time.process_time()
        result = excite(model, 30, settings)
        seconds = time.process_time() - started
        free = excite(model, 30, ExcitationSettings(start=result.motion.position[0], no_collision_check=True))
        print(f"{name:16}{result.gain:6.1f}{free.gain:11.1f}{seconds:7.1f}")


def with_detailed_meshes() -> None:
    """The result is checked by the meshes themselves, at every tenth row."""
    path = next(Path(file.locate()) for file in files("example-robot-data") if file.name == "so101.urdf")
    robot, folders = Robot.from_file(path), [*map(str, path.parents)]
    started = time.process_time()
    poses = excite(Model.from_urdf(robot), 6, ExcitationSettings(mesh_path=folders)).motion.position[::10]
    seconds = time.process_time() - started
    shapes = pin.buildGeomFromUrdf(robot.model, str(path), pin.GeometryType.COLLISION, package_dirs=folders)
    joints = [shape.parentJoint for shape in shapes.geometryObjects]
    for first, second in combinations(range(len(joints)), 2):
        if abs(joints[first] - joints[second]) > 1:
            shapes.addCollisionPair(pin.CollisionPair(first, second))
    data = shapes.createData()
    hits = sum(pin.computeCollisions(robot.model, robot.data, shapes, data, pose, True) for pose in poses)
    print(f"\n6 s of an SO-101: {seconds:.1f} s of CPU, and {hits} of {len(poses)} poses collide")


if __name__ == "__main__":
    with threadpool_limits(1):
        against_published()
        with_meshes()
        with_detailed_meshes()
