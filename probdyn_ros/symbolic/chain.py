"""What is known of an arm: its joints' geometry, and each property as given, assumed or not set."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.symbolic import values
from probdyn_ros.symbolic.values import TIME, Matrix

LABELS = {"mass": "mass", "center": "centre of mass", "inertia": "inertia tensor", "limits": "limits"}
INERTIAL = ("mass", "center", "inertia")
DRIVE = ("effort_limit", "velocity_limit", "damping", "friction")
TENSOR_ORDER = ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2))  # as in LINK_PARAMETERS
TENSOR_SLOTS = ((4, 5, 7), (5, 6, 8), (7, 8, 9))


class Property(NamedTuple):
    """A value, or None if it is not set, and where it came from."""

    value: Any = None
    origin: str = "not set"


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of the joint named `leader`."""

    leader: str
    multiplier: sp.Expr


def checked(kind: str, value: Any, owner: str, origin: str = "given") -> Property:
    """Return one of `LABELS` or `DRIVE` of `owner`, or the gravity."""
    if value is None:
        return Property()
    label = f"the {LABELS.get(kind, kind)} of {owner}"
    if kind in ("center", "gravity"):
        return Property(values.vector(value, 3, label), origin)
    if kind == "inertia":
        return Property(values.symmetric(value, 3, label), origin)
    if kind == "limits":
        return Property(values.bounds(value, label), origin)
    return Property(values.non_negative(value, label), origin)


@dataclass(frozen=True)
class Body:
    """A joint and the link that it moves.

    The joint's frame, which is a URDF's link frame, lies at `placement` (4, 4) in its parent's joint frame,
    and then turns about or slides along `axis`. The link's own frame lies at `frame` in the joint's.
    `learned` holds the ten parameters if they were given as such. A mimic joint `follows` another,
    whose `variable` it shares.
    """

    joint: str
    link: str
    parent: int  # -1 for the base
    prismatic: bool
    variable: sp.Expr
    placement: Matrix
    axis: Matrix
    frame: Matrix
    properties: Mapping[str, Property] = field(default_factory=dict)
    learned: Matrix | None = None
    follows: Mimic | None = None

    def __getitem__(self, kind: str) -> Any:
        return self.properties.get(kind, Property()).value

    def having(self, **properties: Property) -> "Body":
        """Return the body with other properties."""
        learned = None if set(properties) & set(INERTIAL) else self.learned
        return dataclasses.replace(self, properties={**self.properties, **properties}, learned=learned)

    def in_joint_frame(self) -> tuple[sp.Expr, Matrix, Matrix]:
        """Return the mass, its centre and the tensor about that, taking what is not set as zero."""
        rotation = self.frame[:3, :3]
        center = sp.zeros(3, 1) if self["center"] is None else self["center"]
        inertia = sp.zeros(3) if self["inertia"] is None else self["inertia"]
        mass = self["mass"] or sp.S.Zero
        return mass, self.frame[:3, 3] + rotation * center, rotation * inertia * rotation.T

    def parameters(self) -> Matrix:
        """Return the ten `LINK_PARAMETERS`, about the joint's frame."""
        if self.learned is not None:
            return self.learned
        mass, center, inertia = self.in_joint_frame()
        inertia += mass * _offset_tensor(center)
        return Matrix([mass, *(mass * center), *(inertia[index] for index in TENSOR_ORDER)])

    def with_parameters(self, parameters: Matrix) -> "Body":
        """Return the body that has these ten parameters. Without mass, it has no centre to speak of."""
        mass, moment = parameters[0], parameters[1:4, :]
        found = dict.fromkeys(INERTIAL, Property()) | {"mass": Property(mass, "given as parameters")}
        if mass != 0 or not any(moment):
            center = moment / mass if mass != 0 else moment
            inertia = Matrix([[parameters[slot] for slot in row] for row in TENSOR_SLOTS])
            inertia -= mass * _offset_tensor(center)
            back = self.frame[:3, :3].T
            found["center"] = found["mass"]._replace(value=back * (center - self.frame[:3, 3]))
            found["inertia"] = found["mass"]._replace(value=back * inertia * back.T)
        return dataclasses.replace(self.having(**found), learned=parameters)


