"""Turning mechanics into SymPy: multiplied out while that is short, and step by step beyond."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from probdyn_ros.symbolic.chain import INERTIAL, Chain, State
from probdyn_ros.symbolic.mechanics import Mechanics
from probdyn_ros.symbolic.series import TooLarge
from probdyn_ros.symbolic.steps import Definitions, Steps
from probdyn_ros.symbolic.values import Matrix

Progress = Callable[[float], None]
Quantity = Callable[[Mechanics], Any]
EXPANDED_TERMS = 2000  # per entry of a SymPy result
WRITTEN_TERMS = 100  # per entry in a file


class Derivation:
    """Derives quantities of one chain, and remembers the parts that they share."""

    def __init__(self, chain: Chain, state: State, limit: int = EXPANDED_TERMS) -> None:
        self.chain, self._state, self._limit = chain, state, limit
        self._steps = Steps(state)
        self._results: dict[Any, Any] = {}

    @cached_property
    def _expanded(self) -> Mechanics:
        return Mechanics.expanded(self.chain, self._state, self._limit)

    @cached_property
    def _stepwise(self) -> Mechanics:
        return Mechanics(self.chain, self._steps)

    def closed(self, quantity: Quantity, key: Any = None) -> Any:
        """Return an expression or a matrix that stands by itself. With a `key`, it is remembered."""
        if key is None or key not in self._results:
            try:
                self._results[key] = _in_sympy(quantity(self._expanded), self._expanded.algebra.expressions)
            except TooLarge:
                self._results[key] = _in_sympy(quantity(self._stepwise), self._steps.expressions)
        return self._results[key]

    def in_steps(self, quantity: Quantity, progress: Progress) -> tuple[Definitions, Matrix]:
        """Return a matrix, and the definitions of the names in it if it is too long to do without."""
        try:
            return [], _in_sympy(quantity(self._expanded), self._expanded.algebra.expressions)
        except TooLarge:
            self._stepwise.tick = progress
            matrix = _in_sympy(quantity(self._stepwise), list)
            return self._steps.definitions(matrix.flat()), matrix


def _in_sympy(result: Any, convert: Callable[[Any], list[sp.Expr]]) -> Any:
    if not isinstance(result, np.ndarray):
        return convert([result])[0]
    return Matrix(len(result), result.size // len(result), convert(result.ravel().tolist()))


class Output(NamedTuple):
    """A matrix that files hold. It takes the first `order` of q, q̇ and q̈, and is `share` of the work."""

    name: str
    letter: str
    title: str
    order: int
    share: int
    quantity: Quantity


OUTPUTS = (
    Output("mass_matrix", "M", "Mass matrix", 1, 1, lambda m: m.mass_matrix),
    Output("coriolis_matrix", "C", "Coriolis matrix", 2, 6, lambda m: m.coriolis_matrix),
    Output("gravity", "G", "Gravity torque", 1, 1, lambda m: m.gravity_torque),
    Output("regressor", "Y", "Regressor", 3, 6, lambda m: m.regressor),
)


def write_outputs(
    chain: Chain,
    state: State,
    regressor: bool,
    write: Callable[[Output, Definitions, Matrix, Progress], str],
    progress: Progress | None,
) -> list[str]:
    """Derive M, C, G and on request Y, and return what `write` makes of each."""
    chain.require("writing the equations", (*INERTIAL, "gravity"))
    outputs = OUTPUTS if regressor else OUTPUTS[:-1]
    derivation, total = Derivation(chain, state, WRITTEN_TERMS), sum(output.share for output in outputs)

    def stage(start: float, length: float) -> Progress:
        return lambda fraction: progress((start + length * fraction) / total) if progress else None

    texts, done = [], 0
    for output in outputs:
        half = output.share / 2
        definitions, matrix = derivation.in_steps(output.quantity, stage(done, half))
        texts.append(write(output, definitions, matrix, stage(done + half, half)))
        done += output.share
        stage(done, 0)(0)
    return texts
