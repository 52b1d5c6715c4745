"""`probdyn fit`."""

import argparse
from dataclasses import replace
from pathlib import Path

from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_model_output, check_outputs, conclude
from probdyn_ros.cli.terminal import progress_bar
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.runs import fit_recordings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("recordings", nargs="+", metavar="recording", help="CSV files or ROS bags of one arm")
    group = parser.add_mutually_exclusive_group(required=True)
    group.add_argument("--urdf", help=flags.URDF_HELP)
    group.add_argument("--model", help="start from the model of another arm of the same type")
    flags.add_xacro_arguments(parser)
    flags.add_config(parser)
    flags.add_topic(parser)
    parser.add_argument("--out", metavar="MODEL", required=True, help="where to save the model")


def run(arguments: argparse.Namespace) -> None:
    """Save the batch posterior, and print how well it explains the recordings."""
    files = [*arguments.recordings, arguments.urdf, arguments.model, arguments.config]
    check_outputs([arguments.out], files)
    check_model_output(arguments.out)
    sister = _sister(arguments) if arguments.model else None
    settings = sister.settings if sister else inputs.settings_from(arguments)
    recordings = [inputs.recording_from(path, arguments, settings) for path in arguments.recordings]
    start = sister or inputs.prior_from(arguments, settings, recordings[0])
    with progress_bar("fitting") as progress:
        model, summary = fit_recordings_from(recordings, start, progress)
    model.save(arguments.out)
    heading = f"{model.seconds:.1f} s learned; on {summary.samples} samples of the same data"
    doubts = [] if model.mistakes else [f"not proven: {doubt}" for doubt in model.doubts]
    conclude("\n".join([heading, str(summary), *doubts]), [arguments.out])


def _sister(arguments: argparse.Namespace) -> Model:
    start = Model.load(arguments.model).for_sister()
    start = start.with_settings(inputs.settings_from(arguments, start))
    return replace(start, provenance=start.provenance.taught(Path(arguments.model).name))
