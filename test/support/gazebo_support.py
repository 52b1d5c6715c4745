"""The closed-loop experiments in Gazebo, shared by the tests and the benchmark."""

import re
from typing import NamedTuple

import numpy as np
from std_srvs.srv import SetBool

from probdyn_ros.base.resources import resource
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.nodes.demo.rig import running
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.trial import Trial, rms

URDF = resource("urdf", "seven_joint.urdf")
ROBOT = Robot.from_file(URDF)
LOAD = 2.0
POSE = [0.0, 0.4, 0.0, 0.6, 0.0, 0.4, 0.0]


def arm_settings(seed):
    return {"rate": 250.0, "seed": seed, "inertia_error": 0.3, "load_mass": LOAD, "start_position": POSE}


def motion(seconds, seed):
    return random_motion(ROBOT, seconds, seed, rate=25, center=POSE)


def nodes(folder, seed, simulator="gazebo"):
    """The three nodes, with learning off. The controller has its default gains, from the nominal URDF."""
    return running(
        {
            simulator: {"urdf": str(URDF), "real_time_factor": 0.0, **arm_settings(seed)},
            "estimator": {"urdf": str(URDF), "learning": False},
            "controller": {"urdf": str(URDF), "lock_step": True, "feedforward": "urdf"},
        },
        folder,
    )


def try_feedforward(rig, name, seed):
    rig.set_feedforward(name)
    return rig.follow(motion(10, seed + 100))


def learn(rig, seconds, seed):
    """Learn for `seconds` at most, counting the rest before and after the motion."""
    rig.set_feedforward("learned")
    began = rig.time
    rig.call(SetBool, "probdyn/set_learning", data=True)
    trial = rig.follow(motion(seconds - 3, seed))
    rig.call(SetBool, "probdyn/set_learning", data=False)
    assert rig.time - began <= seconds
    return trial


class Drop(NamedTuple):
    """`masses` holds the payloads published from `time` on, as (seconds since then, kg)."""

    trial: Trial
    time: float
    masses: np.ndarray

    def payload_error(self, after):
        """The worst error of the payload in force from that many seconds after the drop to the end."""
        first = max(np.searchsorted(self.masses[:, 0], after, side="right") - 1, 0)
        return np.abs(self.masses[first:, 1] + LOAD).max()

    def tracking_error(self, begin, end):
        since = self.trial.recording.time - self.time
        return rms(self.trial.error[(since >= begin) & (since < end)])


def drop_load(rig, seed, simulator="gazebo"):
    """Drop the load 5 s into a new motion, with no hint to the estimator."""
    dropped = []

    def watch(seconds):
        if seconds >= 5 and not dropped:
            answer = rig.call(SetBool, f"probdyn_{simulator}/set_load", data=False)
            dropped.append(float(re.search(r"from (\S+) s", answer)[1]))

    rig.call(SetBool, "probdyn/set_learning", data=True)
    trial = rig.follow(motion(14, seed + 200), watch)
    return Drop(trial, dropped[0], np.array(rig.payloads) - [dropped[0], 0])
