"""A chain from a Denavit-Hartenberg table."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.limits import MAX_JOINTS
from probdyn_ros.symbolic import values
from probdyn_ros.symbolic.chain import Body, Chain, Property
from probdyn_ros.symbolic.values import NEGLIGIBLE, TIME, Matrix, Rounded

CONVENTIONS = ("standard", "modified")
TYPES = {"revolute": False, "r": False, "prismatic": True, "p": True}
ROUNDING_NOTE = f"assumed: an angle within {NEGLIGIBLE:g} rad of a right angle's multiple is that multiple"


class DH(NamedTuple):
    """One row, in m and rad. In the modified convention, `a` and `alpha` lead up to this row's joint.

    The moving entry, `theta` or a prismatic joint's `d`, is a number that the joint's position is added to,
    or it holds the joint's variable: as a function of time, or by name in text such as "q2 - pi/2".
    """

    a: Any = 0
    alpha: Any = 0
    d: Any = 0
    theta: Any = 0
    type: str = "revolute"
    name: str = ""
    link: str = ""


def dh_chain(table: Any, convention: str | None, name: str) -> Chain:
    """Return the geometry of a table, whose rows are `DH`, mappings of its fields, or tuples in its order."""
    convention = convention.lower() if isinstance(convention, str) else convention
    if convention not in (None, *CONVENTIONS):
        raise unknown_name("DH convention", str(convention), CONVENTIONS)
    rows = table.tolist() if isinstance(table, sp.MatrixBase) else values.items(table, None, "the DH table")
    if not 1 <= len(rows) <= MAX_JOINTS:
        raise ProbdynError(f"the DH table has {len(rows)} rows: give from 1 to {MAX_JOINTS}")
    bodies, entries, rounded = [], [], False
    previous = identity = Matrix(sp.eye(4))
    for number, given in enumerate(rows, start=1):
        row = _row(given, number)
        prismatic = TYPES[row.type.lower()]
        moving = "d" if prismatic else "theta"
        variable, sign, offset = _split(getattr(row, moving), number, f"{moving} of joint {number}")
        fixed = {
            key: values.constant(offset if key == moving else getattr(row, key), f"{key} of joint {number}")
            for key in DH._fields[:4]
        }
        _check_stays(fixed["theta" if prismatic else "d"], number, prismatic)
        twist, near_twist = _rotation(sp.rot_ccw_axis1, fixed["alpha"], f"alpha of joint {number}")
        turn, near_turn = _rotation(sp.rot_ccw_axis3, fixed["theta"], f"theta of joint {number}")
        rounded |= near_twist or near_turn
        along_x, along_z = _shift(0, fixed["a"]) * twist, _shift(2, fixed["d"])
        if convention == "modified":
            placement, frame = along_x * turn * along_z, identity
        else:
            placement, frame = previous * turn, along_z * along_x
        previous = frame
        joint = values.name_text(row.name or f"joint{number}", f"the name of joint {number}")
        link = values.name_text(row.link or f"link{number}", f"the name of link {number}")
        axis = Matrix([0, 0, sign])
        bodies.append(Body(joint, link, number - 2, prismatic, variable, placement, axis, frame))
        entries.append([value + (sign * variable if key == moving else 0) for key, value in fixed.items()])
    source = f"given: a {convention} DH table" if convention else "assumed: the DH table is a standard one"
    notes = (source, ROUNDING_NOTE) if rounded else (source,)
    name = values.name_text(name, "the robot's name")
    return Chain(name, tuple(bodies), Property(), notes, table=Matrix(entries))


def _row(given: Any, number: int) -> DH:
    if isinstance(given, Mapping):
        for key in given:
            if key not in DH._fields:
                raise unknown_name(f"key of joint {number}", str(key), DH._fields)
        given = DH(**given)
    elif not isinstance(given, DH):
        entries = values.items(given, None, f"row {number} of the DH table")
        if len(entries) not in (4, 5):
            raise ProbdynError(
                f"row {number} of the DH table has {len(entries)} entries: give a, alpha, d, theta, "
                "and the joint's type unless it is revolute"
            )
        given = DH(*entries)
    if not isinstance(given.type, str) or given.type.lower() not in TYPES:
        raise unknown_name(f"type of joint {number}", str(given.type), ("revolute", "prismatic"))
    return given


def _split(given: Any, number: int, owner: str) -> tuple[sp.Expr, int, sp.Expr]:
    """Return the moving entry's variable, its sign, and the constant that is added."""
    entry, usual = values.expression(given, owner), sp.Function(f"q{number}")(TIME)
    if entry.is_number:
        return usual, 1, entry
    if isinstance(given, str):
        names = [s for s in entry.free_symbols if s.name == usual.name] or list(entry.free_symbols)
        if len(names) > 1 or names[0] == TIME:
            raise ProbdynError(f"{owner} is {given!r}: call the joint's variable {usual.name} there")
        entry = entry.xreplace({names[0]: sp.Function(names[0].name)(TIME)})
    functions = entry.atoms(AppliedUndef)
    if len(functions) != 1 or next(iter(functions)).args != (TIME,):
        raise ProbdynError(
            f"{owner} is {entry}, which needs exactly one function of the time Symbol('t'), or derivatives "
            f"would be wrong: write it with dynamicsymbols('{usual.name}'), or as text such as '{usual.name}'"
        )
    (variable,) = functions
    slope = entry.diff(variable)
    if values.plain(slope) not in (1, -1):
        raise ProbdynError(f"{owner} is {entry}: write it as ±{variable.name} plus a constant")
    return variable, int(slope), entry - slope * variable


def _check_stays(entry: sp.Expr, number: int, prismatic: bool) -> None:
    """A name such as q3 in the entry that does not move means that the joint's type was forgotten."""
    for symbol in entry.free_symbols:
        if re.fullmatch(r"q_?\d+", symbol.name):
            key, other = ("theta", "revolute") if prismatic else ("d", "prismatic")
            raise ProbdynError(
                f"{key} of joint {number} does not move, but {symbol.name} in it looks like a joint "
                f"variable: give the joint `type: {other}`, or rename the constant"
            )


def _rotation(about: Any, angle: sp.Expr, owner: str) -> Rounded:
    if angle.is_number and abs(float(angle)) > 2 * math.pi + 0.01:
        raise ProbdynError(f"{owner} is {float(angle):g}, over a full turn: give radians, or add `deg` to it")
    if angle.is_number and angle.has(sp.Float):
        angle = angle.evalf(17)
    rotation, changed = values.rounded(about(angle))
    return Rounded(Matrix(sp.diag(rotation, 1)), changed)


def _shift(axis: int, length: sp.Expr) -> Matrix:
    matrix = sp.eye(4)
    matrix[axis, 3] = length
    return Matrix(matrix)
