"""Finding by how much the base is tilted.

Torque is linear in θ for a given gravity, but not in both. So gravity is no part of θ: it is sought on a
run's opening, which is then learned again. The links and every load then weigh in the right direction.
"""

import numpy as np

from probdyn_ros.base.arrays import Array, angle_between
from probdyn_ros.dynamics.bodies import TiltSlopes
from probdyn_ros.learning.hindsight import Hindsight
from probdyn_ros.learning.tuning import TUNING


def better_gravity(opening: Hindsight, before: Array) -> Array | None:
    """Return a Gauss-Newton step's gravity (3,), if it is worth learning again for.

    The run began with the gravity `before`. It takes a clear gain to leave that, since a model's own error
    looks like a tilt of a degree or so.
    """
    regressor, known, whole = opening.regressor, opening.known, opening.whole
    strength, level = np.linalg.norm(known.gravity), regressor.robot.gravity
    if not strength:
        return None
    loaded = opening.mean.copy()
    loaded[regressor.load_columns] += whole.load.mean(axis=0)
    slopes = TiltSlopes(regressor, loaded)
    across = slopes.across
    rows = np.array([*map(opening.whitened, slopes(whole.position)), opening.residual(known.lag)])
    left = opening.unexplained(rows)
    sums, prior = rows @ left.T, TUNING.tilt**-2
    angles = np.linalg.solve(
        sums[:2, :2] + prior * np.eye(2), sums[:2, 2] + prior * across @ before / strength
    )

    gravity = known.gravity + strength * angles @ across
    gravity *= strength / np.linalg.norm(gravity)
    both = np.array([left[2], left[2] - angles @ left[:2]]).reshape(2, -1, whole.effort.shape[1])
    misfits = np.square(both).sum(axis=1) + 1e-9
    gain = np.prod(misfits[0] / misfits[1])
    is_clear = gain > TUNING.tilt_gain or known.gravity is not before
    is_small = angle_between(gravity, level) < TUNING.most_tilt
    return gravity if is_clear and is_small and np.linalg.norm(angles) > TUNING.least_tilt else None
