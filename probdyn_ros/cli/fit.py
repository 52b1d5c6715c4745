"""`probdyn fit`."""

import argparse

from probdyn_ros.cli import common
from probdyn_ros.dynamics.urdf import read_urdf
from probdyn_ros.recordings import runs
from probdyn_ros.recordings.reading import open_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+")
    common.add_urdf(parser)
    common.add_config(parser)
    parser.add_argument("--out", required=True)


def run(arguments: argparse.Namespace) -> None:
    recordings = [open_recording(path) for path in arguments.recordings]
    runs.fit(recordings, read_urdf(arguments.urdf), common.settings_from(arguments)).save(arguments.out)
