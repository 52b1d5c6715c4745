"""`probdyn predict`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.recordings.runs import predict_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("motion", help="a CSV file or a ROS bag; any efforts in it only judge the prediction")
    common.add_model(parser)
    common.add_config(parser)
    common.add_topic(parser)
    parser.add_argument("--out", metavar="CSV", required=True, help="where to write the prediction")
    parser.add_argument(
        "--draws", metavar="N", type=int, default=0, help="add N torques drawn from the belief"
    )
    parser.add_argument("--seed", type=int, default=0, help="the seed of the draws (default: 0)")


def run(arguments: argparse.Namespace) -> None:
    """Write the torque along the motion, and print its error if the efforts are there."""
    common.check_outputs([arguments.out], [arguments.motion, arguments.model, arguments.config])
    model = common.model_from(arguments)
    motion = common.recording_from(arguments.motion, arguments, model.settings)
    with common.progress_bar("predicting") as progress:
        summary = predict_recording(motion, model, arguments.out, arguments.draws, arguments.seed, progress)
    common.conclude(f"{summary.samples} samples predicted\n{summary}", [arguments.out])
