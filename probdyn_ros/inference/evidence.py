"""Regression that also learns its noise and its prior's scales, by maximising the evidence."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference import archive as archives
from probdyn_ros.inference.bands import BLOCKS, Bands, split
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.inference.regression import condition

CAUTION = 1.5  # residuals fitted in-sample understate the slow error, so the data counts for this much less
NOISE_FLOOR = 0.005  # of the first guess at the noise's std; keeps noise-free data from meaning certainty
BAND_PULL = 2.0  # degrees of freedom with which a band's variance leans on the next faster one
ROOM = 400.0  # rows of one kind of motion that the archive takes in full
MOST_CARRIED = 2400.0  # rows' worth of noise estimate that outlive their data
CARRIED = 40.0  # and how many of them count against a rise


@dataclass(frozen=True)
class Structure:
    """What stays fixed: the prior, and which parameters reach each of the n outputs."""

    mean: Array  # (p,)
    std: Array  # (p,)
    family: Array  # (p,) indices; a family's stds are scaled together
    support: Array  # (n, m) indices into [θ, τ]; the last is that of τ
    noise_std: Array  # (n,) a first guess

    @cached_property
    def cells(self) -> Array:
        """Where each entry of the outputs' Gram matrices lies in a flat (p + 1, p + 1) matrix."""
        return self.support[:, :, None] * (len(self.mean) + 1) + self.support[:, None, :]

    def compact(self, rows: Array) -> Array:
        """Keep only the supported columns of rows (K, n, p + 1)."""
        return np.take_along_axis(rows, self.support[None], axis=2)


