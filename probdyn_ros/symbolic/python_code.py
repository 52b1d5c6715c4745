"""The equations as a NumPy module. A user's names appear in it only inside string literals."""

import graphlib
import re

import sympy as sp
from sympy.printing.numpy import NumPyPrinter

from probdyn_ros.symbolic import text
from probdyn_ros.symbolic.chain import Chain, State
from probdyn_ros.symbolic.derivation import Output, Progress, write_outputs
from probdyn_ros.symbolic.steps import Definitions
from probdyn_ros.symbolic.values import Matrix

ARGUMENTS = ("q", "v", "a")
OPENING = '''"""M(q) a + C(q, v) v + G(q) = tau, as derived by probdyn_ros.

{scope}
Positions q, velocities v and accelerations a have the shape (n,) or (..., n), in the order of JOINTS.{hint}
"""

import numpy

JOINTS = {joints}
CONSTANTS = {constants}
SUMMARY = (
{summary}
)


def _split(*states):
    """Return the shape of the batch, and each state as its joints' values."""
    arrays = [numpy.asarray(state, dtype=float) for state in states]
    if any(array.shape[-1:] != (len(JOINTS),) for array in arrays):
        raise ValueError(f"got the shapes {{[a.shape for a in arrays]}}: each must end in {{len(JOINTS)}}")
    arrays = numpy.broadcast_arrays(*arrays)
    return (arrays[0].shape[:-1], *(numpy.moveaxis(array, -1, 0) for array in arrays))'''
CLOSING = '''def inverse_dynamics(q, v, a{constants}):
    """Return the torque that gives the acceleration a, shape (..., n)."""
    inertial = numpy.einsum("...ij,...j->...i", mass_matrix(q{constants}), a)
    coriolis = numpy.einsum("...ij,...j->...i", coriolis_matrix(q, v{constants}), v)
    return inertial + coriolis + gravity(q{constants})


def forward_dynamics(q, v, tau{constants}):
    """Return the acceleration that the torque tau gives, shape (..., n)."""
    _split(q, v, tau)
    spare = tau - inverse_dynamics(q, v, numpy.zeros(len(JOINTS)){constants})
    return numpy.linalg.solve(mass_matrix(q{constants}), spare[..., None])[..., 0]
'''


class _Printer(NumPyPrinter):
    def __init__(self, names: dict[sp.Symbol, str]) -> None:
        super().__init__({"order": "none"})
        self.names = names

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number))

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names[symbol]

    _print_Dummy = _print_Symbol


def module_source(chain: Chain, regressor: bool, progress: Progress | None) -> str:
    """Return a module with one function for each matrix, and the inverse and forward dynamics."""
    count, symbols = len(chain.driven), chain.symbols()
    state = State(*(tuple(sp.Dummy(f"{letter}{i + 1}") for i in range(count)) for letter in ARGUMENTS))
    fixed = {variable: variable.name for part in state for variable in part}
    for index, symbol in enumerate(symbols):
        fixed[symbol] = f"c_{symbol.name}" if re.fullmatch(r"\w+", symbol.name, re.ASCII) else f"c{index}"
    constants = ", constants" if symbols else ""

    def function(output: Output, definitions: Definitions, matrix: Matrix, tick: Progress) -> str:
        definitions, entries = _without_repeats(definitions, matrix.flat())
        printer = _Printer(fixed | {name: f"x{index}" for index, (name, _) in enumerate(definitions)})
        arguments = ", ".join(ARGUMENTS[: output.order])
        shape = f"{count}" if output.letter == "G" else f"{count}, {matrix.cols}"
        note = f" {text.REGRESSOR}" if output.letter == "Y" else ""
        lines = [f'"""{output.title} {output.letter}, shape (..., {shape}).{note}"""']
        targets = (f"({', '.join(map(fixed.__getitem__, part))},)" for part in state[: output.order])
        lines.append(f"batch, {', '.join(targets)} = _split({arguments})")
        used = set().union(*(value.free_symbols for value in (*dict(definitions).values(), *entries)))
        lines += [f"{fixed[s]} = float(constants[{s.name!a}])" for s in symbols if s in used]
        for name, value in text.counted(definitions, tick):
            lines.append(f"{printer.names[name]} = {printer.doprint(value)}")
        lines.append(f"result = numpy.zeros((*batch, {shape}))")
        for index, entry in enumerate(entries):
            if entry != 0:
                place = index if output.letter == "G" else "{}, {}".format(*divmod(index, matrix.cols))
                lines.append(f"result[..., {place}] = {printer.doprint(entry)}")
        return "\n    ".join([f"def {output.name}({arguments}{constants}):", *lines, "return result"])

    functions = write_outputs(chain, state, regressor, function, progress)
    opening = OPENING.format(
        scope=text.SCOPE,
        hint="\n`constants` maps each name in CONSTANTS to its value." if symbols else "",
        joints=ascii(tuple(body.joint for body in chain.driven)),
        constants=ascii(tuple(dict.fromkeys(symbol.name for symbol in symbols))),
        summary="\n".join("    " + ascii(line + "\n") for line in text.summary(chain)),
    )
    return "\n\n\n".join([opening, *functions, CLOSING.format(constants=constants)])


def _without_repeats(definitions: Definitions, entries: list[sp.Expr]) -> tuple[Definitions, list[sp.Expr]]:
    """Name every subexpression that occurs twice, and put each definition after those that it uses."""
    names = sp.numbered_symbols(cls=sp.Dummy)
    found, reduced = sp.cse([value for _, value in definitions] + entries, names, order="none")
    values = dict(found) | dict(zip(dict(definitions), reduced, strict=False))
    rank = {name: index for index, name in enumerate(values)}
    uses = {
        name: sorted(value.free_symbols & rank.keys(), key=rank.__getitem__) for name, value in values.items()
    }
    ordered = graphlib.TopologicalSorter(uses).static_order()
    return [(name, values[name]) for name in ordered], reduced[len(definitions) :]
