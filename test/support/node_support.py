"""A two-link arm's joint states, with torques from Pinocchio, for the tests of the estimator node."""

import numpy as np
import pinocchio as pin

from probdyn_ros.base.resources import resource
from probdyn_ros.signals.sample import Sample

URDF = resource("urdf", "two_link.urdf")
JOINTS = ["joint1", "joint2"]
START = 1000 * 10**9


def true_torque(position, velocity, acceleration, heavier=1.0, load=0.0):
    """The torque of the URDF's arm with all its masses scaled, and a point mass on its tool."""
    model = pin.buildModelFromUrdf(str(URDF))
    for index in (1, 2):
        parameters = model.inertias[index].toDynamicParameters()
        model.inertias[index] = pin.Inertia.FromDynamicParameters(heavier * parameters)
    tool = model.frames[model.getFrameId("tool_mount")].placement
    model.appendBodyToJoint(2, pin.Inertia(load, np.zeros(3), np.zeros((3, 3))), tool)
    data = model.createData()
    rows = zip(*map(np.atleast_2d, (position, velocity, acceleration)), strict=True)
    return np.array([pin.rnea(model, data, *row).copy() for row in rows])


def motion(time):
    rate = np.array([[1.1, 1.7], [2.9, 3.7]])
    phase = np.asarray(time)[:, None, None] * rate
    size = np.array([[0.9], [0.3]])
    waves = np.sin(phase), rate * np.cos(phase), -(rate**2) * np.sin(phase)
    return [(size * wave).sum(axis=1) for wave in waves]


def samples(start, end, heavier=1.3, load=0.0, push=0.0, rate=100):
    """The joint states from `start` to `end` seconds."""
    steps = np.arange(round(start * rate), round(end * rate))
    position, velocity, acceleration = motion(steps / rate)
    effort = true_torque(position, velocity, acceleration, heavier, load) + push
    effort += 0.02 * np.random.default_rng(steps[0]).standard_normal(effort.shape)
    stamps = (START + steps * (10**9 // rate)).tolist()
    return [
        Sample(stamp, JOINTS, *row) for stamp, *row in zip(stamps, position, velocity, effort, strict=True)
    ]