@dataclass(frozen=True)
class Evidence:
    """All that has been learned. Recent data is in `bands`, where it can be reweighed, and older data in
    `archive`. Every method returns a new object.
    """

    structure: Structure
    bands: Bands
    archive: Array  # (p + 1, p + 1)
    centre: Array  # (p,) the prior's mean
    scales: Array  # one per family; zero pins it to the centre
    variance: Array  # (B + 1, n) the residual's spectrum by band, per row, then the unfiltered variance
    carried_variance: Array  # (B + 1, n) what `variance` falls back on
    carried_count: Array  # (n,)

    @classmethod
    def empty(cls, structure: Structure, scales: Array) -> "Evidence":
        """Return the state before any data."""
        outputs, width = structure.support.shape
        variance = np.tile(structure.noise_std**2, (len(BLOCKS) + 1, 1))
        archive = np.zeros((len(structure.mean) + 1,) * 2)
        bands, count = Bands.empty(outputs, width), np.full(outputs, 0.02)
        return cls(structure, bands, archive, structure.mean, scales, variance, variance, count)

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
        return 1 / (CAUTION * np.sqrt(spectrum * spectrum[-1]))

    @property
    def row_variance(self) -> Array:
        """The variance of one filtered row's residual, shape (n,)."""
        return split(1 / np.array(BLOCKS)) @ self.variance[:-1]

    def information(self) -> Array:
        """Return the archive with the recent data added."""
        return self.archive + self._recent(self.bands.closed())

    def add(self, rows: Array, weights: Array, unfiltered: Array, unfiltered_weights: Array) -> "Evidence":
        """Take in consecutive rows [Y, τ] (K, n, p + 1), and unfiltered ones for the noise alone."""
        compact = self.structure.compact
        bands = self.bands.add(compact(rows), weights, compact(unfiltered), unfiltered_weights)
        return replace(self, bands=bands)

    def solve(self, rounds: int = 1) -> tuple["Evidence", Gaussian]:
        """Return the posterior, with the noise and the scales moved `rounds` steps towards their best."""
        evidence, bands = self, self.bands.closed()
        for _ in range(rounds):
            total = evidence.archive + evidence._recent(bands)
            belief = condition(evidence.centre, evidence.prior_std, total[:-1, :-1], total[:-1, -1])
            evidence = replace(
                evidence, variance=evidence._noise(bands, belief), scales=evidence._scales(belief)
            )
        return evidence, belief

    def retire(self, share: float = 1.0) -> "Evidence":
        """Move a share of the recent data to the archive, where its weights are final."""
        bands = self.bands.closed()
        rows = bands.counts[0].max()
        if rows < 1e-3:
            return self
        recent = self._recent(bands)
        moved, novel = archives.novel_part(recent, self.archive, self.prior_std, max(ROOM / rows, 1.0))
        # Familiar data is fitted closely, and says little about the error on other motions.
        added = share * novel * bands.counts[0]
        count = self.carried_count + added
        return replace(
            self,
            bands=bands.scaled(1 - share),
            archive=self.archive + share * moved,
            carried_variance=self.carried_variance + added / count * (self.variance - self.carried_variance),
            carried_count=np.minimum(count, MOST_CARRIED),
        )

    def doubt_noise(self) -> "Evidence":
        """Let new data soon outweigh the noise seen so far."""
        return replace(self, carried_count=np.minimum(self.carried_count, CARRIED))

    def diffuse(self, directions: Array, mean: Array) -> "Evidence":
        """Let θ have moved by N(0, directions directionsᵀ) since the archived data, keeping its `mean`."""
        archive = archives.diffuse(self.archive, directions)
        # Left alone, the prior would pull the mean back as the data's hold on it weakens.
        archive[:-1, -1] = archive[-1, :-1] = (
            self.archive[:-1, -1] + (archive - self.archive)[:-1, :-1] @ mean
        )
        return replace(self, archive=archive)

    def release(self, block: slice, centre: Array) -> "Evidence":
        """Start a block of parameters afresh around `centre`, keeping what the data says of the others."""
        old = self.retire()
        archive = archives.release(old.archive, block, self.centre[block], self.prior_std[block])
        new_centre, scales = self.centre.copy(), self.scales.copy()
        new_centre[block], scales[self.structure.family[block]] = centre, 1.0
        return replace(old, archive=archive, centre=new_centre, scales=scales)

    def _recent(self, bands: Bands) -> Array:
        by_scale = np.diff(self.band_weights, axis=0, prepend=0)
        grams = np.einsum("bj,bjkl->jkl", by_scale, bands.grams[:-1])
        size = len(self.archive)
        return np.bincount(self.structure.cells.ravel(), grams.ravel(), size**2).reshape(size, size)

    def _noise(self, bands: Bands, belief: Gaussian) -> Array:
        """Each band's residual sum of squares over the degrees of freedom that the fit has left it."""
        residual = np.append(belief.mean, -1.0)[self.structure.support]
        squares = np.sum((bands.grams @ residual[..., None])[..., 0] * residual, axis=-1)
        covariance = np.pad(belief.covariance, (0, 1)).take(self.structure.cells)
        fitted = split(np.einsum("bjkl,jkl->bj", bands.grams[:-1], covariance)) * self.band_weights
        free = np.maximum(split(bands.counts[:-1]) - fitted, 0)
        counts = np.vstack([free, bands.counts[-1]])
        squares = np.vstack([np.maximum(split(squares[:-1]), 0), squares[-1]])
        # The estimate rises as soon as recent data says so, and falls only as it outweighs the old.
        briefly = np.minimum(self.carried_count, CARRIED)
        return np.maximum(*(self._pooled(squares, counts, old) for old in (briefly, self.carried_count)))

    def _pooled(self, squares: Array, counts: Array, carried_rows: Array) -> Array:
        shares = split(1 / np.array(BLOCKS))
        carried = np.outer([*shares, 1], carried_rows)
        squares, counts = squares + carried * self.carried_variance, counts + carried
        variance = squares / counts
        faster = variance[0] = np.maximum(variance[0], (NOISE_FLOOR * self.structure.noise_std) ** 2)
        for band in range(1, len(BLOCKS)):
            estimate = (squares[band] + BAND_PULL * faster) / (counts[band] + BAND_PULL)
            faster = variance[band] = np.maximum(estimate, faster)
        variance[-1] = np.maximum(variance[-1], shares @ variance[:-1])
        return variance

    def _scales(self, belief: Gaussian) -> Array:
        """MacKay's fixed point, with one pseudo-observation that fades as the data determines a family."""
        family, std = self.structure.family, self.prior_std
        determined = 1 - np.divide(belief.std, std, out=np.ones_like(std), where=std > 0) ** 2
        count = np.bincount(family, np.maximum(determined, 0))
        squares = np.bincount(family, ((belief.mean - self.centre) / self.structure.std) ** 2)
        return np.where(self.scales > 0, np.sqrt((squares + 1 / (1 + count)) / (count + 1)), 0.0)
