"""Physically possible inertias: the test for one, and the closest ones to a belief.

Ten link parameters are those of some real body exactly when their pseudo-inertia, the 4 × 4 matrix
∫ [x, 1] [x, 1]ᵀ dm, is positive definite (Wensing, Kim and Slotine, 2018). That set is convex.
"""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array

TENSOR = np.array([[4, 5, 7], [5, 6, 8], [7, 8, 9]])  # where the inertia tensor lies in a link's parameters
FLATNESS = 1e-4  # least ratio of a body's second moments, so that rounding cannot make it impossible
KEPT_SHARE = 0.05  # of a link's first-guess mass stays where it was, so that no link thins to nothing
CORE_RADIUS = 0.03  # m; the most that this share is spread out
GUESSED_MASS = 0.02  # kg; for a link that has none
MAX_STEPS = 100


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


class PossibleSet:
    """Vectors of n possible bodies (10 n), followed by `positives` numbers above zero.

    `guess` (10 n,) sets the scale: each body keeps a small core of it, and is never quite flat.
    """

    def __init__(self, guess: Array, positives: int = 0) -> None:
        count = len(guess) // 10
        unit = pseudo_inertia(np.eye(10))
        unit[:, :3, :3] -= FLATNESS * np.einsum("ijj->i", unit[:, :3, :3])[:, None, None] * np.eye(3)
        # Constraint k says that the 4 × 4 matrix basis[k] · x − floor[k] is positive definite.
        self._basis = np.zeros((count + positives, 16, 10 * count + positives))
        self._floor = np.zeros((count + positives, 4, 4))
        self._inside = np.ones(10 * count + positives)
        self._positives = slice(10 * count, None)
        for index, body in enumerate(pseudo_inertia(guess.reshape(count, 10))):
            mass, center, spread = moments(repaired(body))
            values, axes = np.linalg.eigh(spread)
            core = axes * np.minimum(values, CORE_RADIUS**2) @ axes.T
            thick = spread + 0.01 * (values.sum() + center @ center) * np.eye(3)
            self._basis[index, :, 10 * index : 10 * index + 10] = unit.reshape(10, 16).T
            self._floor[index] = from_moments(KEPT_SHARE * mass, center, core)
            self._inside[10 * index : 10 * index + 10] = link_parameters(from_moments(mass, center, thick))
        for index in range(positives):
            self._basis[count + index, :, 10 * count + index] = np.eye(4).ravel()

    def closest(self, target: Array, precision: Array, tolerance: float = 1e-7) -> Array:
        """Return the x in the set that minimises (x − target)ᵀ precision (x − target).

        This is a primal-dual interior-point method. Every iterate is inside the set, so the result is
        possible even where rounding ends the search early.
        """
        if np.linalg.eigvalsh(self._slack(target)).min() >= 0:
            return target
        scale = 1 / np.sqrt(np.diagonal(precision))
        flat = self._basis.reshape(-1, len(target))
        x = self._inside.copy()
        x[self._positives] = np.abs(target[self._positives]) + scale[self._positives]
        slack = self._slack(x)
        dual = np.linalg.inv(slack) * (1 + (x - target) @ precision @ (x - target)) / len(slack)
        length, unmet = 0.0, 1.0
        for _ in range(MAX_STEPS):
            gap = float(np.sum(slack * dual)) / (4 * len(slack))
            if gap < tolerance and unmet < 1e-6:
                break
            aim = max(gap * max(0.1, (1 - length) ** 2), tolerance / 2)
            try:
                inverse = np.linalg.inv(slack)
                pairs = np.einsum("kac,kbd->kabcd", inverse, dual).reshape(-1, 16, 16)
                curvature = precision + flat.T @ (pairs @ self._basis).reshape(flat.shape)
                slope = precision @ (x - target) - aim * flat.T @ inverse.ravel()
                step = -scale * np.linalg.solve(curvature * np.outer(scale, scale), scale * slope)
                slack_step = (flat @ step).reshape(slack.shape)
                coupling = inverse @ slack_step @ dual
                dual_step = aim * inverse - dual - (coupling + coupling.swapaxes(1, 2)) / 2
                length = min(_room(slack, slack_step), _room(dual, dual_step))
                slack = self._slack(x + length * step)
                np.linalg.cholesky(slack)
            except np.linalg.LinAlgError:
                break
            x, dual, unmet = x + length * step, dual + length * dual_step, unmet * (1 - length)
        return x

    def _slack(self, x: Array) -> Array:
        return (self._basis @ x).reshape(-1, 4, 4) - self._floor


def _room(matrices: Array, step: Array) -> float:
    """The share of a step, at most all of it, that leaves the matrices well inside positive definite."""
    whiten = np.linalg.inv(np.linalg.cholesky(matrices))
    fastest = -float(np.linalg.eigvalsh(whiten @ step @ whiten.swapaxes(1, 2)).min())
    return 0.9 / max(fastest, 0.9)
