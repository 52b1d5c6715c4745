"""Flags, checks and the progress bar that the commands share."""

import argparse
import logging
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError, printable
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.bag_files import is_bag
from probdyn_ros.recordings.joints import robot_for
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.config_file import read_parameters, read_settings
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.node import NodeSettings

LOG_PERIOD = 10.0  # s between lines of progress

log = logging.getLogger(__name__)


def add_urdf(parser: argparse.ArgumentParser, group: argparse._ActionsContainer | None = None) -> None:
    """Add `--urdf`, which is required unless it is one of a `group`, and `--xacro-arg`."""
    (group or parser).add_argument("--urdf", required=not group, help="the arm's URDF or xacro file")
    add_xacro_arguments(parser)


def add_newer_urdf(parser: argparse.ArgumentParser) -> None:
    """Add `--urdf` beside a model; `model_from` reads it."""
    parser.add_argument("--urdf", help="a newer URDF of the model's arm, for frames that have been added")
    add_xacro_arguments(parser)


def add_xacro_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--xacro-arg`."""
    parser.add_argument(
        "--xacro-arg", action="append", default=[], metavar="NAME:=VALUE", help="for a xacro file; repeat it"
    )


def urdf_from(arguments: argparse.Namespace) -> str:
    """Read `--urdf`, with the `--config` file's `xacro_arguments` and then those of `--xacro-arg`."""
    configured = read_parameters(arguments.config).get("xacro_arguments", ()) if arguments.config else ()
    words = [shlex.quote(each) if each.count(":=") == 1 else each for each in arguments.xacro_arg]
    return read_urdf(arguments.urdf, [*NodeSettings(xacro_arguments=configured).xacro_arguments, *words])


def add_model(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add `--model`."""
    parser.add_argument("--model", required=required, help="a model saved by fit, replay or the node")


def add_urdf_or_model(parser: argparse.ArgumentParser) -> None:
    """Add `--urdf` and `--model`, of which at least one must be given."""
    parser.add_argument("--urdf", help="the arm's URDF or xacro file; beside --model, a newer one of its arm")
    add_xacro_arguments(parser)
    add_model(parser, required=False)
    parser.set_defaults(one_of=("urdf", "model"))


def add_config(parser: argparse.ArgumentParser) -> None:
    """Add `--config`; `settings_from` reads it."""
    parser.add_argument("--config", metavar="YAML", help="settings, as a ROS parameter file")


def add_topic(parser: argparse.ArgumentParser, efforts: bool = True) -> None:
    """Add `--topic`, and `--effort-topic` if the command uses efforts."""
    parser.add_argument("--topic", help="the JointState topic, where a recording has several")
    if efforts:
        parser.add_argument("--effort-topic", metavar="TOPIC", help="a second topic that carries the efforts")


def settings_from(arguments: argparse.Namespace, model: Model | None = None) -> Settings:
    """Return a model's settings, or the defaults, with whatever the `--config` file sets."""
    base, tree = (model.settings, model.robot.joints) if model else (Settings(), ())
    return read_settings(arguments.config, base, tree) if arguments.config else base


def model_from(arguments: argparse.Namespace) -> Model:
    """Load the model, with any newer `--urdf` and whatever the `--config` file sets."""
    model = Model.load(arguments.model)
    if getattr(arguments, "urdf", None):
        model = model.with_urdf(urdf_from(arguments)).found_at(arguments.urdf)
    return model.with_settings(settings_from(arguments, model))


def prior_from(arguments: argparse.Namespace, recording: Recording | None = None) -> Model:
    """Return the prior of `--urdf`, for the joints of a recording or else for all that a model would take."""
    settings, urdf = settings_from(arguments), urdf_from(arguments)
    if recording:
        robot = robot_for(recording, urdf, settings)
    else:
        robot = Robot(
            urdf, settings.joints or Roles(Description(urdf), settings).candidates(), settings.gravity
        )
    return Model.from_urdf(robot, settings).found_at(arguments.urdf)


def mesh_folders(model: Model, model_path: str | None) -> list[str]:
    """Return where its meshes may be: a URDF usually lies inside its package, so in the folders above it."""
    paths = filter(None, (model.provenance.urdf_path, model_path))
    return [str(folder) for path in paths for folder in Path(path).resolve().parents]


def recording_from(path: str, arguments: argparse.Namespace, settings: Settings) -> Recording:
    """Open a recording with `--topic`, and `--effort-topic` or else the `--config` file's `effort_topic`."""
    if arguments.config and not arguments.effort_topic:
        if configured := read_parameters(arguments.config).get("effort_topic"):
            with suppress(ProbdynError):
                return open_recording(path, arguments.topic, str(configured), settings)
        recording = open_recording(path, arguments.topic, settings=settings)
        if configured and recording.topic:
            log.warning("%s lacks the topic %s: using the efforts in %s", path, configured, recording.topic)
        return recording
    return open_recording(path, arguments.topic, arguments.effort_topic, settings)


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


def conclude(text: str, outputs: Iterable[str | None]) -> None:
    """Print a command's closing words and what it wrote; on stderr, if an output is a device like stdout."""
    written = [name for name in outputs if name]
    file = sys.stdout if all(map(os.path.isfile, written)) else sys.stderr
    lines = [*text.rstrip().split("\n"), *(f"wrote {name}" for name in written)]
    print(*map(printable, lines), sep="\n", file=file)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a callable that takes the fraction done: a bar in a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        due = time.monotonic() + LOG_PERIOD

        def tell(fraction: float) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + LOG_PERIOD
                print(f"{label} {fraction:.0%}", file=sys.stderr)

        yield tell
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(desc=label, total=1.0, bar_format=layout, delay=1.0, leave=False, miniters=0) as bar:

        def show(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
