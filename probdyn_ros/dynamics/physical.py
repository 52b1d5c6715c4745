"""Physically possible inertias: the test for one, and the repair of one that fails it.

Ten link parameters are those of some real body exactly when their pseudo-inertia, the 4 × 4 matrix
∫ [x, 1] [x, 1]ᵀ dm, is positive definite (Wensing, Kim and Slotine, 2018). That set is convex.
"""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array

TENSOR = np.array([[4, 5, 7], [5, 6, 8], [7, 8, 9]])  # where the inertia tensor lies in a link's parameters
FLATNESS = 1e-4  # least ratio of a body's second moments, so that rounding cannot make it impossible
GUESSED_MASS = 0.02  # kg; for a link that has none
CORE_RADIUS = 0.03  # m; how far such a small mass is spread out


def pseudo_inertia(parameters: ArrayLike) -> Array:
    """Return the pseudo-inertias (..., 4, 4) of link parameters (..., 10)."""
    links = np.asarray(parameters, dtype=float)
    tensor = links[..., TENSOR]
    pseudo = np.empty((*links.shape[:-1], 4, 4))
    pseudo[..., :3, :3] = np.trace(tensor, axis1=-2, axis2=-1)[..., None, None] / 2 * np.eye(3) - tensor
    pseudo[..., 3, :] = pseudo[..., :, 3] = links[..., [1, 2, 3, 0]]
    return pseudo


def link_parameters(pseudo: Array) -> Array:
    """Return the parameters (10,) of a pseudo-inertia (4, 4)."""
    links = np.empty(10)
    links[TENSOR] = np.trace(pseudo[:3, :3]) * np.eye(3) - pseudo[:3, :3]
    links[[1, 2, 3, 0]] = pseudo[3]
    return links


def is_possible(parameters: ArrayLike) -> Array:
    """Return whether each link of (..., 10) could be a real body."""
    return np.linalg.eigvalsh(pseudo_inertia(parameters))[..., 0] > 0


def moments(pseudo: Array) -> tuple[float, Array, Array]:
    """Return a body's mass, its centre (3,), and the covariance (3, 3) of its mass about that centre."""
    mass = float(pseudo[3, 3])
    center = pseudo[3, :3] / mass
    return mass, center, pseudo[:3, :3] / mass - np.outer(center, center)


def from_moments(mass: float, center: Array, spread: Array) -> Array:
    """Return the pseudo-inertia with these `moments`."""
    point = np.append(center, 1.0)
    return mass * (np.outer(point, point) + np.pad(spread, (0, 1)))


def repaired(pseudo: Array) -> Array:
    """Return a possible body with the same mass and centre, thickened where it is flat or impossible."""
    if pseudo[3, 3] <= 0:
        return from_moments(GUESSED_MASS, np.zeros(3), CORE_RADIUS**2 * np.eye(3))
    mass, center, spread = moments(pseudo)
    values, axes = np.linalg.eigh(spread)
    return from_moments(mass, center, axes * np.maximum(values, max(FLATNESS * values[-1], 1e-8)) @ axes.T)
