"""Bringing what was learned in format 1 or 2 up to date: its mean was no possible arm."""

from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import probe_states
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.learning.evidence import InheritedPrior
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.model.possible import PossibleBelief

POSES = 50


def migrate(regressor: Regressor, old: Knowledge) -> Knowledge:
    """Return the same evidence in today's parameters, with the possible mean."""
    shift = _gain_to_rotor(regressor, old)
    forth, back = np.eye(len(shift)) + shift, np.eye(len(shift) + 1) - np.pad(shift, (0, 1))
    evidence, bands = old.evidence, old.evidence.bands
    own, sums = back.take(evidence.structure.cells), bands.open_sums.copy()
    sums[..., :-2] = np.einsum("bjk,jkl->bjl", sums[..., :-2], own)
    bands = replace(bands, grams=own.swapaxes(1, 2) @ bands.grams @ own, open_sums=sums)
    if inherited := evidence.inherited:
        information = back[:-1, :-1].T @ inherited.information @ back[:-1, :-1]
        inherited = InheritedPrior(inherited.belief.transform(forth), information, inherited.variance)
    posterior = old.posterior.transform(forth)
    mean = PossibleBelief(regressor, posterior).mode if old.seconds or inherited else posterior.mean
    evidence = replace(evidence, bands=bands, inherited=inherited)
    return replace(old, evidence=evidence, posterior=Gaussian(mean, posterior.covariance))


def _gain_to_rotor(regressor: Regressor, old: Knowledge) -> Array:
    """Return what (p, p) each parameter adds to the others.

    The gain multiplied all of the URDF's torque, and now its weight alone. So the rotor takes over the gain's
    share of the joint's mean inertia.
    """
    robot, shift = regressor.robot, np.zeros_like(old.posterior.covariance)
    if {"gain", "rotor"} <= regressor.slices.keys():
        learned = old.experience.states(robot)[0]
        poses = learned if len(learned) else probe_states(robot, POSES)[0]
        inertia = np.mean([robot.mass_matrix(pose).diagonal() for pose in poses], axis=0)
        shift[regressor.slices["rotor"], regressor.slices["gain"]] = np.diag(
            inertia / np.square(regressor.transmission).sum(axis=0)
        )
    return shift
