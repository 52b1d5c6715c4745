"""The error that bad input raises."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class ProbdynError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> ProbdynError:
    """Return the error for a name that is not among the valid ones."""
    valid = list(valid)
    close = difflib.get_close_matches(name, valid, n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return ProbdynError(f"unknown {kind} {name!r}: {hint}choose from {', '.join(valid)}")


def quoted(names: Iterable[str], chosen: Iterable[bool]) -> str:
    """Return the chosen names as a message lists them."""
    return ", ".join(repr(name) for name, wanted in zip(names, chosen, strict=True) if wanted)


def printable(text: str) -> str:
    """Return text that cannot steer a terminal. Names come from users' files."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def require(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import an optional dependency, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise ProbdynError(f"{purpose} needs {package}: install it with `pip install {package}`") from error
