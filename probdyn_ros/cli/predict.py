"""`probdyn predict`."""

import argparse

from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, conclude
from probdyn_ros.cli.terminal import progress_bar
from probdyn_ros.recordings.runs import predict_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("motion", help="a CSV file or a ROS bag; any efforts in it only judge the prediction")
    flags.add_model(parser)
    flags.add_config(parser)
    flags.add_topic(parser)
    parser.add_argument("--out", metavar="CSV", required=True, help="where to write the prediction")
    parser.add_argument(
        "--draws", metavar="N", type=int, default=0, help="add N torques drawn from the belief"
    )
    parser.add_argument("--seed", type=int, default=0, help="the seed of the draws (default: 0)")


def run(arguments: argparse.Namespace) -> None:
    """Write the torque along the motion, and print its error if the efforts are there."""
    check_outputs([arguments.out], [arguments.motion, arguments.model, arguments.config])
    model = inputs.model_from(arguments)
    motion = inputs.recording_from(arguments.motion, arguments, model.settings)
    with progress_bar("predicting") as progress:
        summary = predict_recording(motion, model, arguments.out, arguments.draws, arguments.seed, progress)
    conclude(f"{summary.samples} samples predicted\n{summary}", [arguments.out])
