"""Fully expanded equations, in a form in which whatever can cancel does so without any search.

A `Series` is a sum of terms: a number, times a monomial, times a wave. A wave has at most one factor
for each run of parallel joints, the sine or cosine of a whole combination of their angles. Products of
waves become sums, which gives the textbook's cos(q2 + q3) and never leaves a sin² + cos².
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp

from probdyn_ros.base.arrays import Array
from probdyn_ros.symbolic.chain import State
from probdyn_ros.symbolic.values import ROUNDING, TIME

Number = Any  # int, Fraction or float
Wave = tuple["Factor | None", ...]  # by run of parallel joints
Terms = dict[tuple[int, int], Number]  # by wave number and monomial
BITS = 16  # a monomial is one integer, with this many bits for each atom's power, so products are sums
HALF = Fraction(1, 2)


class Factor(NamedTuple):
    """The sine or the cosine of a sum of `multiples` of each joint's angle."""

    is_sine: bool
    multiples: tuple[Number, ...]


class TooLarge(Exception):
    """The expansion has outgrown its limit."""


class Series:
    """An immutable element of an `Expansion`."""

    __slots__ = ("algebra", "terms")

    def __init__(self, algebra: "Expansion", terms: Terms) -> None:
        if len(terms) > algebra.limit:
            raise TooLarge
        self.algebra, self.terms = algebra, terms

    def __add__(self, other: Any) -> "Series":
        if not isinstance(other, Series):
            return self if isinstance(other, int) and other == 0 else NotImplemented
        if not (self.terms and other.terms):
            return self if self.terms else other
        terms = dict(self.terms)
        for key, number in other.terms.items():
            _accumulate(terms, key, number)
        return Series(self.algebra, terms)

    __radd__ = __add__

    def __neg__(self) -> "Series":
        return Series(self.algebra, {key: -number for key, number in self.terms.items()})

    def __sub__(self, other: "Series") -> "Series":
        return self + -other

    def __truediv__(self, whole: int) -> "Series":
        return Series(self.algebra, {key: n * Fraction(1, whole) for key, n in self.terms.items()})

    def __mul__(self, other: Any) -> "Series":
        if not isinstance(other, Series):
            return NotImplemented
        if len(self.terms) * len(other.terms) > 20 * self.algebra.limit:
            raise TooLarge
        terms: Terms = {}
        for (wave, monomial), number in self.terms.items():
            for (other_wave, other_monomial), other_number in other.terms.items():
                product, powers = number * other_number, monomial + other_monomial
                for result, share in self.algebra.wave_product(wave, other_wave):
                    _accumulate(terms, (result, powers), product if share == 1 else product * share)
        return Series(self.algebra, terms)


def _accumulate(terms: Terms, key: tuple[int, int], number: Number) -> None:
    if key not in terms:
        terms[key] = number
        return
    total = terms[key] + number
    if not total or (isinstance(total, float) and abs(total) <= ROUNDING * abs(number)):
        del terms[key]
    else:
        terms[key] = total


