"""`probdyn report`."""

import argparse

from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, conclude
from probdyn_ros.cli.terminal import progress_bar
from probdyn_ros.report.page import write_report
from probdyn_ros.report.verdict import BAD

BAD_VERDICT = 3  # 1 is for bad input, and 2 for bad flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("recording", help="a CSV file or a ROS bag that the model has not learned from")
    flags.add_model(parser)
    flags.add_config(parser)
    flags.add_topic(parser)
    parser.add_argument("--out", metavar="HTML", required=True, help="where to write the report")


def run(arguments: argparse.Namespace) -> int:
    """Write the report, print its verdict, and return the exit status."""
    check_outputs([arguments.out], [arguments.recording, arguments.model, arguments.config])
    model = inputs.model_from(arguments)
    recording = inputs.recording_from(arguments.recording, arguments, model.settings)
    with progress_bar("reporting") as progress:
        verdict = write_report(recording, model, arguments.out, progress)
    conclude(str(verdict), [arguments.out])
    return BAD_VERDICT if verdict.level == BAD else 0
