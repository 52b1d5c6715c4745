"""The update that the estimator runs: Bayesian regression that also learns its noise and its prior's scales.

    Σ⁻¹ = Σ₀⁻¹ + ∑ w Yᵀ Y        Σ⁻¹ μ = Σ₀⁻¹ μ₀ + ∑ w Yᵀ τ

`add` keeps the sums, apart by joint and by frequency band. `solve` gives each its weight w, and conditions.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.inference.regression import condition
from probdyn_ros.learning.bands import BLOCKS, Bands, split
from probdyn_ros.learning.tuning import TUNING

SHARES = split(1 / np.array(BLOCKS))  # of the rows' degrees of freedom, in each band


@dataclass(frozen=True)
class Structure:
    """The prior, and which parameters reach each of the n outputs."""

    mean: Array  # (p,)
    std: Array  # (p,)
    coupling: Array  # (p, p) the inverse of the prior's correlation, which stays within families
    family: Array  # (p,) indices; a family's stds are scaled together
    most: Array  # (families,) the largest such scale
    support: Array  # (n, m) indices into [θ, τ]; the last is that of τ
    noise_std: Array  # (n,) a first guess
    misfit_std: Array  # (n,) a first guess at the slowest part of the residual
    constant: Array | None = None  # (n,) where in its support each output has a column of ones

    @cached_property
    def cells(self) -> Array:
        """Where each entry of the outputs' Gram matrices lies in a flat (p + 1, p + 1) matrix."""
        return self.support[:, :, None] * (len(self.mean) + 1) + self.support[:, None, :]

    def compact(self, rows: Array) -> Array:
        """Keep only the supported columns of rows (K, n, p + 1)."""
        return np.take_along_axis(rows, self.support[None], axis=2)


@dataclass(frozen=True)
class InheritedPrior:
    """An earlier belief, which stands in for the prior. It was learned from data that is no longer held."""

    belief: Gaussian
    information: Array  # (p, p) that data's part of the precision
    variance: Array  # (B + 1, n) as in `Evidence`

    @cached_property
    def root(self) -> Array:
        """A root of the belief's covariance."""
        return self.belief.root()


