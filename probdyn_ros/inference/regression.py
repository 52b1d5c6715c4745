"""Bayesian linear regression, τ = Y θ + ε, in information form."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf, dtrtri

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.inference.gaussian import Gaussian, as_covariance, covariance_root


def inverse_root(matrix: Array) -> Array:
    """Return the inverse W of a positive definite matrix's lower Cholesky factor, so Wᵀ W = matrix⁻¹."""
    root, failed = dpotrf(matrix.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return dtrtri(root, lower=True, overwrite_c=True)[0]


def condition(
    mean: Array, root: Array, information: Array, vector: Array, coupling: Array | None = None
) -> Gaussian:
    """Return the posterior for the prior N(mean, root rootᵀ), given Σ Yᵀ Σε⁻¹ Y and Σ Yᵀ Σε⁻¹ τ.

    `root` is a matrix, or the vector of stds for a diagonal prior. The prior is never inverted, so it may
    pin parameters exactly, and the covariance comes out as a product F Fᵀ, so it cannot turn indefinite.
    With stds, `coupling` is the inverse of the prior's correlation matrix.
    """
    diagonal = root.ndim == 1
    whitened = information * np.outer(root, root) if diagonal else root.T @ information @ root
    whitened[np.diag_indices_from(whitened)] *= 1 + 1e-14  # room for rounding
    whitened += np.eye(len(whitened)) if coupling is None else coupling
    whiten = inverse_root(whitened)
    factor = (whiten * root).T if diagonal else root @ whiten.T
    posterior = mean + factor @ (factor.T @ (vector - information @ mean))
    if not np.isfinite(posterior).all():
        raise ProbdynError("the data is too large to give a finite posterior: use SI units")
    return Gaussian.unchecked(posterior, factor @ factor.T)


class RecursiveRegression:
    """Learns θ one observation at a time, from a prior and the noise's covariance (or variances)."""

    def __init__(self, prior: Gaussian, noise_covariance: ArrayLike) -> None:
        self._prior = prior
        self._root = covariance_root(prior.covariance)
        self._noise = noise_covariance
        self._information = np.zeros_like(prior.covariance)
        self._vector = np.zeros_like(prior.mean)

    def update(self, regressor: ArrayLike, torque: ArrayLike) -> None:
        """Take in one observation, Y (n, p) and τ (n,), or many, (N, n, p) and (N, n).

        With one output, Y may also be (p,) or (N, p), and τ a number or (N,).
        """
        rows, values = np.asarray(regressor, dtype=float), np.asarray(torque, dtype=float)
        size = len(self._vector)
        if rows.shape != (*values.shape, size):
            raise ProbdynError(
                f"the regressor has shape {rows.shape}: it must be the torque's, {values.shape}, "
                f"followed by {size} parameters"
            )
        if not (np.isfinite(rows).all() and np.isfinite(values).all()):
            raise ProbdynError("the regressor or the torque is not finite: leave those samples out")
        table = np.concatenate([rows, values[..., None]], axis=-1)
        outputs = 1 if np.size(self._noise) == 1 or values.ndim == 0 else values.shape[-1]
        try:
            noise_root = np.linalg.cholesky(as_covariance(self._noise, outputs, "the noise covariance"))
        except np.linalg.LinAlgError as error:
            raise ProbdynError("the noise covariance is not positive definite: give one that is") from error
        by_output = table.reshape(-1, outputs, size + 1).swapaxes(0, 1).reshape(outputs, -1)
        whitened = solve_triangular(noise_root, by_output, lower=True).reshape(-1, size + 1)
        self._information += whitened[:, :-1].T @ whitened[:, :-1]
        self._vector += whitened[:, :-1].T @ whitened[:, -1]

    @property
    def posterior(self) -> Gaussian:
        """The belief after all observations so far."""
        return condition(self._prior.mean, self._root, self._information, self._vector)


def batch_posterior(
    prior: Gaussian, regressor: ArrayLike, torque: ArrayLike, noise_covariance: ArrayLike
) -> Gaussian:
    """Return the posterior from all observations at once; shapes as in `RecursiveRegression.update`."""
    regression = RecursiveRegression(prior, noise_covariance)
    regression.update(regressor, torque)
    return regression.posterior
