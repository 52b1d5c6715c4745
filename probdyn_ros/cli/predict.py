"""`probdyn predict`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings import runs
from probdyn_ros.recordings.reading import open_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("motion")
    common.add_model(parser)
    parser.add_argument("--out", required=True)


def run(arguments: argparse.Namespace) -> None:
    runs.predict(open_recording(arguments.motion), Model.load(arguments.model), arguments.out)
