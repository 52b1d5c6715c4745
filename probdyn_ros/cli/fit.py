"""`probdyn fit`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.dynamics.urdf import read_urdf
from probdyn_ros.recordings.joints import robot_for
from probdyn_ros.recordings.runs import fit_recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument(
        "recordings", nargs="+", metavar="recording", help="CSV files or ROS bags of one unchanged arm"
    )
    common.add_urdf(parser)
    common.add_config(parser)
    common.add_topic(parser)
    parser.add_argument("--out", metavar="MODEL", required=True, help="where to save the model")


def run(arguments: argparse.Namespace) -> None:
    """Save the batch posterior, and print how well it explains the recordings."""
    common.check_outputs([arguments.out], [*arguments.recordings, arguments.urdf, arguments.config])
    common.check_model_output(arguments.out)
    settings = common.settings_from(arguments)
    recordings = [common.recording_from(path, arguments) for path in arguments.recordings]
    robot = robot_for(recordings[0], read_urdf(arguments.urdf), settings)
    with common.progress_bar("fitting") as progress:
        model, summary = fit_recordings(recordings, robot, settings, progress)
    model.save(arguments.out)
    heading = f"{model.seconds:.1f} s learned; on {summary.samples} samples of the same data"
    common.conclude(f"{heading}\n{summary}", [arguments.out])
