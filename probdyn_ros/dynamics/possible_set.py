"""The convex set of possible bodies and positive numbers, and the projection onto it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import physical

KEPT_SHARE = 0.05  # of a link's first-guess mass stays where it was, so that no link thins to nothing
MAX_STEPS = 100
INSIDE = 0.97  # of the way to the boundary that a step may go


class PossibleSet:
    """Vectors of m possible bodies (10 m), followed by any count of numbers that are not negative.

    `guess` (10 m,) sets the scale: each body keeps a small core of it, and is never quite flat.
    """

    def __init__(self, guess: Array) -> None:
        unit = physical.pseudo_inertia(np.eye(10))
        unit[:, :3, :3] -= physical.FLATNESS * np.einsum("ijj->i", unit[:, :3, :3])[:, None, None] * np.eye(3)
        self._basis, self._size = unit.reshape(10, 16), len(guess)
        floors, inside = [], []
        for body in physical.pseudo_inertia(guess.reshape(-1, 10)):
            mass, center, spread = physical.moments(physical.repaired(body))
            values, axes = np.linalg.eigh(spread)
            core = axes * np.minimum(values, physical.CORE_RADIUS**2) @ axes.T
            thick = spread + 0.01 * (values.sum() + center @ center) * np.eye(3)
            floors.append(physical.from_moments(KEPT_SHARE * mass, center, core))
            inside.append(physical.link_parameters(physical.from_moments(mass, center, thick)))
        self._floor, self._inside = np.array(floors), np.concatenate(inside)
        self._blocks = np.arange(len(guess)).reshape(-1, 10)

    def closest(self, target: Array, precision: Array, tolerance: float = 1e-7) -> Array:
        """Return the x in the set that minimises (x − target)ᵀ precision (x − target).

        This is Mehrotra's primal-dual interior-point method. Every iterate is inside the set, so the result
        is possible even where rounding ends the search early.
        """
        slack = self._slack(target)
        if np.linalg.eigvalsh(slack.matrices).min() >= 0 and (slack.numbers >= 0).all():
            return target
        numbers = slice(self._size, None)
        x = np.append(self._inside, np.abs(target[numbers]) + np.diagonal(precision)[numbers] ** -0.5)
        slack = self._slack(x)
        cost = 1 + (x - target) @ precision @ (x - target)
        dual, unmet = slack.inverse().times(cost / len(x)), 1.0
        for _ in range(MAX_STEPS):
            if slack.gap(dual) < tolerance and unmet**2 * cost < tolerance:
                break
            try:
                step, dual_step, length = self._step(slack, dual, precision, precision @ (target - x))
                slack = self._slack(x + length * step)
                np.linalg.cholesky(slack.matrices)
            except np.linalg.LinAlgError:
                break
            x, dual, unmet = x + length * step, dual.moved(dual_step, length), unmet * (1 - length)
        return x

    def _step(
        self, slack: "_Cone", dual: "_Cone", precision: Array, pull: Array
    ) -> tuple[Array, "_Cone", float]:
        """Return Newton's step for x and for the dual, and the share of it that keeps both inside."""
        inverse, curvature = slack.inverse(), precision.copy()
        pairs = np.einsum("kac,kbd->kabcd", inverse.matrices, dual.matrices).reshape(-1, 16, 16)
        curvature[self._blocks[:, :, None], self._blocks[:, None]] += self._basis @ pairs @ self._basis.T
        np.einsum("ii->i", curvature)[self._size :] += inverse.numbers * dual.numbers
        root, failed = dpotrf(curvature.T, overwrite_a=True, clean=False)
        if failed:
            raise np.linalg.LinAlgError
        both = slack.beside(dual)
        whiten = np.linalg.inv(np.linalg.cholesky(both.matrices))

        def towards(aim: _Cone) -> tuple[Array, _Cone, _Cone, float]:
            push = np.append(aim.matrices.reshape(-1, 16) @ self._basis.T, aim.numbers)
            step = dpotrs(root, pull + push)[0]
            slack_step = self._cone(step)
            dual_step = aim.moved(dual, -1).moved(inverse.product(slack_step, dual), -1)
            steps = slack_step.beside(dual_step)
            rates = np.linalg.eigvalsh(whiten @ steps.matrices @ whiten.swapaxes(1, 2))
            fastest = -min(rates.min(), (steps.numbers / both.numbers).min(initial=0))
            return step, slack_step, dual_step, INSIDE / max(fastest, INSIDE)

        _, slack_step, dual_step, length = towards(inverse.times(0))
        gap, reached = slack.gap(dual), slack.moved(slack_step, length).gap(dual.moved(dual_step, length))
        aim = inverse.times(gap * (reached / gap) ** 2).moved(inverse.product(slack_step, dual_step), -length)
        step, _, dual_step, length = towards(aim)
        return step, dual_step, length

    def _cone(self, x: Array) -> "_Cone":
        return _Cone((x[: self._size].reshape(-1, 10) @ self._basis).reshape(-1, 4, 4), x[self._size :])

    def _slack(self, x: Array) -> "_Cone":
        matrices, numbers = self._cone(x)
        return _Cone(matrices - self._floor, numbers)


class _Cone(NamedTuple):
    """Symmetric `matrices` (m, 4, 4) and `numbers` (k,), which together are one block-diagonal matrix."""

    matrices: Array
    numbers: Array

    def times(self, factor: float) -> "_Cone":
        return _Cone(factor * self.matrices, factor * self.numbers)

    def moved(self, step: "_Cone", length: float) -> "_Cone":
        return _Cone(self.matrices + length * step.matrices, self.numbers + length * step.numbers)

    def beside(self, other: "_Cone") -> "_Cone":
        return _Cone(*map(np.concatenate, zip(self, other, strict=True)))

    def inverse(self) -> "_Cone":
        return _Cone(np.linalg.inv(self.matrices), 1 / self.numbers)

    def product(self, second: "_Cone", third: "_Cone") -> "_Cone":
        """The symmetric part of the product of all three."""
        matrices = self.matrices @ second.matrices @ third.matrices
        return _Cone((matrices + matrices.swapaxes(1, 2)) / 2, self.numbers * second.numbers * third.numbers)

    def gap(self, other: "_Cone") -> float:
        """The mean eigenvalue of the product."""
        trace = np.vdot(self.matrices, other.matrices) + self.numbers @ other.numbers
        return float(trace) / (4 * len(self.matrices) + len(self.numbers))
