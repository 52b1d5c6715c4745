"""The summary and the equations as plain text."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from probdyn_ros.base.errors import printable
from probdyn_ros.dynamics.robot import LINK_PARAMETERS
from probdyn_ros.symbolic.chain import LABELS, Chain, Property, State
from probdyn_ros.symbolic.derivation import Output, Progress, write_outputs
from probdyn_ros.symbolic.steps import Definitions
from probdyn_ros.symbolic.values import Matrix

SCOPE = "These are the rigid-body equations, in SI units, without friction or other terms of the drives."
REGRESSOR = (
    f"tau = Y theta, where theta holds {', '.join(LINK_PARAMETERS)} for each link, about its joint's frame."
)


class _Printer(StrPrinter):
    def __init__(self, digits: int = 15) -> None:
        super().__init__()
        self.digits = digits

    def _print_Float(self, number: sp.Float) -> str:
        return f"{float(number):.{self.digits}g}"

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return printable(symbol.name)

    _print_Dummy = _print_Symbol


def summary(chain: Chain) -> list[str]:
    """Return lines that show each property and where it came from."""

    def shown(value: Any) -> str:
        if not isinstance(value, sp.MatrixBase):
            return _Printer(digits=6).doprint(value)
        if value.cols == 1:
            return f"({', '.join(map(shown, value))})"
        if value.is_diagonal():
            return f"diag{shown(value.diagonal().T)}"
        return f"({', '.join(shown(value[row, :].T) for row in range(value.rows))})"

    def line(label: str, found: Property) -> str:
        value = "" if found.value is None else f": {shown(found.value)}"
        return f"  {label + ':':<16}{found.origin}{value}"

    lines = [f"Robot {chain.name!r}", *(f"  {'geometry:':<16}{note}" for note in chain.notes)]
    lines.append(line("gravity", chain.gravity))
    for number, body in enumerate(chain.bodies, start=1):
        kind, variable = "prismatic" if body.prismatic else "revolute", printable(body.variable.name)
        joint = f"the {kind} joint {body.joint!r} with variable {variable}"
        lines.append(f"Link {number} {body.link!r}, on {joint}")
        lines += [line(label, body.properties.get(key, Property())) for key, label in LABELS.items()]
    return lines


def primed_state(chain: Chain) -> State:
    """Return plain symbols q, q' and q'' for each joint variable."""
    names = [body.variable.name for body in chain.driven]
    return State(*(tuple(sp.Symbol(name + primes) for name in names) for primes in ("", "'", "''")))


class StepNames:
    """Numbers a document's definitions, so that each is written once, under a name that no symbol has."""

    def __init__(self, chain: Chain) -> None:
        taken = [symbol.name for symbol in chain.symbols()] + [body.variable.name for body in chain.bodies]
        letters = ("x" * length for length in itertools.count(1))
        self._prefix = next(x for x in letters if not any(re.fullmatch(rf"{x}_?\d+", name) for name in taken))
        self._names: dict[sp.Symbol, sp.Symbol] = {}

    def equations(
        self,
        output: Output,
        definitions: Definitions,
        matrix: Matrix,
        entry: Callable[[tuple[int, ...]], Any],
    ) -> Iterator[tuple[Any, sp.Expr]]:
        """Yield both sides of the new definitions, and then of the entries, without the regressor's zeros."""
        for name, value in definitions:
            if name not in self._names:
                self._names[name] = sp.Symbol(f"{self._prefix}{len(self._names) + 1}")
                yield self._names[name], value.xreplace(self._names)
        for row, column in itertools.product(range(matrix.rows), range(matrix.cols)):
            index = (row + 1,) if output.letter == "G" else (row + 1, column + 1)
            if output.letter == "M" and column < row:
                yield entry(index), entry(index[::-1])
            elif output.letter != "Y" or matrix[row, column] != 0:
                yield entry(index), matrix[row, column].xreplace(self._names)


def counted(items: Iterable[Any], progress: Progress) -> Iterator[Any]:
    """Yield the items, and report how many have gone."""
    items = list(items)
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item


def document(chain: Chain, regressor: bool, progress: Progress | None) -> str:
    """Return the summary, and each entry of each matrix."""
    names, printer = StepNames(chain), _Printer()

    def section(output: Output, definitions: Definitions, matrix: Matrix, tick: Progress) -> str:
        def entry(index: tuple[int, ...]) -> sp.Symbol:
            return sp.Symbol(f"{output.letter}{list(index)}")

        lines = [output.title]
        if output.letter == "Y":
            lines.append(f"{REGRESSOR} Entries that are not listed are 0.")
        for left, right in counted(names.equations(output, definitions, matrix, entry), tick):
            lines.append(f"  {left} = {printer.doprint(right)}")
        return "\n".join(lines)

    sections = write_outputs(chain, primed_state(chain), regressor, section, progress)
    equation = f"M(q) q'' + C(q, q') q' + G(q) = tau\n{SCOPE}"
    return "\n\n".join(["\n".join(summary(chain)), equation, *sections]) + "\n"
