"""What one arm says about another of the same type."""

from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.tuning import TUNING

SHARED = ("links", "rotor")


def sister_std(regressor: Regressor, knowledge: Knowledge) -> Array:
    """Return by how much each parameter (p,) differs between two such arms."""
    share = np.full(len(regressor.names), TUNING.sister_sensors)
    for name in SHARED:
        share[regressor.slices.get(name, slice(0))] = TUNING.sister_bodies
    return share * knowledge.evidence.structure.std


def for_sister(regressor: Regressor, knowledge: Knowledge) -> Knowledge:
    """Keep the bodies and the shape of friction. Doubt its size, the sensors, the loads and the tilt."""
    directions = [
        np.diag(sister_std(regressor, knowledge)),
        TUNING.sister_friction * knowledge.drift_directions(regressor),
        regressor.load_directions(),
    ]
    return replace(knowledge.as_prior(regressor, np.hstack(directions)), gravity=regressor.robot.gravity)
