"""Models whose truth is known, for the tests of analysis."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.batch import fit
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.learning.drift import Drift
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

URDFS = Path(__file__).resolve().parents[2] / "urdf"


def unlearned(name):
    return Model.from_urdf(Robot.from_file(URDFS / f"{name}.urdf"))


@cache
def learned(name):
    """A model learned from 20 s of a simulated arm that is unlike its URDF, and that arm."""
    settings = SimulationSettings(rate=250, inertia_error=0.3, load_mass=1.0, seed=1)
    arm = SimulatedArm((URDFS / f"{name}.urdf").read_text(), settings)
    return fit([track(arm, random_motion(arm.robot, 20)).samples()], arm.robot), arm


def believing(model, covariance=None, **groups):
    """The model with other means for some groups of parameters."""
    mean = model.belief.mean.copy()
    for name, values in groups.items():
        mean[model.regressor.slices[name]] = values
    belief = Gaussian(mean, model.belief.covariance if covariance is None else covariance)
    knowledge = replace(model.knowledge, posterior=belief, drift=Drift.none(len(model.robot.joints)))
    return Model.of(model.regressor, model.settings, knowledge)


def having_slid(model):
    """The same belief, with the evidence of a motion. An export takes only friction that data has shown."""
    motion = random_motion(model.robot, 6)
    torque = model.torque(motion.position, motion.velocity, motion.acceleration).mean
    effort = torque + np.random.default_rng(0).normal(0, 0.01, torque.shape)
    fitted = fit([replace(motion, effort=effort).samples()], model.robot, model.settings)
    knowledge = replace(model.knowledge, evidence=fitted.knowledge.evidence)
    return Model.of(model.regressor, model.settings, knowledge)


def random_states(robot, count, seed=0):
    return np.random.default_rng(seed).uniform(-1.5, 1.5, (3, count, len(robot.joints)))
