"""A position-controlled arm that tracks perfectly. Its efforts are Pinocchio's, and none of our code's."""

from functools import cache
from pathlib import Path

import numpy as np
import pinocchio as pin
from simulation_support import body, joint

from probdyn_ros import Estimator, Motion, Robot, fit, predict, random_motion
from probdyn_ros.estimator.estimates import Estimates

SEVEN = (Path(__file__).resolve().parents[2] / "urdf" / "seven_joint.urdf").read_text()
BENT = np.array([0, 0.8, 0, -0.9, 0, 0.6, 0])
LIMIT = '<limit lower="-2.5" upper="2.5" effort="100" velocity="3"/>'
SLIDE = '<limit lower="-0.5" upper="0.5" effort="2000" velocity="1"/>'

GANTRY = "".join(
    [
        '<robot name="gantry"><link name="base"/>',
        *(body(name, mass) for name, mass in (("bridge", 40.0), ("saddle", 12.0), ("quill", 5.0))),
        joint("x", "prismatic", "base", "bridge", "1 0 0", SLIDE),
        joint("y", "prismatic", "bridge", "saddle", "0 1 0", SLIDE),
        joint("z", "prismatic", "saddle", "quill", "0 0 1", SLIDE),
        "</robot>",
    ]
)
TWO_ARMS = "".join(
    [
        '<robot name="pair"><link name="left0"/>',
        *(
            body(f"{side}{index + 1}", 3.0 - 0.5 * index)
            + joint(
                f"{side}_{index}", "revolute", f"{side}{index}" if index else "left0", f"{side}{index + 1}",
                ("0 0 1", "0 1 0", "0 1 0", "1 0 0")[index], LIMIT,
            )
            for side in ("left", "right")
            for index in range(4)
        ),
        "</robot>",
    ]
)  # fmt: skip


class Cell:
    """The links are 15 % heavier than the URDF's. Friction and noise go by each joint's effort limit."""

    def __init__(self, urdf=SEVEN, friction=0.004, noise=0.001, seed=0):
        self.robot, self.arm = Robot(urdf), pin.buildModelFromXML(urdf)
        self.bare = [pin.Inertia(1.15 * i.mass, i.lever, 1.15 * i.inertia) for i in self.arm.inertias]
        self.friction, self.noise = friction * self.robot.effort_limit, noise * self.robot.effort_limit
        self.random, self.data = np.random.default_rng(seed), self.arm.createData()

    def jacobian(self, position, link):
        frame = self.arm.getFrameId(link)
        found = pin.computeFrameJacobian(self.arm, self.data, position, frame, pin.LOCAL_WORLD_ALIGNED)
        return found.copy()

    def record(self, motion, load=None, force=None, link=None, start=1.0):
        """`load(t)` in kg is 0.1 m along the z of `link`, and `force(t)` (3,) or None acts at its origin."""
        link, effort = link or self.robot.links[-1], []
        frame = self.arm.frames[self.arm.getFrameId(link)]
        for index, inertia in enumerate(self.bare):
            self.arm.inertias[index] = inertia
        for time, *state in zip(
            motion.time, motion.position, motion.velocity, motion.acceleration, strict=True
        ):
            mass = float(load(time)) if load else 0.0
            part = frame.placement.act(pin.Inertia(mass, np.array([0, 0, 0.1]), 0.002 * mass * np.eye(3)))
            self.arm.inertias[frame.parentJoint] = self.bare[frame.parentJoint] + part
            effort.append(pin.rnea(self.arm, self.data, *state).copy())
            if force and (push := force(time)) is not None:
                effort[-1] -= np.array(push) @ self.jacobian(state[0], link)[:3]
        effort += self.friction * (np.tanh(motion.velocity / 0.005) + motion.velocity)
        jitter = self.random.normal(size=(3, *effort.shape))
        position, velocity = motion.position + 1e-5 * jitter[0], motion.velocity + 1e-3 * jitter[1]
        effort += self.noise * jitter[2]
        return Motion(motion.joints, motion.time + start, position, velocity, motion.acceleration, effort)

    def moving(self, seconds, seed=1, **options):
        return random_motion(self.robot, seconds, seed=seed, **options)

    def resting(self, seconds, pose=BENT, rate=100.0):
        return random_motion(self.robot, seconds, size=0, center=pose, rate=rate)


@cache
def taught(urdf=SEVEN):
    """The model of a `Cell` after 30 s of varied motion."""
    cell = Cell(urdf)
    return fit([cell.record(cell.moving(30, seed=0)).samples()], cell.robot)


def tilted_cell(degrees):
    """A `Cell` whose base leans that far, about neither of its axes."""
    cell, angle = Cell(), np.radians(degrees)
    cell.arm.gravity.linear = 9.81 * np.array([0.6 * np.sin(angle), 0.8 * np.sin(angle), -np.cos(angle)])
    return cell


@cache
def tilted(degrees):
    """Its model after 14 s of varied motion."""
    cell = tilted_cell(degrees)
    return fit([cell.record(cell.moving(14, seed=0)).samples()], cell.robot)


def chained(*motions):
    """The motions one after another, at the pace of the first."""
    columns = [
        np.concatenate([getattr(motion, name) for motion in motions])
        for name in ("position", "velocity", "acceleration")
    ]
    return Motion(motions[0].joints, np.arange(len(columns[0])) * motions[0].time[1], *columns)


def watch(model, recording, events=None):
    """Return the estimator, and its interaction after each sample. `events` maps times to calls on it."""
    estimator = model if isinstance(model, Estimator) else Estimator.from_model(model)
    pending, felt = sorted((events or {}).items()), []
    for time, sample in zip(recording.time - recording.time[0], recording.samples(), strict=True):
        if pending and time >= pending[0][0]:
            pending.pop(0)[1](estimator)
        estimator.update(sample)
        felt.append(estimator.interaction())
    return estimator, felt


def column(felt, name):
    return np.array([getattr(each, name) for each in felt])


def predicted(model, recording):
    return Estimates.join(list(predict(model, recording.samples())))


def rms(values):
    return np.sqrt(np.nanmean(np.square(values), axis=0))
