"""How uncertain parameters spread the state of a stepped system. Nothing here knows about robots."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Gaussian

NUDGE = 1e-6


class System(Protocol):
    """x ← f(x, θ, k), where k counts the steps."""

    def step(self, states: Array, parameters: Array, index: int) -> Array:
        """Return the next states (D, s) for D runs, each with its own parameters (D, p)."""

    def linearise(self, state: Array, parameters: Array, index: int) -> tuple[Array, Array, Array]:
        """Return the next state (s,) of one run, with Φ = ∂f/∂x (s, s) and Γ = ∂f/∂θ (s, p)."""


class Equation:
    """The system q̈ = acceleration(q, q̇, θ, t), with the state [q, q̇], in leapfrog steps.

    `acceleration` takes arrays (D, n), (D, n) and (D, p), and the time in s.
    """

    def __init__(self, acceleration: Callable[[Array, Array, Array, float], Array], step: float) -> None:
        self._acceleration, self._step = acceleration, step

    def step(self, states: Array, parameters: Array, index: int) -> Array:
        position, velocity = np.hsplit(states, 2)
        middle = position + self._step / 2 * velocity
        change = self._step * self._acceleration(middle, velocity, parameters, (index + 0.5) * self._step)
        return np.hstack([middle + self._step / 2 * (velocity + change), velocity + change])

    def linearise(self, state: Array, parameters: Array, index: int) -> tuple[Array, Array, Array]:
        size = len(state)
        points = nudged(np.append(state, parameters))
        after = self.step(points[:, :size], points[:, size:], index)
        slopes = differences(after)
        return after[0], slopes[:, :size], slopes[:, size:]


def nudged(point: Array) -> Array:
    """Return the point (s,), then its neighbours for central differences: shape (1 + 2 s, s)."""
    steps = NUDGE * np.eye(len(point))
    return np.vstack([point, point + steps, point - steps])


def differences(values: Array) -> Array:
    """Return the Jacobian (m, s) from a function's values (1 + 2 s, m) at the `nudged` points."""
    ahead, behind = np.split(values[1:], 2)
    return (ahead - behind).T / (2 * NUDGE)


def linearised(
    system: System, start: Array, belief: Gaussian, steps: int, redrawn: bool = False
) -> Iterator[tuple[Array, Array]]:
    """Yield the state's mean (s,) and covariance (s, s), at the start and after each step.

    θ is constant along a run, so its effect adds up: S ← Φ S + Γ, and the covariance is S Σθ Sᵀ.
    `redrawn` gives Σ ← Φ Σ Φᵀ + Γ Σθ Γᵀ instead. That draws θ afresh at each step, so it is right only for
    noise; for unknown constants it is far too narrow, and shrinks with the step.
    """
    state, covariance = start, np.zeros((len(start), len(start)))
    sensitivity = np.zeros((len(start), len(belief.mean)))
    yield state, covariance
    for index in range(steps):
        state, transition, forcing = system.linearise(state, belief.mean, index)
        if redrawn:
            covariance = transition @ covariance @ transition.T + forcing @ belief.covariance @ forcing.T
        else:
            sensitivity = transition @ sensitivity + forcing
            covariance = sensitivity @ belief.covariance @ sensitivity.T
        yield state, covariance


def sampled(system: System, start: Array, draws: Array, steps: int) -> Iterator[Array]:
    """Yield the states (D, s) of one run for each draw of θ (D, p), at the start and after each step."""
    states = np.tile(start, (len(draws), 1))
    yield states
    for index in range(steps):
        states = system.step(states, draws, index)
        yield states
