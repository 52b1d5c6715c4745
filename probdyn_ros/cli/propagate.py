"""`probdyn propagate`."""

import argparse
from dataclasses import replace

import numpy as np

from probdyn_ros.analysis.propagation.methods import Propagation, propagate
from probdyn_ros.analysis.propagation.torque_profile import read_torque_profile
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, summary_beside
from probdyn_ros.cli.terminal import print_table, progress_bar, say
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.writing import write_table
from probdyn_ros.settings.analysis import PropagationSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a torque profile if it has efforts, or else a reference"
    )
    flags.add_model(parser)
    parser.add_argument("--out", required=True, metavar="CSV", help="the table to write")
    parser.add_argument(
        "--reference", action="store_true", help="track the file's positions, whatever its efforts"
    )
    parser.add_argument("--covariance", action="store_true", help="also write the state's whole covariance")
    flags.add_config(parser)
    flags.add_topic(parser, efforts=False)
    flags.add_settings(parser, PropagationSettings)


def run(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.out], [arguments.file, arguments.model, arguments.config])
    settings = PropagationSettings(**flags.given_settings(arguments, PropagationSettings))
    model = inputs.model_from(arguments)
    motion = None if arguments.reference else read_torque_profile(arguments.file, model, arguments.topic)
    if motion is None:
        reference = read_motion(arguments.file, model.robot, model.settings, arguments.topic)
        motion = replace(reference, effort=None)
    with progress_bar("propagating") as progress:
        result = propagate(model, motion, settings, progress=progress)
    names, table = result.table(arguments.covariance)
    write_table(arguments.out, names, table)
    with summary_beside(arguments.out):
        _print(result)
        kind = "a reference under feedback" if motion.effort is None else "a torque profile, without feedback"
        say(f"Wrote {arguments.out}, for {kind}.")


def _print(result: Propagation) -> None:
    spreads = {"linearised": result.linearised, "Monte Carlo": result.monte_carlo}
    count = len(result.joints)
    columns = {f"{name} std": spread.std[:, :count] for name, spread in spreads.items() if spread}
    columns["URDF's drift"] = np.abs(result.urdf_drift)
    largest = {name: list(np.fmax.reduce(values)) for name, values in columns.items()}
    if result.monte_carlo:
        largest["methods part"] = [
            f"at {time:.2f} s" if np.isfinite(time) else "never" for time in result.parting
        ]
    say("The largest over the run, of each position, in rad or m:")
    print_table(["joint", *largest], zip(result.joints, *largest.values(), strict=True))
    for name, values in columns.items():
        if (lost := np.isnan(values[:, 0])).any():
            say(f"The {name} blew up at {result.time[lost.argmax()]:.2f} s: its later rows are nan.")
    if np.isfinite(result.parting).any():
        say("Where the methods part, the spread is too wide to be linear: rely on Monte Carlo there.")
