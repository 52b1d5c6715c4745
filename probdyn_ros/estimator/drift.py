"""Friction changes as an arm warms and cools. Nothing else is ever forgotten with time."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.evidence import Evidence

PERIOD = 15.0  # s between steps
RETIRED = 0.3  # the share of the recent data that each step moves to the archive
MOST_DOUBT = 0.15  # of friction's size; however long a joint rests, its friction is known this well
GROWS_WITH_SPEED = ("viscous", "root")
OFFSET_SHARE = 0.3  # an effort sensor's zero drifts by this much of what dry friction does


def directions(model: Model) -> Array:
    """Return (p, 3 n) changes of θ: per joint, dry friction doubled, viscous doubled, zero moved."""
    regressor, count = model.regressor, len(model.robot.joints)
    found = np.zeros((len(regressor.names), 3, count))
    for term in regressor.terms:
        block = regressor.slices[term.name]
        if term.friction:
            found[block, int(term.name in GROWS_WITH_SPEED)] = np.diag(model.posterior.mean[block])
        elif term.name == "offset":
            found[block, 2] = np.diag(OFFSET_SHARE * model.breakaway[0])
    return found.reshape(len(found), -1)


def age(model: Model, seconds: float) -> Evidence:
    """Return the model's evidence `seconds` later."""
    evidence = model.evidence.retire(RETIRED)
    drift = directions(model)
    known = drift.T @ evidence.archive[:-1, :-1] @ drift
    doubt = np.diagonal(np.linalg.inv(known + np.eye(len(known))))
    variance = np.clip(MOST_DOUBT**2 - doubt, 0, model.settings.friction_drift**2 * seconds / 60)
    return evidence.diffuse(drift * np.sqrt(variance), model.posterior.mean)
