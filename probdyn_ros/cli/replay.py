"""`probdyn replay`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.dynamics.urdf import read_urdf
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings import runs
from probdyn_ros.recordings.reading import open_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording")
    common.add_urdf_or_model(parser)
    common.add_config(parser)
    parser.add_argument("--save")
    parser.add_argument("--out")


def run(arguments: argparse.Namespace) -> None:
    recording = open_recording(arguments.recording)
    if arguments.model:
        estimator = Estimator.from_model(Model.load(arguments.model))
    else:
        estimator = runs.estimator_for(recording, read_urdf(arguments.urdf), common.settings_from(arguments))
    model = runs.replay(recording, estimator, arguments.out)
    if arguments.save:
        model.save(arguments.save)