class State(NamedTuple):
    """What stands for each joint's position, velocity and acceleration."""

    position: tuple[sp.Expr, ...]
    velocity: tuple[sp.Expr, ...]
    acceleration: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Chain:
    """Bodies with each parent before its children. `notes` say how the geometry was read."""

    name: str
    bodies: tuple[Body, ...]
    gravity: Property
    notes: tuple[str, ...]
    base: str = "base"
    table: Matrix | None = None

    def __post_init__(self) -> None:
        variables = [body.variable.name for body in self.driven]
        for kind, names in (
            ("joint", [body.joint for body in self.bodies]),
            ("link", [self.base, *(body.link for body in self.bodies)]),
            ("joint variable", variables),
        ):
            for name in names:
                if names.count(name) > 1:
                    raise ProbdynError(f"the {kind} name {name!r} is used twice: give each its own")
        for symbol in self.symbols((*LABELS, *DRIVE)):
            if symbol.name in variables:
                raise ProbdynError(
                    f"{symbol.name} is a joint variable, and is also used as a constant: rename one of them"
                )

    @property
    def driven(self) -> tuple[Body, ...]:
        """The bodies of the n joints that mimic no other."""
        return tuple(body for body in self.bodies if not body.follows)

    @property
    def coupling(self) -> list[tuple[int, sp.Expr]]:
        """For each body, which of those joints moves it, and by what multiplier."""
        names = [body.joint for body in self.driven]
        pairs = (body.follows or Mimic(body.joint, sp.S.One) for body in self.bodies)
        return [(names.index(name), multiplier) for name, multiplier in pairs]

    @property
    def state(self) -> State:
        """The joint variables as functions of time, and their derivatives."""
        return State(*(tuple(body.variable.diff(TIME, order) for body in self.driven) for order in range(3)))

    def symbols(self, kinds: Iterable[str] = INERTIAL) -> list[sp.Symbol]:
        """Return the constants in the geometry, the gravity and these properties, by name."""
        parts = [self.gravity.value]
        for body in self.bodies:
            parts += [body.placement, body.frame, body.learned, *(body[kind] for kind in kinds)]
        found = {symbol for part in parts if part is not None for symbol in part.free_symbols}
        return sorted(found, key=sp.default_sort_key)

    def require(self, purpose: str, kinds: Iterable[str], only: int | None = None) -> None:
        """Name every one of these properties that is not set, on all bodies or `only` on one."""
        missing = []
        for kind in kinds:
            if kind == "gravity":
                if self.gravity.value is None:
                    missing.append("the gravity")
                continue
            lacking = [
                str(index + 1)
                for index, body in enumerate(self.bodies)
                if body[kind] is None and (only == index or (only is None and body.learned is None))
            ]
            if lacking:
                links = "links" if len(lacking) > 1 else "link"
                missing.append(f"the {LABELS[kind]} of {links} {', '.join(lacking)}")
        if missing:
            raise ProbdynError(f"{purpose} needs {'; '.join(missing)}: set what is missing")

    def substituted(self, replacements: Mapping[Any, Any]) -> "Chain":
        """Return the chain with values for some of its constants."""

        def changed(value: Any) -> Any:
            return None if value is None else values.substitute(value, replacements)

        def pose(matrix: Matrix) -> Matrix:
            matrix = sp.Matrix(changed(matrix))
            matrix[:3, :3] = values.rounded(matrix[:3, :3]).matrix
            return Matrix(matrix)

        def body_with_values(body: Body) -> Body:
            found = {
                kind: checked(kind, changed(value), repr(body.link), origin)
                for kind, (value, origin) in body.properties.items()
                if body.learned is None or kind not in INERTIAL
            }
            result = dataclasses.replace(
                body, placement=pose(body.placement), frame=pose(body.frame), properties=found
            )
            return result if body.learned is None else result.with_parameters(changed(body.learned))

        gravity = checked("gravity", changed(self.gravity.value), "the robot", self.gravity.origin)
        bodies = tuple(map(body_with_values, self.bodies))
        return dataclasses.replace(self, bodies=bodies, gravity=gravity, table=changed(self.table))


def _offset_tensor(offset: Matrix) -> Matrix:
    """The parallel-axis theorem: what a unit mass at `offset` adds to a tensor."""
    return Matrix(offset.dot(offset) * sp.eye(3) - offset * offset.T)
