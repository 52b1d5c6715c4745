"""The equations as a LaTeX document that needs only amsmath."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterator

import sympy as sp
from sympy.printing.latex import LatexPrinter

from probdyn_ros.symbolic import text
from probdyn_ros.symbolic.chain import Chain, State
from probdyn_ros.symbolic.derivation import Output, Progress, write_outputs
from probdyn_ros.symbolic.steps import Definitions
from probdyn_ros.symbolic.values import Matrix

LINE = 80  # printed characters
BLOCK = 40  # equations in one environment, which TeX holds in memory at once
SMALL_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
)
GREEK = {name: rf"\{name}" for name in SMALL_GREEK.split()}
GREEK |= {unicodedata.lookup(f"GREEK SMALL LETTER {n.replace('mbd', 'md')}"): tex for n, tex in GREEK.items()}
OPENING = r"""\documentclass{article}
\usepackage{amsmath}
\allowdisplaybreaks
\setlength{\oddsidemargin}{0pt}
\setlength{\textwidth}{6.5in}
\setlength{\parindent}{0pt}
\begin{document}"""


def literal(words: str) -> str:
    """Return LaTeX that prints the words in a typewriter font. What ASCII lacks is shown by its code."""
    codes = words.encode("ascii", "backslashreplace").decode()
    plain = re.sub(
        r"[^A-Za-z0-9.,:;()+*/='-]", lambda m: r"\ " if m[0] == " " else rf"\symbol{{{ord(m[0])}}}", codes
    )
    return rf"\texttt{{{plain}}}"


def _symbol(name: str) -> str:
    """Only a letter with a plain index is set as mathematics; SymPy would take `arm` for a roman a."""
    letters = "|".join(GREEK)
    match = re.fullmatch(rf"({letters}|[A-Za-z])(?:_([A-Za-z0-9]+)|([a-z]{{0,2}}[0-9]+))?", name)
    if not match:
        return rf"\text{{{literal(name)}}}"
    index = match[2] or match[3]
    return GREEK.get(match[1], match[1]) + (f"_{{{index}}}" if index else "")


class _Printer(LatexPrinter):
    def __init__(self, chain: Chain, state: State) -> None:
        super().__init__()
        names = [symbol.name for symbol in (*chain.symbols(), *state.position)]
        uses = Counter(map(_symbol, names))
        self.names = {n: _symbol(n) if uses[_symbol(n)] == 1 else rf"\text{{{literal(n)}}}" for n in names}
        for position, *rates in zip(*state, strict=True):
            letter, mark, index = self.names[position.name].partition("_")
            for rate, dots in zip(rates, ("dot", "ddot"), strict=True):
                self.names[rate.name] = rf"\{dots}{{{letter}}}{mark}{index}"

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self.names.get(symbol.name) or _symbol(symbol.name)

    _print_Dummy = _print_Symbol

    def lines(self, value: sp.Expr) -> Iterator[str]:
        """Break a sum between its terms, having multiplied out those that are too long for a line."""
        line, waiting = "", value.as_ordered_terms()
        while waiting:
            term = waiting.pop(0)
            tex = self.doprint(term)
            sums = [factor for factor in sp.Mul.make_args(term) if factor.is_Add]
            if _width(tex) > LINE and sums:
                rest = sp.Mul(*(factor for factor in term.args if factor is not sums[0]))
                waiting[:0] = [part * rest for part in sums[0].as_ordered_terms()]
                continue
            tex = f"+ {tex}" if line and not tex.startswith("-") else tex
            if line and _width(line + tex) > LINE:
                yield line
                line = ""
            line = f"{line} {tex}".strip()
        yield line


def _width(tex: str) -> int:
    tex = re.sub(r"\\(left|right|frac|d?dot|texttt|text)|[{}_^ ]", "", tex)
    return len(re.sub(r"\\symbol\d+|\\(?!sin|cos)[a-z]+", "x", tex)) + tex.count("+") + tex.count("-")


def document(chain: Chain, regressor: bool, progress: Progress | None) -> str:
    """Return the summary, and each entry of each matrix."""
    state = text.primed_state(chain)
    names, printer = text.StepNames(chain), _Printer(chain, state)

    def section(output: Output, definitions: Definitions, matrix: Matrix, tick: Progress) -> str:
        def entry(index: tuple[int, ...]) -> sp.Symbol:
            symbol = sp.Symbol(f"{output.letter}{list(index)}")
            printer.names[symbol.name] = f"{output.letter}_{{{','.join(map(str, index))}}}"
            return symbol

        equations = [
            f"{printer.doprint(left)} &= " + " \\\\\n  &\\quad ".join(printer.lines(right))
            for left, right in text.counted(names.equations(output, definitions, matrix, entry), tick)
        ]
        parts = [rf"\section*{{{output.title}}}"]
        if output.letter == "Y":
            law = text.REGRESSOR.replace("tau = Y theta, where theta", r"$\tau = Y \theta$, where $\theta$")
            parts += [law, "Entries that are not listed are 0."]
        for start in range(0, len(equations), BLOCK):
            parts += [r"\begin{align*}", " \\\\\n".join(equations[start : start + BLOCK]), r"\end{align*}"]
        return "\n".join(parts)

    sections = write_outputs(chain, state, regressor, section, progress)
    wrapper = textwrap.TextWrapper(88, subsequent_indent=" " * 18)
    summary = [part for line in text.summary(chain) for part in wrapper.wrap(line)]
    equation = r"\[ M(q)\,\ddot{q} + C(q, \dot{q})\,\dot{q} + G(q) = \tau \]"
    parts = [OPENING, "\\par\n".join(rf"\mbox{{{literal(line)}}}" for line in summary), equation, text.SCOPE]
    return "\n\n".join([*parts, *sections, r"\end{document}"]) + "\n"
