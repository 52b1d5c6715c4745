"""Gaussian beliefs, and the predictions that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError

Seed = int | np.random.Generator | None
Z_95 = 1.96  # stds either way that hold 95 % of a Gaussian


def generator(seed: Seed) -> np.random.Generator:
    """Return the random numbers of a user's seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ProbdynError(f"the seed {seed!r} is negative or no whole number: give 0 or more") from error


def covariance_root(covariance: Array) -> Array:
    """Return R with R Rᵀ = covariance, for positive semi-definite matrices of shape (..., p, p)."""
    scale = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 1e-100))[..., None]
    values, vectors = np.linalg.eigh(covariance / scale / np.swapaxes(scale, -1, -2))
    if values.min(initial=0) < -1e-6:
        raise ProbdynError("the covariance is not positive semi-definite: give a valid one")
    return scale * vectors * np.sqrt(np.maximum(values, 0.0))[..., None, :]


def variances(rows: Array, covariance: Array) -> Array:
    """Return the diagonal (...,) of Y Σ Yᵀ for rows (..., p), without the rest of it."""
    flat = rows.reshape(-1, rows.shape[-1])  # one large product is far quicker than many small ones
    return np.einsum("ij,ij->i", flat @ covariance, flat).reshape(rows.shape[:-1])


def as_covariance(value: ArrayLike, size: int, name: str) -> Array:
    """Return a (size, size) covariance from a matrix, a vector of variances or one variance."""
    matrix = np.asarray(value, dtype=float)
    if matrix.shape in ((), (size,)):
        matrix = np.eye(size) * matrix
    if matrix.shape != (size, size):
        raise ProbdynError(f"{name} has shape {matrix.shape}: it must be (), ({size},) or ({size}, {size})")
    if not np.isfinite(matrix).all() or (np.diagonal(matrix) < 0).any():
        raise ProbdynError(f"{name} holds a negative or non-finite variance: give a valid covariance")
    if (matrix - matrix.T).max(initial=0) > 1e-6 * matrix.max(initial=0):
        raise ProbdynError(f"{name} is not symmetric: give a valid covariance")
    return matrix


@dataclass(frozen=True)
class Prediction:
    """A Gaussian over n outputs, for one row or many: `mean` (..., n), the covariances (..., n, n)."""

    mean: Array
    parameter_covariance: Array
    noise_covariance: Array

    @property
    def covariance(self) -> Array:
        """Y Σ Yᵀ + Σε."""
        return self.parameter_covariance + self.noise_covariance

    @property
    def std(self) -> Array:
        """The root of the covariance's diagonal, shape (..., n)."""
        return np.sqrt(
            self.parameter_covariance.diagonal(0, -2, -1) + self.noise_covariance.diagonal(0, -2, -1)
        )

    def at(self, rows: Array | int) -> "Prediction":
        """Return the prediction of some rows, or of one."""
        return Prediction(self.mean[rows], self.parameter_covariance[rows], self.noise_covariance[rows])

    def scaled(self, factor: Array) -> "Prediction":
        """Return the same mean, with each std times a factor (..., n)."""
        pairs = factor[..., None] * factor[..., None, :]
        return Prediction(self.mean, self.parameter_covariance * pairs, self.noise_covariance * pairs)

    def draw(self, count: int, seed: Seed = None) -> Array:
        """Return draws of shape (count, ..., n), each row drawn by itself."""
        normal = generator(seed).standard_normal((count, *self.mean.shape, 1))
        return self.mean + (covariance_root(self.covariance) @ normal)[..., 0]


class Gaussian:
    """A belief θ ~ N(mean, covariance). The covariance may be given as variances."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        self.mean: Array = np.asarray(mean, dtype=float)
        if self.mean.ndim != 1 or not np.isfinite(self.mean).all():
            raise ProbdynError("the mean must be a vector of finite numbers")
        self.covariance = as_covariance(covariance, len(self.mean), "the covariance")

    @classmethod
    def unchecked(cls, mean: Array, covariance: Array) -> "Gaussian":
        """Return the belief of arrays that are valid by construction. Checking a large one takes long."""
        belief = cls.__new__(cls)
        belief.mean, belief.covariance = mean, covariance
        return belief

    @property
    def std(self) -> Array:
        """Each parameter's standard deviation, shape (p,)."""
        return np.sqrt(np.diagonal(self.covariance))

    def root(self) -> Array:
        """Return a root (p, p) of the covariance, in which a parameter that is pinned stays exactly so."""
        return covariance_root(self.covariance) * (self.std > 0)[:, None]

    def draw(self, count: int, seed: Seed = None) -> Array:
        """Return draws of shape (count, p)."""
        normal = generator(seed).standard_normal((count, len(self.mean)))
        return self.mean + normal @ covariance_root(self.covariance).T

    def transform(self, matrix: Array) -> "Gaussian":
        """Return the belief about matrix · θ."""
        return Gaussian(matrix @ self.mean, matrix @ self.covariance @ matrix.T)

    def predict(self, regressor: ArrayLike, noise_covariance: ArrayLike = 0.0) -> Prediction:
        """Return the distribution of Y θ + ε, for Y of shape (..., n, p)."""
        rows = np.atleast_2d(np.asarray(regressor, dtype=float))
        if rows.shape[-1] != len(self.mean):
            raise ProbdynError(f"the regressor has {rows.shape[-1]} columns: it needs {len(self.mean)}")
        spread = rows @ self.covariance @ np.swapaxes(rows, -1, -2)
        noise = as_covariance(noise_covariance, rows.shape[-2], "the noise covariance")
        return Prediction(rows @ self.mean, spread, np.broadcast_to(noise, spread.shape))
