"""The C++ core, through the bridge that `make test-realtime` builds."""

import ctypes
import json
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import yaml
from fault_support import PERIOD, SOUND, START, new_arm, suffer

from probdyn_ros import (
    Estimator,
    ProbdynError,
    Settings,
    fit,
    open_recording,
    random_motion,
    read_settings,
    read_urdf,
    robot_for,
    track,
)
from probdyn_ros.control.controller import Activity
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.control.status import Status

ROOT = Path(__file__).resolve().parents[2]
if "PROBDYN_REALTIME" not in os.environ:
    pytest.skip("`make test-realtime` builds the C++ core, and runs these", allow_module_level=True)
BUILD = Path(os.environ["PROBDYN_REALTIME"]).resolve()
CHAIN = yaml.safe_load((ROOT / "probdyn_controllers" / "config" / "chain.yaml").read_text())
GAINS = {
    key: CHAIN["/**/learned_effort_controller"]["ros__parameters"][key] for key in ("stiffness", "damping")
}
PARAMETERS = yaml.safe_load((ROOT / "probdyn_controllers" / "src" / "parameters.yaml").read_text())
LEAD = PARAMETERS["probdyn_controllers"]["reference_lead"]["default_value"]
FLOATING = {"damping": CHAIN["/**/floating_controller"]["ros__parameters"]["damping"]}
TRUTH = {"inertia_error": 0.3, "seed": 2}
REST = np.zeros(7)

bridge = ctypes.CDLL(str(BUILD / "libbridge.so"))
for name in ("create", "offer", "set_driver_tool", "set_reflex", "fault", "evaluate"):
    getattr(bridge, name).restype = ctypes.c_char_p
for name in ("create_sensor", "offer_to_sensor", "sensor_fault"):
    getattr(bridge, name).restype = ctypes.c_char_p
for name in ("step", "is_numb", "sense"):
    getattr(bridge, name).restype = ctypes.c_bool


def check(refusal):
    if refusal:
        raise ProbdynError(refusal.decode())


def pointer(values):
    return values.ctypes.data_as(ctypes.c_void_p)


def evaluate(text, joints, *states):
    """A snapshot's torque along consecutive states (N, n), whose columns are in the order of `joints`."""
    table = np.ascontiguousarray(np.stack(states, axis=1))
    check(bridge.evaluate(text.encode(), json.dumps(joints).encode(), pointer(table), len(table)))
    return table[:, 2]


def carrying(model, mass, center, **where):
    estimator = Estimator.from_model(model)
    estimator.set_payload(mass, center, stamp=0, **where)
    return estimator.model


class Core:
    """`step` is the Python controller's, with `reference(t)` in place of joint_trajectory_controller.

    Like that one, it gives the point for the end of the cycle.
    """

    def __init__(self, model, reference=lambda time: None, driver=None, text=None, **settings):
        self.reference, self.going, self.commands = reference, True, []
        self._handle, self._stamp, self._model = ctypes.c_void_p(), None, model
        self._table = np.zeros((8, len(model.robot.joints)))
        given = json.dumps({"joints": model.robot.joints, "reference_lead": LEAD, **settings}).encode()
        text = text or snapshot_text(model, driver)
        check(bridge.create(ctypes.byref(self._handle), text.encode(), given))
        self.set_reflex(**settings)

    def __del__(self):
        bridge.destroy(self._handle)

    @property
    def fault(self):
        return bridge.fault(self._handle).decode()

    @property
    def activity(self):
        return list(Activity)[bridge.activity(self._handle)] if self.going else Activity.INACTIVE

    @property
    def is_numb(self):
        return bridge.is_numb(self._handle)

    @property
    def setpoint(self):
        return self._table[7].copy()

    def offer(self, model, **status):
        text = snapshot_text(model, status=Status.of(model)._replace(**status))
        check(bridge.offer(self._handle, text.encode()))

    def declare(self, mass, center):
        self.offer(carrying(self._model, mass, center), declaration=self._stamp)

    def follow(self, motion, stamp):
        self.reference = lambda time: motion.sample(time - stamp / 1e9)

    def braking(self, seconds):
        """The positions (N, n) that the fallback commands."""
        table = np.zeros((round(seconds / PERIOD), self._table.shape[1]))
        bridge.brake(self._handle, pointer(table), len(table), ctypes.c_double(PERIOD))
        return table

    def set_driver_tool(self, mass, center, link):
        check(bridge.set_driver_tool(self._handle, pointer(np.array([mass, *center], float)), link.encode()))

    def set_reflex(self, **settings):
        check(bridge.set_reflex(self._handle, json.dumps(settings).encode()))

    def clear_fault(self):
        bridge.clear_fault(self._handle)

    def step(self, stamp, position, velocity, effort=None):
        if not self.going:
            return None
        seconds, self._stamp = np.nan if self._stamp is None else (stamp - self._stamp) / 1e9, stamp
        wanted = self.reference(stamp / 1e9 + PERIOD)
        for row, values in enumerate((position, velocity, effort)):
            self._table[row] = np.nan if values is None else values
        self._table[3:6] = np.nan if wanted is None else wanted
        self.going = bridge.step(self._handle, pointer(self._table), ctypes.c_double(seconds))
        self.commands.append(self._table[6].copy())
        return self.commands[-1]