class Expansion:
    """The algebra of `Series` of up to `limit` terms. `runs` numbers each body's run of parallel joints."""

    def __init__(self, state: State, runs: Sequence[int], limit: int) -> None:
        self.state, self.limit, self._runs = state, limit, runs
        self._atoms = {atom: slot for slot, atom in enumerate(itertools.chain(*state[::-1]))}
        self._rates = (1 << BITS * 2 * len(state.position)) - 1  # masks the accelerations and velocities
        self._waves: list[Wave] = [(None,) * len(runs)]
        self._wave_numbers = {self._waves[0]: 0}
        self._products: dict[tuple[int, int], list[tuple[int, Number]]] = {}
        self._written: dict[Any, sp.Expr] = {}

    def lift(self, value: sp.Expr) -> Series:
        """Return the series of a constant, or of one of the state's variables."""
        if value.is_Rational or value.is_Float:
            number = float(value) if value.is_Float else _exact(value)
            return Series(self, {(0, 0): number} if number else {})
        if value.is_Add:
            return sum(map(self.lift, value.args), Series(self, {}))
        if value.is_Mul or (value.is_Pow and value.exp in (2, 3, 4)):
            factors = value.args if value.is_Mul else [value.base] * value.exp
            return math.prod(map(self.lift, factors), start=Series(self, {(0, 0): 1}))  # type: ignore
        return Series(self, {(0, 1 << BITS * self._atoms.setdefault(value, len(self._atoms))): 1})

    def cos_sin(self, body: int, joint: int, multiplier: sp.Expr) -> tuple[Series, Series]:
        """Return the cosine and the sine of a body's angle, which is a multiple of a joint's position."""
        if not multiplier:
            return self.lift(sp.S.One), self.lift(sp.S.Zero)
        size, run = abs(_exact(multiplier)), self._runs[body]
        multiples = tuple(size if index == joint else 0 for index in range(len(self.state.position)))
        cos, sin = (self._with_factor(0, run, Factor(is_sine, multiples)) for is_sine in (False, True))
        return Series(self, {(cos, 0): 1}), Series(self, {(sin, 0): 1 if multiplier > 0 else -1})

    def keep(self, array: Array) -> Array:
        """A series needs no name."""
        return array

    def derivative(self, value: Series, variable: sp.Expr) -> Series:
        """Differentiate by a position, a velocity, or the time."""
        position, velocity, acceleration = self.state
        if variable == TIME:
            pairs = zip(position + velocity, velocity + acceleration, strict=True)
            return sum((self.derivative(value, x) * self.lift(rate) for x, rate in pairs), Series(self, {}))
        terms: Terms = {}
        shift = BITS * self._atoms[variable]
        joint = position.index(variable) if variable in position else None
        for (wave, monomial), number in value.terms.items():
            if power := monomial >> shift & (1 << BITS) - 1:
                _accumulate(terms, (wave, monomial - (1 << shift)), number * power)
            for run, factor in enumerate(self._waves[wave]):
                if factor and joint is not None and factor.multiples[joint]:
                    is_sine, multiples = factor
                    turned = self._with_factor(wave, run, Factor(not is_sine, multiples))
                    _accumulate(terms, (turned, monomial), number * multiples[joint] * (1 if is_sine else -1))
        return Series(self, terms)

    def expressions(self, values: Sequence[Series]) -> list[sp.Expr]:
        """Return each in SymPy, collected by velocities and accelerations, and then by waves."""
        if sum(len(value.terms) for value in values) > 20 * self.limit:
            raise TooLarge
        return [self._expression(value) for value in values]

    def wave_product(self, first: int, second: int) -> list[tuple[int, Number]]:
        """Return the waves that add up to the product of two, and their shares."""
        if (first, second) not in self._products:
            runs = map(_factor_product, self._waves[first], self._waves[second])
            self._products[first, second] = [
                (self._number(tuple(factor for factor, _ in choice)), math.prod(share for _, share in choice))
                for choice in itertools.product(*runs)
            ]
        return self._products[first, second]

    def _number(self, wave: Wave) -> int:
        if wave not in self._wave_numbers:
            self._wave_numbers[wave] = len(self._waves)
            self._waves.append(wave)
        return self._wave_numbers[wave]

    def _with_factor(self, wave: int, run: int, factor: Factor) -> int:
        return self._number((*self._waves[wave][:run], factor, *self._waves[wave][run + 1 :]))

    def _expression(self, value: Series) -> sp.Expr:
        groups: dict[int, dict[int, list[sp.Expr]]] = defaultdict(lambda: defaultdict(list))
        for (wave, monomial), number in value.terms.items():
            coefficient = sp.Integer(int(number)) if number in (1, -1) else sp.sympify(number, strict=True)
            groups[monomial & self._rates][wave].append(coefficient * self._monomial(monomial & ~self._rates))
        terms = []
        for rates, waves in groups.items():
            by_wave = [sp.Mul(sp.Add(*parts), *self._factors(wave)) for wave, parts in waves.items()]
            terms.append(sp.Add(*by_wave) * self._monomial(rates))
        return sp.Add(*terms)

    def _monomial(self, monomial: int) -> sp.Expr:
        if monomial not in self._written:
            powers = ((atom, monomial >> BITS * slot & (1 << BITS) - 1) for atom, slot in self._atoms.items())
            self._written[monomial] = sp.Mul(*(atom**power for atom, power in powers if power))
        return self._written[monomial]

    def _factors(self, wave: int) -> list[sp.Expr]:
        factors = [factor for factor in self._waves[wave] if factor]
        for is_sine, multiples in factors:
            if (is_sine, multiples) not in self._written:
                angle = sp.Add(*(k * q for k, q in zip(multiples, self.state.position, strict=True) if k))
                self._written[is_sine, multiples] = (sp.sin if is_sine else sp.cos)(angle)
        return [self._written[factor] for factor in factors]


def _exact(value: sp.Rational) -> Number:
    return value.p if value.q == 1 else Fraction(value.p, value.q)


def _factor_product(first: Factor | None, second: Factor | None) -> list[tuple[Factor | None, Number]]:
    """The product-to-sum identities, with each angle's first multiple made positive."""
    if first is None or second is None:
        return [(first or second, 1)]
    is_sine = first.is_sine != second.is_sine
    results: list[tuple[Factor | None, Number]] = []
    for sign in (1, -1):
        multiples = tuple(a + sign * b for a, b in zip(first.multiples, second.multiples, strict=True))
        share = HALF
        if second.is_sine:
            share *= -sign if first.is_sine else sign
        leading = next((multiple for multiple in multiples if multiple), 0)
        if leading < 0:
            multiples, share = tuple(-multiple for multiple in multiples), -share if is_sine else share
        if leading:
            results.append((Factor(is_sine, multiples), share))
        elif not is_sine:  # cos 0 = 1, and sin 0 = 0
            results.append((None, share))
    return results
