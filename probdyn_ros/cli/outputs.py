"""The files that a command writes: checked before it starts, and named when it ends."""

import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.terminal import say
from probdyn_ros.recordings.bag_files import is_bag


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input or a bag."""
    taken = {os.path.realpath(name) for name in inputs if name}
    for name in outputs:
        if name is None:
            continue
        if os.path.isdir(name) or not os.path.basename(name):
            raise ProbdynError(f"the output {name!r} is not a file name: name a file to write")
        exists, target = os.path.exists(name), os.path.realpath(name)
        if exists and not os.path.isfile(name):
            continue  # a device or a pipe
        if target in taken:
            raise ProbdynError(f"{name} is already an input or output of this command: choose another name")
        if exists and (is_bag(Path(target)) or not os.access(name, os.W_OK)):
            raise ProbdynError(f"{name} is read-only or part of a bag: choose another name")
        try:
            tempfile.TemporaryFile(dir=os.path.dirname(target)).close()
        except OSError as error:
            raise ProbdynError(f"cannot write {name}: {error.strerror}; choose a writable folder") from error
        taken.add(target)


def check_model_output(name: str | None) -> None:
    """Refuse to save a model over a recording, as `--out *.csv` would with its own name left out."""
    if name and name.lower().endswith((".csv", ".csv.gz")) and os.path.isfile(name):
        raise ProbdynError(f"saving the model would overwrite the recording {name}: name a .npz file")


def summary_beside(*outputs: str | None) -> AbstractContextManager[Any]:
    """Print to stderr within the block if an output is a stream, such as /dev/stdout, and not a file."""
    all_files = all(os.path.isfile(name) for name in outputs if name)
    return redirect_stdout(sys.stdout if all_files else sys.stderr)


def conclude(text: str, outputs: Sequence[str | None]) -> None:
    """Print a command's closing words, and what it wrote."""
    with summary_beside(*outputs):
        for line in [*text.rstrip().split("\n"), *(f"wrote {name}" for name in outputs if name)]:
            say(line)
