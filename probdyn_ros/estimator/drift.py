"""Friction changes as an arm warms and cools. Nothing else is ever forgotten with time."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation
from probdyn_ros.inference.evidence import Evidence

PERIOD = 15.0  # s between steps
RETIRED = 0.3  # the share of the recent data that each step moves to the archive
MOST_DOUBT = 0.15  # of friction's size; however long a joint rests, its friction is known this well
GROWS_WITH_SPEED = ("viscous", "root")
APART = 0.4  # dry and viscous friction drift apart by this much of what they do together
OFFSET_SHARE = 0.3  # an effort sensor's zero drifts by this much of what dry friction does


def directions(model: Model) -> Array:
    """Return (p, 3 n) changes of θ: per joint, all friction doubled, viscous traded for dry, zero moved."""
    regressor, count = model.regressor, len(model.robot.joints)
    found = np.zeros((len(regressor.names), 3, count))
    for term in regressor.terms:
        block = regressor.slices[term.name]
        if term.friction:
            found[block, int(term.name in GROWS_WITH_SPEED)] = np.diag(model.posterior.mean[block])
        elif term.name == "offset":
            found[block, 2] = np.diag(OFFSET_SHARE * model.breakaway[0])
    # Warmth lowers both kinds of friction. A slow motion shows only the dry kind, and would miss the other.
    dry, viscous = found[:, 0].copy(), found[:, 1].copy()
    found[:, 0], found[:, 1] = dry + viscous, APART * (viscous - dry)
    return found.reshape(len(found), -1)


def age(model: Model, seconds: float, observations: Sequence[Observation] = ()) -> Evidence:
    """Return the model's evidence `seconds` later. The `observations` of that time may show faster drift."""
    drift, rate = directions(model), model.settings.friction_drift
    step = np.full(drift.shape[1], rate**2 * seconds / 60)
    seen = _squared_shift(model, drift, observations) if observations and rate else 0 * step
    evidence = model.evidence.retire(RETIRED if observations and (seen <= step).all() else 1.0)
    known = drift.T @ evidence.archive[:-1, :-1] @ drift
    # Combinations that the motion has not shown for long reach the bound, and the others go on drifting.
    precision, axes = np.linalg.eigh(known)
    room = np.maximum(MOST_DOUBT**2 - 1 / (1 + np.maximum(precision, 0)), 0)
    steps = axes.T * np.sqrt(step + seen)
    allowed = np.minimum(room / np.maximum(np.sum(steps**2, axis=1), 1e-100), 1)
    return evidence.diffuse(drift @ (axes * np.sqrt(allowed)) @ steps, model.posterior.mean)


def _squared_shift(model: Model, drift: Array, observations: Sequence[Observation]) -> Array:
    """How far the residual points along each direction, beyond two stds of chance."""
    weights = np.array([each.weight * each.moving for each in observations]) / model.evidence_variance
    table = np.array([each.rows for each in observations]) * np.sqrt(weights)[..., None]
    table = table.reshape(-1, table.shape[-1])
    columns, residual = table[:, :-1] @ drift, table[:, -1] - table[:, :-1] @ model.posterior.mean
    precision = 1 + np.sum(columns**2, axis=0)
    return np.maximum((residual @ columns / precision) ** 2 - 4 / precision, 0)
