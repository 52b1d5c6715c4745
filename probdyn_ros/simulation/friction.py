"""Friction that sticks, solved exactly at each step instead of being smoothed."""

import numpy as np
from scipy.linalg.lapack import dgesv

from probdyn_ros.base.arrays import Array

BREAKAWAY = 0.25  # how far static friction is above sliding friction
STRIBECK_SPEED = 0.04  # rad/s
RIPPLE = 0.04  # the share that varies with the gears' angle
RIPPLE_CYCLES = 11.0  # per turn
MAX_PIVOTS = 200


def dry_friction(position: Array, velocity: Array) -> Array:
    """Return the size of dry friction (..., n), as a multiple of the Coulomb value.

    Sticking, the Stribeck bump and the ripple are all outside what the estimator's terms can express.
    """
    bump = np.exp(velocity * velocity * (-1 / STRIBECK_SPEED**2))
    return 1 + BREAKAWAY * bump + RIPPLE * np.sin(RIPPLE_CYCLES * position)


def next_velocity(matrix: Array, drive: Array, forward: Array, backward: Array, velocity: Array) -> Array:
    """Solve `matrix` v + f = `drive` for v, where f is dry friction.

    f is `forward` where v > 0, minus `backward` where v < 0, and anything between them where v = 0. This is
    a linear complementarity problem, for which least-index pivoting ends since `matrix` is positive definite.
    The last `velocity` is the first guess of which joints slide, and is nearly always right.
    """
    direction = np.sign(velocity)
    for _ in range(MAX_PIVOTS):
        sliding = direction != 0
        known = drive - direction * np.where(direction > 0, forward, backward)
        # A stuck joint's unknown is its friction, where a sliding joint's is its velocity.
        unknown = dgesv(np.where(sliding, matrix, np.eye(len(drive))), known)[2]
        wrong = np.where(sliding, unknown * direction < 0, (unknown > forward) | (unknown < -backward))
        joint = wrong.argmax()
        if not wrong[joint]:
            break
        direction[joint] = 0.0 if sliding[joint] else np.sign(unknown[joint])
    return np.where(sliding, unknown, 0.0)
