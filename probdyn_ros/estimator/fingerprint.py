"""Which samples a model has learned from, by their content, in a few kB however long it has run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from probdyn_ros.base.arrays import Array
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
        table = np.fromiter(chain.from_iterable((*row.position, *row.effort) for row in rows), float)
        rounded = np.round(np.nan_to_num(table.reshape(len(rows), -1)) / RESOLUTION) + 0.0
        for column in rounded.view(np.uint64).T:
            hashes = (hashes ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(29)
        return cls(np.unique(hashes)[:SIZE])

    def joined(self, other: "Fingerprint") -> "Fingerprint":
        """Return that of both streams."""
        return Fingerprint(np.union1d(self.hashes, other.hashes)[:SIZE])

    def share_of(self, other: "Fingerprint") -> float:
        """Return about how much of the other stream is in this one."""
        comparable = (
            other.hashes[other.hashes <= self.hashes[-1]] if len(self.hashes) == SIZE else other.hashes
        )
        return float(np.isin(comparable, self.hashes).sum() / max(len(comparable), 1))
