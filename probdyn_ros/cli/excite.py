"""`probdyn excite`."""

import argparse

import numpy as np

from probdyn_ros.analysis.excitation.design import excite
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, summary_beside
from probdyn_ros.cli.terminal import print_table, progress_bar, say
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.analysis import ExcitationSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_urdf_or_model(parser)
    parser.add_argument("--seconds", type=float, required=True, metavar="S", help="the motion's length")
    parser.add_argument("--out", required=True, metavar="CSV", help="the motion to write")
    flags.add_config(parser)
    flags.add_settings(parser, ExcitationSettings)


def run(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.out], [arguments.urdf, arguments.model, arguments.config])
    values = flags.given_settings(arguments, ExcitationSettings)
    if arguments.model:
        model = inputs.model_from(arguments)
    else:
        model = inputs.prior_from(arguments, inputs.settings_from(arguments))
    values["mesh_path"] = [*values.get("mesh_path", ()), *inputs.mesh_folders(model, arguments.model)]
    chosen = ExcitationSettings(**values)
    with progress_bar("designing") as progress:
        result = excite(model, arguments.seconds, chosen, progress=progress)
    motion = result.motion
    write_motion(arguments.out, motion)

    with summary_beside(arguments.out):
        columns = {
            "start and end": motion.position[0],
            "lowest": motion.position.min(axis=0),
            "highest": motion.position.max(axis=0),
            "velocity": np.abs(motion.velocity).max(axis=0),
            "acceleration": np.abs(motion.acceleration).max(axis=0),
            "torque": result.peak_torque,
            "torque limit": result.torque_limit,
        }
        print_table(["joint", *columns], zip(motion.joints, *columns.values(), strict=True))
        say(f"Wrote {arguments.out}. It raises the log-determinant of the precision by {result.gain:.1f}.")
        if chosen.no_collision_check:
            say("Collisions were NOT checked: watch the motion in a simulation before an arm runs it.")
        else:
            say(f"It clears the arm, a floor at z = {chosen.floor:g} m and {len(chosen.boxes)} box(es).")
