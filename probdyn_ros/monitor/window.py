"""The evidence that a stretch of the residual gives to a linear cause."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING

MOST_ROWS = 20  # the steps of a longer window are averaged down to this many


class Fit(NamedTuple):
    """A cause's log evidence over that for no change, and the mean square of what it leaves.

    `size` is the best scale of its columns, and `coefficients` are those found at that size.
    """

    evidence: float
    misfit: float
    size: float
    coefficients: Array


class Window:
    """The residual under θ = `mean` over consecutive steps, whitened by their noise model.

    `rows` (K, n, p), `time` (K,) and `position` (K, n) describe its K rows. `misfit` is that of no change.
    """

    def __init__(self, steps: Sequence[Step], mean: Array) -> None:
        self.steps = steps
        group = np.arange(len(steps)) * min(len(steps), MOST_ROWS) // len(steps)
        average = group == np.arange(group[-1] + 1)[:, None]
        average = average / average.sum(axis=1, keepdims=True)
        self.time = average @ [step.time for step in steps]
        self.position = average @ [step.position for step in steps]
        self.seconds = sum(step.seconds for step in steps)
        self.moving_seconds = sum(step.seconds * step.moving for step in steps)
        self.begins_at_rest = steps[0].still
        table = np.tensordot(average, [step.table for step in steps], 1)
        self.rows = table[..., :-1]

        # The slow error is a sum of fresh parts, each of which has faded since its step.
        kept, fresh, white = np.array([(step.kept, step.fresh, step.white) for step in steps]).transpose(
            1, 2, 0
        )
        kept[:, 0], fresh[:, 0] = 1, steps[0].error[1]
        faded = np.cumsum(np.log(np.maximum(kept, 1e-9)), axis=1)
        reach = average @ (np.exp(np.minimum(faded[:, :, None] - faded[:, None], 0)) * np.tri(len(steps)))
        covariance = reach * fresh[:, None] @ reach.swapaxes(1, 2) + average * white[:, None] @ average.T
        residual = table[..., -1] - self.rows @ mean - reach[:, :, 0].T * steps[0].error[0]
        wrong = TUNING.imperfection * residual.T
        covariance += wrong[:, :, None] * wrong[:, None] * (1 + np.eye(len(average))) / 2
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        self._residual = self._whitened(residual[..., None])[:, 0]
        self.misfit = float(np.mean(self._residual**2))

    def known(self, torque: Array) -> Fit:
        """Explain the residual by a `torque` (K, n) that has nothing to fit."""
        left = self._residual - self._whitened(torque[..., None])[:, 0]
        return Fit((self._residual @ self._residual - left @ left) / 2, np.mean(left**2), 0.0, np.zeros(0))

    def fit(self, columns: Array, sizes: Array) -> Fit:
        """Explain the residual by `columns` (K, n, k), with coefficients N(0, size²) at the best size."""
        whitened = self._whitened(columns)
        strength, axes = np.linalg.eigh(whitened.T @ whitened)
        gain, pull = 1 + np.outer(sizes**2, np.maximum(strength, 0)), self._residual @ whitened @ axes
        explained = sizes**2 * (pull**2 / gain).sum(axis=1)
        evidence = (explained - np.log(gain).sum(axis=1)) / 2
        best = int(np.argmax(evidence))
        misfit = self.misfit - explained[best] / len(self._residual)
        return Fit(evidence[best], misfit, sizes[best], axes @ (sizes[best] ** 2 * pull / gain[best]))

    def _whitened(self, columns: Array) -> Array:
        return (self._whiten @ columns.swapaxes(0, 1)).reshape(-1, columns.shape[2])
