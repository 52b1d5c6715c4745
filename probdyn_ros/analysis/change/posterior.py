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
    """Beliefs about θ − θ₀: the whole `shift`, its parts by cause, and the `rest`, which is e.

    `prior_doubt` (p, p) is the covariance that e was allowed.
    """

    shift: Gaussian
    friction: Gaussian
    zeros: Gaussian
    loads: tuple[Load, ...]
    rest: Gaussian
    prior_doubt: Array


def directions(model: Model) -> Array:
    """Return D (p, 3 n + 10 tools): friction, its trade between dry and viscous, the zeros, and the loads."""
    regressor = model.regressor
    friction = FRICTION * model.knowledge.drift_directions(regressor)[:, : 2 * len(model.robot.joints)]
    return np.hstack([friction, zero_columns(regressor, ZERO * model.noise_std), regressor.load_directions()])


def explain(model: Model, information: Array, vector: Array, doubt: Array | float = 0.0) -> Change:
    """Return the change from the model's bare arm, given the sums ∑ w Yᵀ Y and ∑ w Yᵀ τ of new evidence.

    `doubt` (p, p) is a covariance of that evidence's own, beyond its weights.
    """
    arm, along, count = model.arm, directions(model), len(model.robot.joints)
    doubt = OTHER_RUN * arm.factors[PARAMETERS].mean() * arm.covariance + doubt
    root = np.hstack([along, covariance_root(doubt)])
    information, vector = information / OTHER_RUN, vector / OTHER_RUN
    size = root.shape[1]
    found = condition(
        np.zeros(size), np.ones(size), root.T @ information @ root, root.T @ (vector - information @ arm.mean)
    )

    def part(start: int, stop: int | None) -> Gaussian:
        return found.transform(root * np.isin(np.arange(size), np.arange(size)[start:stop]))

    loads = part(3 * count, along.shape[1])
    return Change(
        part(0, None),
        part(0, 2 * count),
        part(2 * count, 3 * count),
        tuple(
            Load(loads.mean[t.columns], loads.covariance[t.columns, t.columns]) for t in model.regressor.tools
        ),
        part(along.shape[1], None),
        doubt,
    )


def change_in(samples: Iterable[Sample], model: Model) -> tuple[Change, Model]:
    """Return the change that a recording shows, in which nothing changes and nothing touches the arm."""
    regressor, settings = model.regressor, replace(model.settings, friction_drift=0.0)
    start = model.knowledge.as_prior(regressor, directions(model))
    later = fit_from(Model.of(regressor, settings, start), [samples]).model
    sums = later.knowledge.evidence.sums()
    return explain(model, sums[:-1, :-1], sums[:-1, -1]), later
