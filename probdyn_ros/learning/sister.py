"""What one arm says about another of the same type."""

import numpy as np

from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.tuning import TUNING

SHARED = ("links", "rotor")


def for_sister(regressor: Regressor, knowledge: Knowledge) -> Knowledge:
    """Keep the bodies and the shape of friction. Doubt its size, the sensors, and the tools' loads."""
    share = np.full(len(regressor.names), TUNING.sister_sensors)
    for name in SHARED:
        share[regressor.slices.get(name, slice(0))] = TUNING.sister_bodies
    directions = [
        np.diag(share * knowledge.evidence.structure.std),
        TUNING.sister_friction * knowledge.drift_directions(regressor),
        regressor.load_directions(),
    ]
    return knowledge.inherited(regressor, np.hstack(directions))
