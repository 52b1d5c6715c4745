"""Poses, velocities and Jacobians, as NumPy arrays of an algebra's elements."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from probdyn_ros.base.arrays import Array
from probdyn_ros.symbolic.chain import Chain
from probdyn_ros.symbolic.series import Expansion
from probdyn_ros.symbolic.steps import Steps


def cross(a: Array, b: Array) -> Array:
    """Return a × b for a of shape (3,), and b of shape (3,) or (3, k)."""
    return np.array([b[2] * a[1] - b[1] * a[2], b[0] * a[2] - b[2] * a[0], b[1] * a[0] - b[0] * a[1]])


class Placement(NamedTuple):
    """A joint's frame in its parent's. The rotation is `fixed` times `turn`, kept apart for speed."""

    fixed: Array
    turn: Array
    offset: Array


class Kinematics:
    """Bodies are counted from 0, and -1 is the base. `algebra` decides what form the results take."""

    def __init__(self, chain: Chain, algebra: Expansion | Steps) -> None:
        self.chain, self.algebra, self.keep = chain, algebra, algebra.keep
        self.bodies = chain.bodies
        self.position, self.velocity, self.acceleration = (self.lift(sp.Matrix(x)) for x in algebra.state)
        self.axes = [self.lift(body.axis) for body in self.bodies]
        self.identity = self.lift(sp.eye(3))
        self.leaders = [joint for joint, _ in chain.coupling]
        self.multipliers = [algebra.lift(multiplier) for _, multiplier in chain.coupling]

    def gathered(self, rows: Array) -> Array:
        """Return what the joints (n, ...) bear of a torque at each body's own joint (m, ...)."""
        if len(rows) == len(self.position):
            return rows
        found = self.zeros(len(self.position), *rows.shape[1:])
        for body, (joint, multiplier) in enumerate(zip(self.leaders, self.multipliers, strict=True)):
            found[joint] = found[joint] + rows[body] * multiplier
        return self.keep(found)

    def own_velocity(self, index: int) -> Any:
        """Return the velocity of a body's own joint."""
        return self.velocity[self.leaders[index]] * self.multipliers[index]

    def lift(self, matrix: sp.MatrixBase) -> Array:
        """Return a SymPy matrix in the algebra; a column becomes a vector."""
        array = np.array([self.algebra.lift(entry) for entry in matrix.flat()], dtype=object)
        return array if matrix.cols == 1 else array.reshape(matrix.shape)

    def zeros(self, *shape: int) -> Array:
        """Return an array of the algebra's zero."""
        return np.full(shape, self.algebra.lift(sp.S.Zero), dtype=object)

    def derivative(self, array: Array, variable: sp.Expr) -> Array:
        """Differentiate each entry."""
        return np.frompyfunc(lambda entry: self.algebra.derivative(entry, variable), 1, 1)(array)

    def support(self, index: int) -> list[int]:
        """Return the body and those that carry it, from it down to the base."""
        return [] if index < 0 else [index, *self.support(self.bodies[index].parent)]

    @cached_property
    def placements(self) -> list[Placement]:
        """Each joint's frame in its parent's."""
        found = []
        for index, (body, axis) in enumerate(zip(self.bodies, self.axes, strict=True)):
            fixed, offset = self.lift(body.placement[:3, :3]), self.lift(body.placement[:3, 3])
            if body.prismatic:
                travel = self.position[self.leaders[index]] * self.multipliers[index]
                turn, offset = self.identity, offset + fixed @ axis * travel
            else:
                cos, sin = self.algebra.cos_sin(index, *self.chain.coupling[index])
                along = np.outer(axis, axis)
                turn = along + (self.identity - along) * cos + cross(axis, self.identity) * sin
            found.append(Placement(fixed, self.keep(turn), self.keep(offset)))
        return found

    def to_parent(self, index: int, vectors: Array) -> Array:
        """Turn vectors (3,) or (3, k) from a joint's axes into its parent's."""
        fixed, turn, _ = self.placements[index]
        return self.keep(fixed @ self.keep(turn @ vectors))

    def from_parent(self, index: int, vectors: Array) -> Array:
        """Turn vectors from the parent's axes into the joint's."""
        fixed, turn, _ = self.placements[index]
        return self.keep(turn.T @ self.keep(fixed.T @ self.keep(vectors)))

    def to_base(self, index: int, vectors: Array) -> Array:
        """Turn vectors from a joint's axes into the base's."""
        for step in self.support(index):
            vectors = self.to_parent(step, vectors)
        return vectors

    def point(self, index: int, point: sp.MatrixBase) -> Array:
        """Return the place in the base's frame of a point that is given in a link's frame."""
        frame = self.bodies[index].frame
        place = self.lift(frame[:3, 3] + frame[:3, :3] * point)
        for step in self.support(index):
            place = self.keep(self.to_parent(step, place) + self.placements[step].offset)
        return place

    def rotation(self, index: int) -> Array:
        """Return a link's axes in the base's."""
        return self.to_base(index, self.lift(self.bodies[index].frame[:3, :3]))

    def transform(self, index: int, reference: int) -> Array:
        """Return a link's frame (4, 4) in another's."""
        up, down = self.support(index), self.support(reference)
        frames = [sp.eye(4) if body < 0 else self.bodies[body].frame for body in (index, reference)]
        pose, (*_, last) = self.lift(frames[0])[:3], self.lift(sp.eye(4))
        for step in (step for step in up if step not in down):
            pose = self.to_parent(step, pose) + np.outer(self.placements[step].offset, last)
        for step in (step for step in reversed(down) if step not in up):
            pose = self.from_parent(step, pose - np.outer(self.placements[step].offset, last))
        own = self.lift(frames[1])[:3]
        return np.vstack([own[:, :3].T @ self.keep(pose - np.outer(own[:, 3], last)), last])

    def linear_jacobian(self, index: int, point: sp.MatrixBase) -> Array:
        """Return ∂(place)/∂q (3, n) of a point that is given in a link's frame."""
        place = self.point(index, point)
        return np.column_stack([self.derivative(place, q) for q in self.algebra.state.position])

    def angular_jacobian(self, index: int) -> Array:
        """Return J (3, n), where J q̇ is the link's angular velocity in the base's axes."""
        jacobian = self.zeros(3, len(self.bodies))
        for step in self.support(index):
            if not self.bodies[step].prismatic:
                jacobian[:, step] = self.to_base(step, self.axes[step])
        return self.gathered(jacobian.T).T

    def motion(self, index: int) -> tuple[Array, Array]:
        """Return the angular velocity of a joint's frame and the velocity of its origin, in its own axes."""
        angular: Any = self.zeros(3)
        linear: Any = self.zeros(3)
        for step in reversed(self.support(index)):
            linear = self.from_parent(step, linear + cross(angular, self.placements[step].offset))
            angular, own = self.from_parent(step, angular), self.axes[step] * self.own_velocity(step)
            if self.bodies[step].prismatic:
                linear = self.keep(linear + own)
            else:
                angular = self.keep(angular + own)
        return angular, linear
