"""The quantities of one link."""

from typing import Any

import numpy as np
import sympy as sp

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.symbolic import values
from probdyn_ros.symbolic.chain import INERTIAL, Chain
from probdyn_ros.symbolic.derivation import Derivation, Quantity
from probdyn_ros.symbolic.mechanics import Mechanics
from probdyn_ros.symbolic.values import Matrix


def link_index(chain: Chain, link: int | str, base: bool = False) -> int:
    """Return the body that a name or a number from 1 means. With `base`, that may be number 0, index -1."""
    names, first = [chain.base, *(body.link for body in chain.bodies)], 0 if base else 1
    if isinstance(link, str):
        if link not in names[first:]:
            raise unknown_name("link", link, names[first:])
        return names.index(link) - 1
    if not isinstance(link, int | np.integer | sp.Integer) or not first <= link < len(names):
        raise ProbdynError(
            f"there is no link {link!r}: give a name, or a number from {first} to {len(names) - 1}"
        )
    return int(link) - 1


class Link:
    """One link of a `SymbolicRobot`. Vectors (3, 1) are in the base's axes unless said otherwise."""

    def __init__(self, derivation: Derivation, index: int) -> None:
        self._derivation, self._index = derivation, index
        self._body = derivation.chain.bodies[index]
        self.name: str = self._body.link
        self.joint_type: str = "prismatic" if self._body.prismatic else "revolute"

    def transform(self, relative_to: int | str = 0) -> Matrix:
        """Return the link's frame (4, 4) in the base's, or in another link's."""
        reference = link_index(self._derivation.chain, relative_to, base=True)
        return self._derive(lambda m: m.transform(self._index, reference))

    def mass(self) -> sp.Expr:
        """Return the mass, in kg."""
        return self._property("mass")

    def limits(self) -> Matrix:
        """Return the joint's lower and upper limit."""
        return self._property("limits")

    def center(self) -> Matrix:
        """Return the position of the centre of mass."""
        center = self._property("center")
        return self._derive(lambda m: m.point(self._index, center))

    def center_velocity(self) -> Matrix:
        """Return the velocity of the centre of mass."""
        center = self._property("center")
        return self._derive(lambda m: m.linear_jacobian(self._index, center) @ m.velocity)

    def angular_velocity(self, relative: bool = False) -> Matrix:
        """Return the angular velocity, or only the part that is `relative` to the parent link."""
        index = self._index
        if relative and self._body.prismatic:
            return Matrix(sp.zeros(3, 1))
        if relative:
            return self._derive(lambda m: m.to_base(index, m.axes[index]) * m.own_velocity(index))
        return self._derive(lambda m: m.angular_jacobian(index) @ m.velocity)

    def linear_jacobian(self) -> Matrix:
        """Return the Jacobian (3, n) of the centre of mass."""
        center = self._property("center")
        return self._derive(lambda m: m.linear_jacobian(self._index, center))

    def angular_jacobian(self) -> Matrix:
        """Return the Jacobian (3, n) of the angular velocity."""
        return self._derive(lambda m: m.angular_jacobian(self._index))

    def jacobian(self, point: Any = (0, 0, 0)) -> Matrix:
        """Return the geometric Jacobian (6, n), linear part first, of a point in the link's frame."""
        place = values.vector(point, 3, "the point")
        return self._derive(lambda m: m.linear_jacobian(self._index, place)).col_join(self.angular_jacobian())

    def inertia(self) -> Matrix:
        """Return the tensor (3, 3) about the centre of mass, in the link's axes."""
        return self._property("inertia")

    def inertia_in_base(self) -> Matrix:
        """Return the tensor (3, 3) about the centre of mass, in the base's axes."""
        tensor = self.inertia()

        def turned(mechanics: Mechanics) -> Any:
            rotation = mechanics.rotation(self._index)
            return mechanics.keep(rotation @ mechanics.lift(tensor)) @ rotation.T

        return self._derive(turned)

    def kinetic_energy(self) -> sp.Expr:
        """Return the kinetic energy, in J."""
        self._require("the kinetic energy", *INERTIAL)
        return self._derive(lambda m: m.link_kinetic_energy(self._index))

    def potential_energy(self) -> sp.Expr:
        """Return the potential energy, in J, which is zero with the centre of mass at the base's origin."""
        self._require("the potential energy", "mass", "center", "gravity")
        return self._derive(lambda m: m.link_potential_energy(self._index))

    def _derive(self, quantity: Quantity) -> Any:
        return self._derivation.closed(quantity)

    def _property(self, kind: str) -> Any:
        self._require("this quantity", kind)
        return self._body[kind]

    def _require(self, purpose: str, *kinds: str) -> None:
        self._derivation.chain.require(purpose, kinds, self._index)
