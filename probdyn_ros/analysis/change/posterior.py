"""What has changed about an arm, in the few ways in which arms do change: friction, zeros and the load.

    θ = θ₀ + D z + e        e is the earlier model's own error, and z is what is asked for.

New evidence about θ, from a recording or from a later model, gives the posterior of z.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.estimator.batch import fit_from
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian, covariance_root
from probdyn_ros.inference.regression import condition
from probdyn_ros.learning.drift import zero_columns
from probdyn_ros.model.spread import PARAMETERS
from probdyn_ros.signals.sample import Sample

FRICTION = 0.5  # prior std of a change of friction, as a share
OTHER_RUN = 2.0  # times the variance; a model errs more on another run than within its own
ZERO = 10.0  # prior std of a zero's shift, in stds of the noise


class Change(NamedTuple):
    """Beliefs about θ − θ₀: the whole `shift`, its parts by cause, and the earlier model's `error` e.

    `error_prior` (p, p) is the prior covariance of e.
    """

    shift: Gaussian
    friction: Gaussian
    zeros: Gaussian
    loads: tuple[Load, ...]
    error: Gaussian
    error_prior: Array


def directions(model: Model) -> Array:
    """Return D (p, 3 n + 10 tools): friction, its trade between dry and viscous, the zeros, and the loads."""
    regressor = model.regressor
    friction = FRICTION * model.knowledge.drift_directions(regressor)[:, : 2 * len(model.robot.joints)]
    return np.hstack([friction, zero_columns(regressor, ZERO * model.noise_std), regressor.load_directions()])


def infer_change(model: Model, information: Array, vector: Array, covariance: Array | float = 0.0) -> Change:
    """Return the change from the model's bare arm, given the sums ∑ w Yᵀ Y and ∑ w Yᵀ τ of new evidence.

    `covariance` (p, p) is an uncertainty of that evidence's own, beyond its weights.
    """
    arm, along, count = model.arm, directions(model), len(model.robot.joints)
    error_prior = OTHER_RUN * arm.factors[PARAMETERS].mean() * arm.covariance + covariance
    root = np.hstack([along, covariance_root(error_prior)])
    information, vector = information / OTHER_RUN, vector / OTHER_RUN
    size = root.shape[1]
    residual = vector - information @ arm.mean
    posterior = condition(np.zeros(size), np.ones(size), root.T @ information @ root, root.T @ residual)

    def part(start: int, stop: int) -> Gaussian:
        columns = np.zeros_like(root)
        columns[:, start:stop] = root[:, start:stop]
        return posterior.transform(columns)

    loads, tools = part(3 * count, along.shape[1]), model.regressor.tools
    return Change(
        shift=part(0, size),
        friction=part(0, 2 * count),
        zeros=part(2 * count, 3 * count),
        loads=tuple(Load(loads.mean[t.columns], loads.covariance[t.columns, t.columns]) for t in tools),
        error=part(along.shape[1], size),
        error_prior=error_prior,
    )


def change_in(samples: Iterable[Sample], model: Model) -> tuple[Change, Model]:
    """Return the change that a recording shows, and the model that was fitted to it.

    Nothing may change or touch the arm during the recording.
    """
    regressor, settings = model.regressor, replace(model.settings, friction_drift=0.0)
    start = model.knowledge.as_prior(regressor, directions(model))
    later = fit_from(Model.of(regressor, settings, start), [samples]).model
    sums = later.knowledge.evidence.sums()
    return infer_change(model, sums[:-1, :-1], sums[:-1, -1]), later
