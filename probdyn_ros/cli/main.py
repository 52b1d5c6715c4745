"""The `probdyn` command: chooses a subcommand, and turns every expected failure into one line."""

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from probdyn_ros.base.errors import ProbdynError, printable

COMMANDS = {
    "replay": "Learn from a recording sample by sample, exactly as the node does",
    "fit": "Learn from whole recordings at once",
    "predict": "Give the torque's mean and spread along a motion",
    "inspect": "Show a model's parameters and how well each is known",
    "export": "Write what was learned as URDF, MJCF, YAML or a snapshot",
    "weigh": "Give the mass, centre and inertia of the load in a recording",
    "compare": "Say what has changed between models of one arm",
    "excite": "Design a motion to learn from",
    "simulate": "Record the built-in simulated arm tracking a motion",
    "propagate": "Give the state's mean and spread over time",
    "report": "Write an HTML report of how well a model explains a recording",
    "derive": "Write the equations of motion in closed form",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see `{self.prog} --help`\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # BLAS reads these as NumPy loads. Its threads only slow down matrices this small.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _warnings_on_stderr(), _unwind_on_sigterm():
            status = _run(list(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
    except (ProbdynError, BrokenPipeError) as error:
        if isinstance(error.__cause__ or error, BrokenPipeError):  # the reader left early, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
            return 141
        print("probdyn:", *map(printable, str(error).split("\n")), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("probdyn: interrupted; unfinished files were not written", file=sys.stderr)
        return 130
    return status


def _run(words: list[str]) -> int:
    parser = _Parser(prog="probdyn", description="Learn a robot arm's dynamics, with honest intervals.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        if words[:1] == [name]:
            module = importlib.import_module(f"probdyn_ros.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words or ["--help"])
    if (flags := getattr(arguments, "one_of", ())) and not any(getattr(arguments, flag) for flag in flags):
        commands.choices[words[0]].error(f"give {' or '.join(f'--{flag}' for flag in flags)}")
    return arguments.run(arguments) or 0


@contextmanager
def _warnings_on_stderr() -> Iterator[None]:
    """Show each of the library's warnings once, however often a file is read."""
    shown: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        record.line = printable(record.getMessage())
        new = record.getMessage() not in shown
        shown.add(record.getMessage())
        return new

    handler = logging.StreamHandler()
    wipe_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
    handler.setFormatter(logging.Formatter(f"{wipe_progress_bar}probdyn: warning: %(line)s"))
    handler.addFilter(is_new)
    logger = logging.getLogger("probdyn_ros")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _unwind_on_sigterm() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that no draft of an output stays behind."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
