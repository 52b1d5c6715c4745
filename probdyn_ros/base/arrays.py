"""Array types for annotations, and the array work that several packages share."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def table_of(values: Sequence[float], rows: int) -> Array:
    """Return Python's numbers as a read-only table, in a third of the time that `np.array` takes."""
    return np.frombuffer(struct.pack(f"{len(values)}d", *values)).reshape(rows, -1)


def whole_turns(angle: Array, wraps: Array | bool = True) -> Array:
    """Return the multiple of 2π nearest to each angle (..., n), or zero at a joint that never `wraps`."""
    return np.rint(angle / (2 * np.pi)) * (2 * np.pi * wraps)


def angle_between(first: Array, second: Array) -> float:
    """Return the angle in rad between two vectors (3,), or zero if either has no length."""
    return float(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))


def changes(values: Array, before: Array | None) -> Array:
    """Return each row of `values` (N, ...) less the row before. That of the first is `before` (1, ...)."""
    before = values[:1] if before is None else before
    return values - (before if len(values) == 1 else np.concatenate([before, values[:-1]]))


def fade(added: Array, kept: Array, start: Array | float) -> Array:
    """Return y (N, ...) with y[k] = kept[k] y[k − 1] + added[k], where y[−1] is `start`.

    Each pass doubles how far back a row has looked, so N rows take log N array operations.
    """
    if len(added) == 1:
        return added + kept * start
    result, kept, reach = np.array(added), np.array(kept), 1
    result[0] += kept[0] * start
    while reach < len(result):
        result[reach:] += kept[reach:] * result[:-reach]
        kept[reach:] *= kept[:-reach]
        reach *= 2
    return result
