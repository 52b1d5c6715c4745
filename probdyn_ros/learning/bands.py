"""Sums of squares of a stream of regression rows, kept apart by output and by time scale.

A row is [Y, τ] for one output. With its Gram matrix, the residual sum of squares under any θ can be had
afterwards. Doing the same for sums over blocks of rows shows how much of the residual is slow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array

BLOCKS = (1, 4, 16, 64)  # rows per block, for each time scale


@dataclass(frozen=True)
class Bands:
    """For B time scales, n outputs and rows of m values. Never changed in place."""

    grams: Array  # (B + 1, n, m, m); the last is of unfiltered rows
    counts: Array  # (B + 1, n); the degrees of freedom in each Gram matrix
    open_sums: Array  # (B, n, m + 2); the unfinished blocks, then their Σ weight and Σ weight²
    position: int = 0  # rows so far, modulo the longest block

    @classmethod
    def empty(cls, outputs: int, width: int) -> "Bands":
        """Return the sums of no rows."""
        scales = len(BLOCKS)
        return cls(
            np.zeros((scales + 1, outputs, width, width)),
            np.zeros((scales + 1, outputs)),
            np.zeros((scales, outputs, width + 2)),
        )

    def add(self, rows: Array, weights: Array, raw: Array, raw_weights: Array, scatter: Array) -> "Bands":
        """Return the sums with consecutive `rows` (K, n, m) added, each counting as its weight (K, n).

        The `raw` rows are unfiltered, and the last value in each has the further variance `scatter`.
        """
        open_sums, weighted, blocks = self.open_sums.copy(), _weighted(rows, weights), []
        for scale, block in enumerate(BLOCKS):
            ends = np.arange(block - self.position % block, len(rows) + 1, block)
            padded = np.concatenate([open_sums[scale, None], weighted, np.zeros_like(open_sums[:1])])
            sums = np.add.reduceat(padded, np.concatenate([[0], ends + 1]))
            open_sums[scale] = sums[-1]
            blocks.append(sums[:-1])
        grams, counts = self._with([*blocks, _weighted(raw, raw_weights)])
        grams[-1, :, -1, -1] += np.sum(raw_weights * scatter, axis=0)
        return Bands(grams, counts, open_sums, (self.position + len(rows)) % BLOCKS[-1])

    def closed(self) -> "Bands":
        """Return the sums with the unfinished blocks ended."""
        none = self.open_sums[:0]
        return Bands(*self._with([none, *self.open_sums[1:, None], none]), np.zeros_like(self.open_sums))

    def _with(self, blocks: Sequence[Array]) -> tuple[Array, Array]:
        """Return the Gram matrices and the counts with each scale's finished blocks (·, n, m + 2) added."""
        grams, counts = np.empty_like(self.grams), self.counts.copy()
        for scale, sums in enumerate(blocks):
            if not len(sums):
                grams[scale] = self.grams[scale]
                continue
            weight = np.maximum(sums[..., -2], 1e-100)
            # NumPy's product is quick only for two blocks or more, and for separate operands.
            rows = np.zeros((sums.shape[1], max(len(sums), 2), grams.shape[-1]))
            rows[:, : len(sums)] = (sums[..., :-2] / np.sqrt(weight)[..., None]).swapaxes(0, 1)
            np.matmul(rows.swapaxes(1, 2).copy(), rows, out=grams[scale])
            grams[scale] += self.grams[scale]
            counts[scale] += (sums[..., -1] / weight).sum(axis=0)
        return grams, counts


def split(by_scale: Array) -> Array:
    """Turn values that are linear in the Gram matrices, (B, ...), into those of disjoint frequency bands."""
    return -np.diff(by_scale, axis=0, append=0)


def _weighted(rows: Array, weights: Array) -> Array:
    weights = weights[..., None]
    return np.concatenate([weights * rows, weights, weights**2], axis=-1)
