"""The robot whose equations are asked for."""

import dataclasses
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import sympy as sp

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.files import PathLike
from probdyn_ros.dynamics.robot import LINK_PARAMETERS, Robot
from probdyn_ros.symbolic import latex, python_code, text, urdf, values
from probdyn_ros.symbolic.chain import DRIVE, INERTIAL, LABELS, Chain, checked
from probdyn_ros.symbolic.derivation import Derivation, Progress
from probdyn_ros.symbolic.dh import dh_chain
from probdyn_ros.symbolic.dh_file import read_dh
from probdyn_ros.symbolic.link import Link, link_index
from probdyn_ros.symbolic.values import TIME, Matrix

PLURALS = {
    "masses": "mass",
    "centers": "center",
    "inertias": "inertia",
    "limits": "limits",
    "effort_limits": "effort_limit",
    "velocity_limits": "velocity_limit",
    "damping": "damping",
    "friction": "friction",
}
WEIGHT = ("mass", "center", "gravity")
EVERYTHING = (*INERTIAL, "gravity")


class TorqueMoments(NamedTuple):
    """The torque's `mean` (n, 1), `variance` (n, 1) and `covariance` (n, n)."""

    mean: Matrix
    variance: Matrix
    covariance: Matrix


class SymbolicRobot:
    """An arm's rigid-body dynamics as SymPy objects. It is immutable; make one with a `from_` method.

    `position`, `velocity`, `acceleration` and `effort` are columns (n, 1) of functions of `time`. Any value
    may be a number, a SymPy expression, or text such as "l1/2". Links are counted from 1.
    """

    def __init__(self, chain: Chain) -> None:
        self._chain, self._derivation = chain, Derivation(chain, chain.state)
        self.time: sp.Symbol = TIME
        self.joints: tuple[str, ...] = tuple(body.joint for body in chain.driven)
        self.position, self.velocity, self.acceleration = map(Matrix, chain.state)
        self.effort = Matrix([sp.Function(f"tau{index + 1}")(TIME) for index in range(len(self.joints))])
        self.symbols: tuple[sp.Symbol, ...] = tuple(chain.symbols())
        self.dh_table: Matrix | None = chain.table
        self.parameter_names = tuple(f"{b.link}.{name}" for b in chain.bodies for name in LINK_PARAMETERS)

    @classmethod
    def from_dh(
        cls, table: Any, convention: str | None = None, name: str = "robot", **properties: Any
    ) -> "SymbolicRobot":
        """Take rows of `DH`, in the "standard" or "modified" convention, and what `with_properties` takes."""
        return cls(dh_chain(table, convention, name)).with_properties(**properties)

    @classmethod
    def from_yaml(cls, path: PathLike) -> "SymbolicRobot":
        """Read a DH table and its properties from a file."""
        return cls(read_dh(path))

    @classmethod
    def from_urdf(
        cls, source: PathLike | Robot, joints: Sequence[str] = (), **properties: Any
    ) -> "SymbolicRobot":
        """Take a URDF file's chosen joints, or a loaded `Robot`, and what `with_properties` takes."""
        if not isinstance(source, Robot):
            source = urdf.load_robot(source, joints)
        elif joints:
            raise ProbdynError("a Robot's joints are already chosen: leave out `joints`, or give a file")
        return cls(urdf.urdf_chain(source)).with_properties(**properties)

    def with_properties(self, **properties: Any) -> "SymbolicRobot":
        """Return the robot with other `gravity` (3,), or other lists with one item, or None, for each link.

        The lists are `masses`, `centers` (3,) in the link's frame, `inertias` (3, 3) or (3,) about those,
        `limits` (2,), and for a URDF `effort_limits`, `velocity_limits`, `damping` and `friction`.
        """
        return self._having("given", properties)

    def with_symbols(self, masses: bool = True, inertias: bool = True) -> "SymbolicRobot":
        """Return the robot with the masses m1, m2, …, and the tensors diag(Ixx1, Iyy1, Izz1), …"""
        robot, numbers = self, range(1, len(self._chain.bodies) + 1)
        if masses:
            robot = robot._having("assumed symbolic", {"masses": [f"m{i}" for i in numbers]})
        if inertias:
            tensors = [[f"I{axis}{i}" for axis in ("xx", "yy", "zz")] for i in numbers]
            robot = robot._having("assumed symbolic and diagonal", {"inertias": tensors})
        return robot

    def with_parameters(self, parameters: Any) -> "SymbolicRobot":
        """Return the robot with these parameters (10 n,), such as learned ones, as in `parameter_names`."""
        vector = values.vector(parameters, len(self.parameter_names), "the parameter vector")
        rows = vector.reshape(len(self._chain.bodies), 10)
        bodies = (body.with_parameters(rows[index, :].T) for index, body in enumerate(self._chain.bodies))
        return SymbolicRobot(dataclasses.replace(self._chain, bodies=tuple(bodies)))

    def with_values(self, replacements: Mapping[Any, Any]) -> "SymbolicRobot":
        """Return the robot with values for some of its symbols, keyed by symbol or by name."""
        known = [symbol.name for symbol in self._chain.symbols((*LABELS, *DRIVE))]
        for key in replacements:
            if str(key) not in known:
                raise unknown_name("symbol", str(key), known)
        named = {str(key): values.constant(new, f"the value of {key}") for key, new in replacements.items()}
        return SymbolicRobot(self._chain.substituted(named))

    def summary(self) -> str:
        """Return each property as given, assumed (and how), or not set."""
        return "\n".join(text.summary(self._chain))

    def link(self, link: int | str) -> Link:
        """Return the quantities of the link with this name, or this number from 1."""
        return Link(self._derivation, link_index(self._chain, link))

    def parameters(self) -> Matrix:
        """Return θ (10 n, 1), as `Robot.parameters` holds it for this robot's URDF."""
        self._chain.require("the parameter vector", INERTIAL)
        return Matrix.vstack(*(body.parameters() for body in self._chain.bodies))

    def kinetic_energy(self) -> sp.Expr:
        """Return K, the sum over the links."""
        return self._derive("the kinetic energy", INERTIAL, lambda m: m.kinetic_energy)

    def potential_energy(self) -> sp.Expr:
        """Return P, the sum over the links."""
        return self._derive("the potential energy", WEIGHT, lambda m: m.potential_energy)

    def lagrangian(self) -> sp.Expr:
        """Return L = K - P."""
        return self._derive("the Lagrangian", EVERYTHING, lambda m: m.kinetic_energy - m.potential_energy)

    def mass_matrix(self) -> Matrix:
        """Return M(q), shape (n, n)."""
        return self._derive("the mass matrix", INERTIAL, lambda m: m.mass_matrix)

    def christoffel(self, i: int, j: int, k: int) -> sp.Expr:
        """Return the Christoffel symbol that multiplies q̇[k] in C[i, j], counting from 1."""
        joints = dataclasses.replace(self._chain, bodies=self._chain.driven)
        index = tuple(link_index(joints, number) for number in (i, j, k))
        return self._derive(f"the Christoffel symbol {i, j, k}", INERTIAL, lambda m: m.christoffel[index])

    def coriolis_matrix(self) -> Matrix:
        """Return C(q, q̇), shape (n, n), from the Christoffel symbols, so that Ṁ - 2 C is skew-symmetric."""
        return self._derive("the Coriolis matrix", INERTIAL, lambda m: m.coriolis_matrix)

    def gravity_torque(self) -> Matrix:
        """Return G(q), shape (n, 1)."""
        return self._derive("the gravity torque", WEIGHT, lambda m: m.gravity_torque)

    def euler_lagrange(self) -> list[sp.Eq]:
        """Return d/dt ∂L/∂q̇ - ∂L/∂q = τ for each joint."""
        sides = self._derive("the Euler-Lagrange form", EVERYTHING, lambda m: m.euler_lagrange)
        return [sp.Eq(side, effort, evaluate=False) for side, effort in zip(sides, self.effort, strict=True)]

    def matrix_form(self) -> sp.Eq:
        """Return M q̈ + C q̇ + G = τ, with the products left standing until `doit()`."""
        self._chain.require("the matrix form", EVERYTHING)
        inertial = sp.MatMul(self.mass_matrix(), self.acceleration)
        coriolis = sp.MatMul(self.coriolis_matrix(), self.velocity)
        return sp.Eq(sp.MatAdd(inertial, coriolis, self.gravity_torque()), self.effort, evaluate=False)

    def regressor(self) -> Matrix:
        """Return Y(q, q̇, q̈), shape (n, 10 n), for which τ = Y θ."""
        return self._derive("the regressor", ("gravity",), lambda m: m.regressor)

    def torque_moments(self, mean: Any, covariance: Any, noise_covariance: Any = 0) -> TorqueMoments:
        """Return Y μ and Y Σ Yᵀ + Σε for θ ~ N(μ, Σ). A covariance may be its diagonal, or one variance."""

        def square(value: Any, size: int, owner: str) -> Matrix:
            return values.symmetric(value if values.is_list(value) else [value] * size, size, owner)

        count, size = len(self.joints), len(self.parameter_names)
        center, spread = values.vector(mean, size, "the mean"), square(covariance, size, "the covariance")
        noise, rows = square(noise_covariance, count, "the noise covariance"), self.regressor()
        total = rows * spread * rows.T + noise
        return TorqueMoments(rows * center, total.diagonal().T, total)

    def at(
        self,
        quantity: Any,
        position: Any = None,
        velocity: Any = None,
        acceleration: Any = None,
        constants: Mapping[Any, Any] | None = None,
    ) -> Any:
        """Return a quantity with these parts of the state (n,) and `constants` substituted at once."""
        replacements = dict(constants or {})
        parts = {"position": position, "velocity": velocity, "acceleration": acceleration}
        for variables, (name, given) in zip(self._chain.state, parts.items(), strict=True):
            if given is not None:
                items = values.items(given, len(variables), f"the {name}")
                replacements.update(zip(variables, items, strict=True))
        return values.substitute(quantity, replacements)

    def to_text(self, regressor: bool = False, progress: Progress | None = None) -> str:
        """Return the summary, M, C, G and on request Y, as plain text."""
        return text.document(self._chain, regressor, progress)

    def to_latex(self, regressor: bool = False, progress: Progress | None = None) -> str:
        """Return the same as a LaTeX document."""
        return latex.document(self._chain, regressor, progress)

    def to_python(self, regressor: bool = False, progress: Progress | None = None) -> str:
        """Return the same as the source of a module that needs only NumPy."""
        return python_code.module_source(self._chain, regressor, progress)

    def to_module(self, regressor: bool = False) -> ModuleType:
        """Return that module, loaded."""
        module = ModuleType("dynamics")
        exec(compile(self.to_python(regressor), "<derived dynamics>", "exec"), module.__dict__)
        return module

    def to_urdf(self) -> str:
        """Return a URDF of the robot, whose values must all be numbers."""
        return urdf.chain_urdf(self._chain)

    def _derive(self, purpose: str, needs: Sequence[str], quantity: Any) -> Any:
        self._chain.require(purpose, needs)
        return self._derivation.closed(quantity, key=purpose)

    def _having(self, origin: str, properties: Mapping[str, Any]) -> "SymbolicRobot":
        bodies, gravity = list(self._chain.bodies), self._chain.gravity
        for key, given in properties.items():
            if key == "gravity":
                gravity = checked(key, given, "the robot", origin)
                continue
            if key not in PLURALS:
                raise unknown_name("property", key, [*PLURALS, "gravity"])
            kind, count = PLURALS[key], len(bodies)
            items = [None] * count if given is None else values.items(given, count, key)
            for index, item in enumerate(items):
                found = checked(kind, item, f"link {index + 1}", origin)
                bodies[index] = bodies[index].having(**{kind: found})
        return SymbolicRobot(dataclasses.replace(self._chain, bodies=tuple(bodies), gravity=gravity))