@dataclass(frozen=True)
class Evidence:
    """All the rows so far, as sums that can still be reweighed. Every method returns a new object."""

    structure: Structure
    bands: Bands
    scales: Array  # one per family
    variance: Array  # (B + 1, n) the residual's spectrum by band, per row, then the unfiltered variance
    inherited: InheritedPrior | None = None

    @classmethod
    def empty(cls, structure: Structure, inherited: InheritedPrior | None = None) -> "Evidence":
        """Return the state before any data."""
        variance = inherited.variance if inherited else np.tile(structure.noise_std**2, (len(BLOCKS) + 1, 1))
        bands = Bands.empty(*structure.support.shape)
        return cls(structure, bands, np.ones_like(structure.most), variance, inherited)

    @property
    def prior_std(self) -> Array:
        """The prior's stds as the evidence has scaled them, shape (p,)."""
        return self.structure.std * self.scales[self.structure.family]

    @property
    def band_weights(self) -> Array:
        """The precision given to a row in each band, shape (B, n).

        Exact weights would be 1 / variance. A wrong model makes those trust the fast bands too far, and
        weighing all by the slowest wastes them, so this takes the geometric mean of the two.
        """
        spectrum = self.variance[:-1]
        return 1 / (TUNING.caution * np.sqrt(spectrum * spectrum[-1]))

    @property
    def row_variance(self) -> Array:
        """The variance of one filtered row's residual, shape (n,)."""
        return SHARES @ self.variance[:-1]

    @property
    def misfit(self) -> Array:
        """The part (n,) of that which is the model's own error, and not the sensor's white noise."""
        return self.row_variance - TUNING.white_share * self.variance[0]

    @cached_property
    def information(self) -> Array:
        """The data's part of the posterior precision, shape (p, p)."""
        return self.sums()[:-1, :-1] + (self.inherited.information if self.inherited else 0)

    def sums(self) -> Array:
        """Return ∑ w [Y, τ]ᵀ [Y, τ] (p + 1, p + 1), without the data of an inherited prior."""
        return self._sums(self.bands.closed())

    def add(self, rows: Array, weights: Array, raw: Array, raw_weights: Array, scatter: Array) -> "Evidence":
        """Take in consecutive filtered rows [Y, τ] (K, n, p + 1), each counting as its weight (K, n).

        The `raw` rows, and the `scatter` of the efforts about them, teach only the noise.
        """
        compact = self.structure.compact
        return replace(self, bands=self.bands.add(compact(rows), weights, compact(raw), raw_weights, scatter))

    def solve(self, rounds: int = 1) -> tuple["Evidence", Gaussian]:
        """Move the noise and the scales `rounds` steps towards their best, and return the posterior then."""
        evidence, bands = self, self.bands.closed()
        belief = evidence._posterior(bands)
        for _ in range(rounds):
            scales = self.scales if self.inherited else evidence._scales(belief)
            evidence = replace(evidence, variance=evidence._noise(bands, belief), scales=scales)
            belief = evidence._posterior(bands)
        return evidence, belief

    def _posterior(self, bands: Bands) -> Gaussian:
        structure, inherited, sums = self.structure, self.inherited, self._sums(bands)
        data = sums[:-1, :-1], sums[:-1, -1]
        if inherited:
            return condition(inherited.belief.mean, inherited.root, *data)
        return condition(structure.mean, self.prior_std, *data, structure.coupling)

    def _sums(self, bands: Bands) -> Array:
        by_scale = np.diff(self.band_weights, axis=0, prepend=0)
        grams = np.einsum("bj,bjkl->jkl", by_scale, bands.grams[:-1])
        size = len(self.structure.mean) + 1
        return np.bincount(self.structure.cells.ravel(), grams.ravel(), size**2).reshape(size, size)

    def _noise(self, bands: Bands, belief: Gaussian) -> Array:
        """Each band's residual sum of squares over the degrees of freedom that the fit has left it."""
        structure, pull = self.structure, TUNING.band_pull
        residual = np.append(belief.mean, -1.0)[structure.support]
        products = (bands.grams @ residual[..., None])[..., 0]
        squares = np.sum(products * residual, axis=-1)
        if (ones := structure.constant) is not None:
            # A residual's mean is a zero that is still to be learned. Taken for noise, it never would be.
            outputs = np.arange(len(ones))
            weights = bands.grams[:-1, outputs, ones, ones] + 1e-300
            squares[:-1] -= products[:-1, outputs, ones] ** 2 / weights
        covariance = np.pad(belief.covariance, (0, 1)).take(structure.cells)
        fitted = split(np.einsum("bjkl,jkl->bj", bands.grams[:-1], covariance)) * self.band_weights
        counts = np.vstack([np.maximum(split(bands.counts[:-1]) - fitted, 0), bands.counts[-1]])
        squares = np.maximum(np.vstack([split(squares[:-1]), squares[-1]]), 0)

        rows, guess = (TUNING.inherited_rows, self.inherited.variance) if self.inherited else (0.02, None)
        leaning = rows * np.append(SHARES, 1)[:, None]
        squares += leaning * (structure.noise_std**2 if guess is None else guess)
        counts += leaning
        variance = squares / counts
        variance[0] = np.maximum(variance[0], (TUNING.noise_floor * structure.noise_std) ** 2)
        for band in range(1, len(BLOCKS)):
            faster = variance[band - 1]
            hidden = structure.misfit_std**2 * BLOCKS[-1] * (BLOCKS[band] / BLOCKS[-1]) ** 1.5
            estimate = (squares[band] + pull * (faster + hidden)) / (counts[band] + pull)
            variance[band] = np.maximum(estimate, faster)
        variance[-1] = np.maximum(variance[-1], SHARES @ variance[:-1])
        return variance

    def _scales(self, belief: Gaussian) -> Array:
        """MacKay's fixed point, with a pseudo-observation that fades as the data determines a family."""
        structure, free = self.structure, self.structure.std > 0
        coupling, unit = structure.coupling, free / np.where(free, self.prior_std, 1)
        determined = free - unit * ((coupling * belief.covariance) @ unit)
        count = np.bincount(structure.family, np.maximum(determined, 0), len(self.scales))
        moved = (belief.mean - structure.mean) * unit
        squares = self.scales**2 * np.bincount(structure.family, moved * (coupling @ moved), len(self.scales))
        weight = (1 + count) ** -3
        return np.minimum(np.sqrt((squares + weight) / (count + weight)), structure.most)
