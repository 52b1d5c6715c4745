"""`probdyn replay`."""

import argparse

from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_model_output, check_outputs, conclude
from probdyn_ros.cli.terminal import progress_bar
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.recordings.runs import replay_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("recording", help="a CSV file or a ROS bag")
    flags.add_urdf_or_model(parser)
    flags.add_config(parser)
    flags.add_topic(parser)
    parser.add_argument("--save", metavar="MODEL", help="where to save the model; may be --model itself")
    parser.add_argument("--out", metavar="CSV", help="where to write each sample's prediction")


def run(arguments: argparse.Namespace) -> None:
    """Learn online from the recording, and print how well each sample was predicted."""
    files = [arguments.recording, arguments.urdf, arguments.config]
    check_outputs([arguments.save, arguments.out], files)
    check_outputs([arguments.out], [arguments.model])
    check_model_output(arguments.save)
    model = inputs.model_from(arguments) if arguments.model else None
    settings = model.settings if model else inputs.settings_from(arguments)
    recording = inputs.recording_from(arguments.recording, arguments, settings)
    estimator = Estimator.from_model(model or inputs.prior_from(arguments, settings, recording))
    with progress_bar("replaying") as progress:
        summary = replay_recording(recording, estimator, arguments.out, progress)
    if arguments.save:
        estimator.model.save(arguments.save)
    heading = f"{summary.samples} samples, each predicted before it was learned"
    conclude(f"{heading}\n{summary}", [arguments.save, arguments.out])
