"""Equations as a list of short definitions, whose length grows only polynomially with the joints."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from probdyn_ros.base.arrays import Array
from probdyn_ros.symbolic.chain import State
from probdyn_ros.symbolic.values import TIME, plain

Definitions = list[tuple[sp.Symbol, sp.Expr]]


class Steps:
    """The algebra of SymPy expressions in which each intermediate result is replaced by a name."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._definitions: dict[sp.Symbol, sp.Expr] = {}
        self._names: dict[sp.Expr, sp.Expr] = {variable: variable for part in state for variable in part}
        self._derivatives: dict[sp.Expr, dict[sp.Expr, sp.Expr]] = {}

    def lift(self, value: sp.Expr) -> sp.Expr:
        """Return what stands for a constant, or for one of the state's variables."""
        if value.is_number and not value.is_Rational:
            return plain(sp.Float(float(value)))
        return self._named(value)

    def cos_sin(self, body: int, joint: int, multiplier: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Return the cosine and the sine of a body's angle, which is a multiple of a joint's position."""
        angle = multiplier * self.state.position[joint]
        return self._named(sp.cos(angle)), self._named(sp.sin(angle))

    def keep(self, array: Array) -> Array:
        """Give each entry a name."""
        return np.frompyfunc(self._named, 1, 1)(array)

    def derivative(self, value: sp.Expr, variable: sp.Expr) -> sp.Expr:
        """Differentiate by a position, a velocity, or the time, with the chain rule through the names."""
        if variable not in self._derivatives:
            position, velocity, acceleration = self.state
            rates = dict(zip(position + velocity, velocity + acceleration, strict=True))
            self._derivatives[variable] = rates if variable == TIME else {variable: sp.S.One}
        known = self._derivatives[variable]
        for name, definition in self.definitions([value], skip=known):
            known[name] = self._named(_derivative(definition, known))
        return self._named(_derivative(value, known))

    def definitions(
        self, values: Sequence[sp.Expr], skip: dict[sp.Expr, sp.Expr] | None = None
    ) -> Definitions:
        """Return the definitions that these values need, each after those that it uses."""
        needed: set[sp.Symbol] = set()
        waiting = list(values)
        while waiting:
            node = waiting.pop()
            if node not in self._definitions:
                waiting += node.args
            elif node not in needed and node not in (skip or ()):
                needed.add(node)
                waiting.append(self._definitions[node])
        return [(name, self._definitions[name]) for name in sorted(needed, key=lambda name: name.dummy_index)]

    def expressions(self, values: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Return each with the definitions put back in. Repeated parts are one object in memory."""
        nested: dict[sp.Symbol, sp.Expr] = {}
        for name, definition in self.definitions(values):
            nested[name] = definition.xreplace(nested)
        return [value.xreplace(nested) for value in values]

    def _named(self, value: sp.Expr) -> sp.Expr:
        factor, rest = value.as_coeff_Mul()
        if rest.is_Atom or rest in self._names:
            return plain(factor) * self._names.get(rest, rest)
        if rest.is_Add and -rest in self._names:
            return -factor * self._names[-rest]
        name = sp.Dummy(f"x{len(self._definitions)}")
        self._definitions[name], self._names[rest] = rest, name
        return factor * name


def _derivative(value: sp.Expr, known: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """The state enters only through sums, products, powers, sines and cosines; all else is constant."""
    if value in known:
        return known[value]
    if value.is_Add:
        return sp.Add(*(_derivative(term, known) for term in value.args))
    if value.is_Mul:
        factors, terms = value.args, []
        for index, factor in enumerate(factors):
            if (rate := _derivative(factor, known)) != 0:
                terms.append(sp.Mul(*factors[:index], rate, *factors[index + 1 :]))
        return sp.Add(*terms)
    if isinstance(value, sp.Pow | sp.sin | sp.cos) and (rate := _derivative(value.args[0], known)) != 0:
        return rate * (value.exp * value.base ** (value.exp - 1) if value.is_Pow else value.fdiff())
    return sp.S.Zero
