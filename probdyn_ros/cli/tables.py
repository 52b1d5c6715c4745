"""Flags made from declared settings, and tables for a terminal."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any

from probdyn_ros.base.errors import printable
from probdyn_ros.settings.declaration import Declared


def add_flags(parser: argparse.ArgumentParser, settings: type[Declared]) -> None:
    """Add a flag for each setting. A list takes one or more values, and may be repeated."""
    for item in settings.declarations():
        flag, text = "--" + item.name.replace("_", "-"), item.description
        text += f" In {item.unit}." if item.unit else ""
        if item.kind is bool:
            parser.add_argument(flag, action="store_true", help=text)
        elif item.is_list:
            name = "PATH" if item.kind is str else "X"
            parser.add_argument(flag, type=item.kind, nargs="+", action="extend", metavar=name, help=text)
        else:
            parser.add_argument(flag, type=item.kind, metavar="X", help=f"{text} Default: {item.default:g}.")


def flag_values(arguments: argparse.Namespace, settings: type[Declared]) -> dict[str, Any]:
    """Return the settings that were given as flags."""
    values = {item.name: getattr(arguments, item.name) for item in settings.declarations()}
    return {name: value for name, value in values.items() if value is not None}


def summary_beside(output: str) -> AbstractContextManager[Any]:
    """Print to stderr within the block if the output is a stream, such as /dev/stdout, and not a file."""
    return redirect_stdout(sys.stdout if os.path.isfile(output) else sys.stderr)


def say(text: str = "") -> None:
    """Print a line. Names come from users' files, so nothing in it may steer the terminal."""
    print(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Print aligned columns: text to the left, and numbers to the right."""
    values = [list(row) for row in rows]
    cells = [[printable(x) if isinstance(x, str) else f"{x:.4g}" for x in row] for row in [header, *values]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [all(isinstance(row[place], str) for row in values) for place in range(len(header))]
    for row in cells:
        parts = zip(row, widths, is_text, strict=True)
        say(
            "  ".join(
                cell.ljust(width) if left else cell.rjust(width) for cell, width, left in parts
            ).rstrip()
        )
