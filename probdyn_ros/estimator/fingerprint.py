"""Which samples a model has learned from, by their content, in a few kB however long it has run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from probdyn_ros.base.arrays import Array, table_of
from probdyn_ros.signals.stream import Row

SIZE = 1024
RESOLUTION = 1e-4  # rad and N·m; coarser than the rounding of a copy in another format


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The `SIZE` least hashes of a stream's rows, in order: a bottom-k sketch (Broder, 1997).

    Only positions and efforts count, so a copy that is renamed, converted, cut or stamped anew still matches.
    """

    hashes: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Fingerprint":
        """Return that of some rows."""
        if not rows:
            return cls()
        hashes = np.zeros(len(rows), np.uint64)
        table = table_of([*chain.from_iterable((*row.position, *row.effort) for row in rows)], len(rows))
        rounded = np.round(np.nan_to_num(table) / RESOLUTION) + 0.0
        for column in rounded.view(np.uint64).T:
            hashes = (hashes ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(29)
        return cls(_least(hashes))

    def joined(self, other: "Fingerprint") -> "Fingerprint":
        """Return that of both streams."""
        return Fingerprint(_least(np.concatenate([self.hashes, other.hashes])))

    def share_of(self, other: "Fingerprint") -> float:
        """Return about how much of the other stream is in this one."""
        comparable = (
            other.hashes[other.hashes <= self.hashes[-1]] if len(self.hashes) == SIZE else other.hashes
        )
        return float(np.isin(comparable, self.hashes).sum() / max(len(comparable), 1))


def _least(hashes: Array) -> Array:
    ordered = np.sort(hashes)  # `np.unique` takes ten times as long
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])[:SIZE]
