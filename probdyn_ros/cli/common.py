"""Flags, checks and the progress bar that the commands share."""

import argparse
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.config_file import read_parameters, read_settings
from probdyn_ros.settings.estimator import Settings

log = logging.getLogger(__name__)


def add_urdf(parser: argparse._ActionsContainer, required: bool = True) -> None:
    """Add `--urdf`."""
    parser.add_argument("--urdf", required=required, help="the arm's URDF or xacro file")


def add_model(parser: argparse._ActionsContainer, required: bool = True) -> None:
    """Add `--model`."""
    parser.add_argument("--model", required=required, help="a model saved by fit, replay or the node")


def add_urdf_or_model(parser: argparse.ArgumentParser) -> None:
    """Add `--urdf` and `--model`, of which exactly one must be given."""
    group = parser.add_mutually_exclusive_group(required=True)
    add_urdf(group, required=False)
    add_model(group, required=False)


def add_config(parser: argparse.ArgumentParser) -> None:
    """Add `--config`; `settings_from` reads it."""
    parser.add_argument("--config", metavar="YAML", help="settings, as a ROS parameter file")


def add_topic(parser: argparse.ArgumentParser, efforts: bool = True) -> None:
    """Add `--topic`, and `--effort-topic` if the command uses efforts."""
    parser.add_argument("--topic", help="the JointState topic, where a recording has several")
    if efforts:
        parser.add_argument("--effort-topic", metavar="TOPIC", help="a second topic that carries the efforts")


def settings_from(arguments: argparse.Namespace, base: Settings | None = None) -> Settings:
    """Return `base`, or the defaults, with whatever the `--config` file sets."""
    base = base or Settings()
    return read_settings(arguments.config, base) if arguments.config else base


def recording_from(path: str, arguments: argparse.Namespace) -> Recording:
    """Open a recording with `--topic`, and `--effort-topic` or else the `--config` file's `effort_topic`."""
    if arguments.config and not arguments.effort_topic:
        if configured := read_parameters(arguments.config).get("effort_topic"):
            with suppress(ProbdynError):
                return open_recording(path, arguments.topic, str(configured))
        recording = open_recording(path, arguments.topic)
        if configured and recording.topic:
            log.warning("%s lacks the topic %s: using the efforts in %s", path, configured, recording.topic)
        return recording
    return open_recording(path, arguments.topic, arguments.effort_topic)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    taken = [Path(name).resolve() for name in inputs if name]
    for name in outputs:
        if name is None:
            continue
        if os.path.isdir(name) or not os.path.basename(name):
            raise ProbdynError(f"the output {name!r} is not a file name: name a file to write")
        if os.path.exists(name) and not os.path.isfile(name):
            continue  # a device or a pipe
        target = Path(name).resolve()
        if target in taken or (target.parent in taken and os.path.exists(target)):
            raise ProbdynError(f"{name} is already an input or output of this command: choose another name")
        if not os.path.isdir(target.parent):
            raise ProbdynError(f"cannot write {name}: the folder {target.parent} does not exist; create it")
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise ProbdynError(f"cannot write {name}: its folder is read-only; choose a writable one")
        taken.append(target)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a callable that takes the fraction done. A terminal shows it once the work has taken 1 s."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(desc=label, total=1.0, bar_format=layout, delay=1.0, leave=False, miniters=0) as bar:

        def show(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
