"""`probdyn report`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.report.page import write_report
from probdyn_ros.report.verdict import BAD

BAD_VERDICT = 3  # 1 is for bad input, and 2 for bad flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("recording", help="a CSV file or a ROS bag that the model has not learned from")
    common.add_model(parser)
    common.add_config(parser)
    common.add_topic(parser)
    parser.add_argument("--out", metavar="HTML", required=True, help="where to write the report")


def run(arguments: argparse.Namespace) -> int:
    """Write the report, print its verdict, and return the exit status."""
    common.check_outputs([arguments.out], [arguments.recording, arguments.model, arguments.config])
    model = common.model_from(arguments)
    recording = common.recording_from(arguments.recording, arguments, model.settings)
    with common.progress_bar("reporting") as progress:
        verdict = write_report(recording, model, arguments.out, progress)
    common.conclude(str(verdict), [arguments.out])
    return BAD_VERDICT if verdict.level == BAD else 0
