"""Checked scalars, vectors and tensors, from numbers, SymPy expressions or text."""

import cmath
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.symbolic.parsing import parse

TIME = sp.Symbol("t")
NEGLIGIBLE = 1e-11  # just enough to take 1.57079632679, as URDFs often spell it, for π/2
ROUNDING = 1e-14
NOT_TEXT = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"  # controls, and what XML cannot hold

Matrix: TypeAlias = sp.ImmutableMatrix


class Rounded(NamedTuple):
    """A matrix, and whether it `changed` by more than the error of floating point."""

    matrix: Matrix
    changed: bool


def expression(value: Any, owner: str) -> sp.Expr:
    """Return a finite real scalar, which may depend on time. Errors name `owner`."""
    if isinstance(value, str):
        value = parse(value, owner)
    elif isinstance(value, np.floating):
        value = sp.Float(float(value))
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = sp.sympify(value, strict=True)
    if not isinstance(value, sp.Expr) or value.is_Matrix:
        raise ProbdynError(f"{owner} is {_brief(value)}: give one number, symbol or expression")
    number = complex(value) if value.is_number and not value.has(sp.zoo, AppliedUndef) else 0j
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or number.imag or not cmath.isfinite(number):
        raise ProbdynError(f"{owner} is {value}: give a finite real value")
    return plain(value)


def plain(value: sp.Expr) -> sp.Expr:
    """Write 0.0 and ±1.0 as integers, so that they drop out of products."""
    return sp.Integer(int(value)) if value.is_Float and float(value) in (0, 1, -1) else value


def constant(value: Any, owner: str) -> sp.Expr:
    """Return a scalar that does not depend on time."""
    result = expression(value, owner)
    if result.has(AppliedUndef) or any(symbol.name == TIME.name for symbol in result.free_symbols):
        raise ProbdynError(f"{owner} is {result}, but must not depend on the time t: use a constant")
    return result


def non_negative(value: Any, owner: str) -> sp.Expr:
    """Return a constant that is not known to be negative."""
    result = constant(value, owner)
    if result.is_negative:
        raise ProbdynError(f"{owner} is {result}, which is impossible: it cannot be negative")
    return result


def items(value: Any, length: int | None, owner: str) -> list[Any]:
    """Return the items of a list, or the rows of an array or matrix, of which there must be `length`."""
    if isinstance(value, sp.MatrixBase):
        value = list(value) if 1 in value.shape else value.tolist()
    elif isinstance(value, np.ndarray):
        value = (value[:, 0] if value.shape[1:] == (1,) else value).tolist()
    if not is_list(value):
        raise ProbdynError(f"{owner} is {_brief(value)}: give a list{f' of {length}' if length else ''}")
    if length is not None and len(value) != length:
        raise ProbdynError(f"{owner} has {len(value)} item(s): give {length}")
    return list(value)


def is_list(value: Any) -> bool:
    """Say whether `items` can take the value apart."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence | sp.MatrixBase | sp.Tuple) and not isinstance(value, str | bytes)


def vector(value: Any, length: int, owner: str) -> Matrix:
    """Return a column of constants."""
    return Matrix([constant(item, f"an item of {owner}") for item in items(value, length, owner)])


def symmetric(value: Any, size: int, owner: str) -> Matrix:
    """Return a symmetric matrix with no negative diagonal, from its rows or from its diagonal."""
    rows = items(value, size, owner)
    if any(is_list(row) for row in rows):
        matrix = sp.Matrix([list(vector(row, size, f"a row of {owner}")) for row in rows])
    else:
        matrix = sp.diag(*vector(rows, size, owner))
    scale = max((abs(float(entry)) for entry in matrix.values() if entry.is_number), default=0.0)
    for row in range(size):
        non_negative(matrix[row, row], f"a diagonal entry of {owner}")
        for column in range(row):
            gap = matrix[row, column] - matrix[column, row]
            if not (gap.is_number and abs(float(gap)) <= 1e-9 * scale):
                raise ProbdynError(f"{owner} is not symmetric: make it so at ({row + 1}, {column + 1})")
            matrix[row, column] = matrix[column, row]
    return Matrix(matrix)


def bounds(value: Any, owner: str) -> Matrix:
    """Return a lower and an upper limit."""
    lower, upper = result = vector(value, 2, owner)
    if (upper - lower).is_nonpositive:
        raise ProbdynError(f"{owner} run from {lower} to {upper}: give the lower one first")
    return result


def name_text(value: Any, owner: str) -> str:
    """Return a name that every output format can hold."""
    if not isinstance(value, str) or not value.strip() or re.search(NOT_TEXT, value):
        raise ProbdynError(f"{owner} is {_brief(value)}: give one line of text")
    return value


def rounded(matrix: Any) -> Rounded:
    """Zero the floats that are negligible beside the largest, and make those that are all but ±1 exact."""
    matrix = Matrix(matrix)
    scale = max((abs(float(entry)) for entry in matrix if entry.is_number), default=0.0)

    def cleaned(entry: sp.Expr) -> sp.Expr:
        if entry.is_Float and abs(entry) <= NEGLIGIBLE * scale:
            return sp.S.Zero
        return sp.sign(entry) if entry.is_Float and abs(abs(entry) - 1) < ROUNDING / 10 else entry

    changed = any(e.is_Float and ROUNDING * scale < abs(e) <= NEGLIGIBLE * scale for e in matrix)
    return Rounded(Matrix(*matrix.shape, [cleaned(entry) for entry in matrix]), changed)


def substitute(target: Any, values: Mapping[Any, Any]) -> Any:
    """Replace all keys at once, visiting each shared subexpression only once.

    A symbol may be keyed by its name. A derivative that is no key stays, whatever becomes of its function.
    """
    done = {key: expression(value, f"the value of {key}") for key, value in values.items()}

    def visit(node: Any) -> Any:
        if node not in done:
            if isinstance(node, sp.Derivative | AppliedUndef) or not node.args:
                done[node] = done.get(node.name, node) if node.is_Symbol else node
            else:
                options = {"evaluate": False} if isinstance(node, sp.Equality) else {}
                done[node] = node.func(*map(visit, node.args), **options)
        return done[node]

    if isinstance(target, list | tuple):
        return [visit(item) for item in target]
    if isinstance(target, sp.MatrixBase):
        return Matrix(*target.shape, [visit(entry) for entry in target.flat()])
    return visit(target)


def _brief(value: Any) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 60 else f"{text[:57]}..."