class Reading(NamedTuple):
    """`raw` is the wrench before it is set to zero. `hit` says that a reflex would act by default."""

    wrench: np.ndarray
    raw: np.ndarray
    std: np.ndarray
    torque: np.ndarray
    torque_std: np.ndarray
    hit: np.ndarray


class Sensor:
    """The force sensor, from a model or from a snapshot's text."""

    def __init__(self, model, frame="", text=None):
        self._handle, self._stamp, joints = ctypes.c_void_p(), None, model.robot.joints
        self._table, self._ends = np.zeros((3, len(joints))), np.cumsum([6, 6, 6, len(joints), len(joints)])
        given = text or snapshot_text(model), json.dumps(joints), frame
        check(bridge.create_sensor(ctypes.byref(self._handle), *(each.encode() for each in given)))

    def __del__(self):
        bridge.destroy_sensor(self._handle)

    @property
    def fault(self):
        return bridge.sensor_fault(self._handle).decode()

    def offer(self, model, **status):
        text = snapshot_text(model, status=Status.of(model)._replace(**status))
        check(bridge.offer_to_sensor(self._handle, text.encode()))

    def tare(self):
        bridge.tare(self._handle)

    def set_followed(self):
        bridge.set_followed(self._handle, ctypes.c_bool(True))

    def restart(self):
        self._stamp = None

    def sense(self, sample):
        """Return the readings in one row."""
        seconds = np.nan if self._stamp is None else (sample.stamp - self._stamp) / 1e9
        self._stamp, readings = sample.stamp, np.zeros(self._ends[-1] + 1)
        for row, values in enumerate((sample.position, sample.velocity, sample.effort)):
            self._table[row] = values if len(values) else np.nan
        bridge.sense(self._handle, pointer(self._table), ctypes.c_double(seconds), pointer(readings))
        return readings

    def read(self, samples):
        return Reading(*np.split(np.array([self.sense(sample) for sample in samples]), self._ends, axis=1))


@cache
def learned():
    arm = new_arm(**TRUTH)
    return fit([track(arm, random_motion(arm.robot, 25, center=START)).samples()], arm.robot)


def loaded(mass):
    return carrying(learned(), mass, (0, 0, 0.05), link=new_arm().tool.name)


def run(core, arm, seconds, driver=None):
    """Return the tracking errors (N, n)."""
    errors = []

    def control(*state):
        if core.commands:
            errors.append(core.setpoint - arm.position)
        return core.step(*state)

    suffer(SOUND, arm, control, seconds, driver)
    return np.array(errors)


@cache
def real_model(folder):
    """The model of a real arm's lesson, with the arm's profile if that is what the scorers give it."""
    profile = Path(__file__).resolve().parents[2] / "config" / f"{folder.name}.yaml"
    settings = read_settings(profile) if folder.name == "staubli_tx40" else Settings()
    lesson = open_recording(folder / "learn.csv.gz")
    return fit([lesson.samples()], robot_for(lesson, read_urdf(folder / "robot.urdf"), settings), settings)
