"""Energies and the equations of motion, worked out in the joints' own frames, where they stay short."""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from probdyn_ros.base.arrays import Array
from probdyn_ros.symbolic.chain import TENSOR_ORDER, TENSOR_SLOTS, Chain, State
from probdyn_ros.symbolic.kinematics import Kinematics, cross
from probdyn_ros.symbolic.series import Expansion
from probdyn_ros.symbolic.values import TIME


class Inertia(NamedTuple):
    """A mass, its first moment (3,) and its tensor (3, 3), about a joint's frame."""

    mass: Any
    moment: Array
    tensor: Array


class Mechanics(Kinematics):
    """Properties that are not set count as zero here, so callers check first. `tick` reports progress."""

    tick: Callable[[float], None] = staticmethod(lambda fraction: None)

    @classmethod
    def expanded(cls, chain: Chain, state: State, limit: int) -> "Mechanics":
        """Return mechanics whose results are `Series` of up to `limit` terms."""
        runs: list[int] = []
        for index, body in enumerate(chain.bodies):
            axis, parent = body.placement[:3, :3] * body.axis, body.parent
            while parent >= 0 and chain.bodies[parent].prismatic:
                axis, parent = chain.bodies[parent].placement[:3, :3] * axis, chain.bodies[parent].parent
            parallel = parent >= 0 and not any(axis.cross(chain.bodies[parent].axis))
            runs.append(runs[parent] if parallel else index)
        return cls(chain, Expansion(state, runs, limit))

    def inertia(self, index: int) -> Inertia:
        """Return one body's own inertia."""
        parameters = self.lift(self.bodies[index].parameters())
        return Inertia(parameters[0], parameters[1:4], parameters[np.array(TENSOR_SLOTS)])

    @cached_property
    def carried(self) -> list[tuple[Any, Array]]:
        """The mass and first moment of each body together with all that it carries."""
        found = [(own.mass, own.moment) for own in map(self.inertia, range(len(self.bodies)))]
        for index, body in reversed(list(enumerate(self.bodies))):
            if body.parent >= 0:
                (mass, moment), (parent_mass, parent_moment) = found[index], found[body.parent]
                moment = self.to_parent(index, moment) + self.placements[index].offset * mass
                total = self.keep(np.array([parent_mass + mass, *(parent_moment + moment)]))
                found[body.parent] = total[0], total[1:]
        return found

    @cached_property
    def mass_matrix(self) -> Array:
        """M (n, n), by the composite-rigid-body algorithm."""
        count = len(self.bodies)
        tensors, matrix = [self.inertia(index).tensor for index in range(count)], self.zeros(count, count)
        for index, body in reversed(list(enumerate(self.bodies))):
            (mass, moment), axis, tensor = self.carried[index], self.axes[index], tensors[index]
            if body.prismatic:
                efforts = self._efforts(index, axis * mass, cross(moment, axis))
            else:
                efforts = self._efforts(index, cross(axis, moment), tensor @ axis)
            for joint, effort in efforts.items():
                matrix[joint, index] = matrix[index, joint] = effort
            if body.parent >= 0:
                fixed, turn, offset = self.placements[index]
                for rotation in (turn, fixed):
                    tensor = self._symmetric(self.keep(rotation @ tensor) @ rotation.T)
                arm = self.keep(self.to_parent(index, moment) + offset * mass / 2)
                shift = self.identity * (offset @ arm) - np.outer(offset, arm)
                tensors[body.parent] = self._symmetric(tensors[body.parent] + tensor + shift + shift.T)
        return self.gathered(self.gathered(self.keep(matrix)).T)

    @cached_property
    def christoffel(self) -> Array:
        """Γ[i, j, k] = (∂M[i, j]/∂q[k] + ∂M[i, k]/∂q[j] - ∂M[j, k]/∂q[i]) / 2."""
        count, derivatives = len(self.position), []
        for index, q in enumerate(self.algebra.state.position):
            derivatives.append(self.derivative(self.mass_matrix, q))
            self.tick((index + 1) / count)
        symbols = self.zeros(count, count, count)
        for i, j, k in itertools.product(range(count), repeat=3):
            if j <= k:
                twice = derivatives[k][i, j] + derivatives[j][i, k] - derivatives[i][j, k]
                symbols[i, j, k] = symbols[i, k, j] = twice / 2
        return self.keep(symbols)

    @cached_property
    def coriolis_matrix(self) -> Array:
        """C[i, j] = Σ Γ[i, j, k] q̇[k]."""
        return self.christoffel @ self.velocity

    @cached_property
    def upward(self) -> dict[int, Array]:
        """The acceleration that stands in for gravity, −g, in each joint's axes."""
        found = {-1: -self.lift(self.chain.gravity.value)}
        for index, body in enumerate(self.bodies):
            found[index] = self.from_parent(index, found[body.parent])
        return found

    @cached_property
    def gravity_torque(self) -> Array:
        """G (n,)."""
        torque = self.zeros(len(self.bodies))
        for index, (body, axis) in enumerate(zip(self.bodies, self.axes, strict=True)):
            upward, (mass, moment) = self.upward[index], self.carried[index]
            torque[index] = upward @ (axis * mass if body.prismatic else cross(axis, moment))
        return self.gathered(torque)

    def link_kinetic_energy(self, index: int) -> Any:
        """Return one body's kinetic energy."""
        (mass, moment, tensor), (angular, linear) = self.inertia(index), self.motion(index)
        return (mass * (linear @ linear) + angular @ (tensor @ angular)) / 2 + linear @ cross(angular, moment)

    def link_potential_energy(self, index: int) -> Any:
        """Return one body's potential energy, which is zero with its centre at the base's origin."""
        mass, moment, _ = self.inertia(index)
        for step in self.support(index):
            moment = self.keep(self.to_parent(step, moment) + self.placements[step].offset * mass)
        return -(self.lift(self.chain.gravity.value) @ moment)

    @cached_property
    def kinetic_energy(self) -> Any:
        """The sum over the bodies."""
        return sum(map(self.link_kinetic_energy, range(len(self.bodies))))

    @cached_property
    def potential_energy(self) -> Any:
        """The sum over the bodies."""
        return sum(map(self.link_potential_energy, range(len(self.bodies))))

    @cached_property
    def euler_lagrange(self) -> Array:
        """d/dt ∂L/∂q̇ - ∂L/∂q, shape (n,)."""
        lagrangian, diff = self.kinetic_energy - self.potential_energy, self.algebra.derivative
        pairs = zip(self.algebra.state.position, self.algebra.state.velocity, strict=True)
        return np.array([diff(diff(lagrangian, rate), TIME) - diff(lagrangian, q) for q, rate in pairs])

    @cached_property
    def regressor(self) -> Array:
        """Y (n, 10 m), from the Newton-Euler equations of each parameter by itself."""
        count = len(self.bodies)
        rows = self.zeros(count, 10 * count)
        for index in range(count):
            angular, linear = self.motion(index)
            angular_rate = self.derivative(angular, TIME)
            acceleration = self.keep(
                self.derivative(linear, TIME) + cross(angular, linear) + self.upward[index]
            )
            force, torque = self.zeros(3, 10), self.zeros(3, 10)
            force[:, 0] = acceleration
            force[:, 1:4] = cross(angular_rate, self.identity) + cross(angular, cross(angular, self.identity))
            torque[:, 1:4] = -cross(acceleration, self.identity)
            for column, (i, j) in enumerate(TENSOR_ORDER, start=4):
                unit = self.lift(sp.ImmutableSparseMatrix(3, 3, {(i, j): 1, (j, i): 1}))
                torque[:, column] = unit @ angular_rate + cross(angular, unit @ angular)
            for joint, efforts in self._efforts(index, force, torque).items():
                rows[joint, 10 * index : 10 * index + 10] = efforts
            self.tick((index + 1) / count)
        return self.gathered(rows)

    def _efforts(self, index: int, force: Array, torque: Array) -> dict[int, Any]:
        """What each supporting joint bears of a wrench about this body's joint frame."""
        efforts, force, torque = {}, self.keep(force), self.keep(torque)
        for step in self.support(index):
            efforts[step] = self.axes[step] @ (force if self.bodies[step].prismatic else torque)
            if self.bodies[step].parent >= 0:
                force = self.to_parent(step, force)
                torque = self.keep(self.to_parent(step, torque) + cross(self.placements[step].offset, force))
        return efforts

    def _symmetric(self, tensor: Array) -> Array:
        return self.keep(np.where(np.tri(3, dtype=bool), tensor.T, tensor))
