"""Arithmetic from text. The text is only parsed, never evaluated by Python or by SymPy."""

import ast
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

import sympy as sp

from probdyn_ros.base.errors import ProbdynError

MAX_LENGTH = 200
MAX_DEPTH = 12
MAX_POWER = 8
MAX_DIGITS = 30
CONSTANTS = {"pi": sp.pi, "Pi": sp.pi, "PI": sp.pi, "π": sp.pi, "deg": sp.pi / 180}
FUNCTIONS = {"sin": sp.sin, "cos": sp.cos, "tan": sp.tan, "sqrt": sp.sqrt}
NOT_NAMES = {"nan", "inf", "infinity", "null", "none", "true", "false", "yes", "no", *FUNCTIONS}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
GRAMMAR = "use numbers with a decimal point, names, pi, deg, + - * / ^, sin, cos, tan and sqrt"


def parse(text: str, owner: str) -> sp.Expr:
    """Return the value of text such as `l1 + 0.2`, `-pi/2` or `90 deg`. Errors name `owner`."""
    if len(text) > MAX_LENGTH:
        raise ProbdynError(f"{owner} is over the limit of {MAX_LENGTH} characters: shorten it")
    source = " ".join(text.replace("^", "**").replace("−", "-").split())
    source = re.sub(r"(?<![\w.])([\d.]+) ?(°|deg\b)", r"(\1*deg)", source)
    try:
        if "#" in source:  # Python would drop the rest as a comment
            raise SyntaxError
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, MemoryError) as error:
        raise ProbdynError(f"{owner} is {text!r}, which is not arithmetic: {GRAMMAR}") from error
    try:
        return _value(tree.body, MAX_DEPTH)
    except ProbdynError as error:
        raise ProbdynError(f"{owner} is {text!r}, which {error}") from error


def _value(node: ast.expr, depth: int) -> sp.Expr:
    if not depth:
        raise ProbdynError(f"is over the limit of {MAX_DEPTH} nested operations: simplify it")
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            value = sp.Integer(number) if isinstance(number, int) else sp.Float(number)
        case ast.Name(id=name) if name.lower() not in NOT_NAMES:
            value = CONSTANTS.get(name, sp.Symbol(name))
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in OPERATORS:
            value = OPERATORS[type(sign)](_value(operand, depth - 1))
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            power = _value(right, depth - 1)
            if not (power.is_Integer and abs(power) <= MAX_POWER):
                raise ProbdynError(f"has the power {power}: use a whole one up to {MAX_POWER}, or sqrt")
            value = _value(left, depth - 1) ** power
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATORS:
            first, second = _value(left, depth - 1), _value(right, depth - 1)
            if isinstance(sign, ast.Div) and second.is_zero:
                raise ProbdynError("divides by zero: correct it")
            value = OPERATORS[type(sign)](first, second)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
            value = FUNCTIONS[name](_value(argument, depth - 1))
        case _:
            raise ProbdynError(f"is not arithmetic: {GRAMMAR}")
    return _bounded(value)


def _bounded(value: sp.Expr) -> sp.Expr:
    """Checked after each operation, so that the next cannot take long."""
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        raise ProbdynError("is not a finite real number: correct it")
    sizes = [max(abs(n.p), n.q) if n.is_Rational else abs(n) for n in value.atoms(sp.Number)]
    powers = [abs(power.exp) for power in value.atoms(sp.Pow)]
    if max(sizes, default=0) > 10**MAX_DIGITS or max(powers, default=0) > MAX_POWER:
        raise ProbdynError(f"is over the limit of {MAX_DIGITS} digits or the power {MAX_POWER}: simplify it")
    return value
