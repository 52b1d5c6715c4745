"""The regressor along a motion of any length, a block at a time, so that its memory stays small."""

from collections.abc import Iterator

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor

ROWS_AT_ONCE = 500


def row_blocks(regressor: Regressor, states: Array) -> Iterator[tuple[slice, Array]]:
    """Yield each block of consecutive states (3, N, n), as a slice of the N, with its Y (K, n, p)."""
    memory: Memory = {}
    for first in range(0, states.shape[1], ROWS_AT_ONCE):
        block = slice(first, first + ROWS_AT_ONCE)
        position, velocity, acceleration = states[:, block]
        yield block, regressor.rows(position, velocity, acceleration, memory)


def torque_along(regressor: Regressor, parameters: Array, states: Array) -> Array:
    """Return Y θ (N, n) for consecutive states (3, N, n)."""
    return np.vstack([rows @ parameters for _, rows in row_blocks(regressor, states)])
