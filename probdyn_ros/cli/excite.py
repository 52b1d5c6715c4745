"""`probdyn excite`."""

import argparse

import numpy as np

from probdyn_ros.analysis.excitation.design import excite
from probdyn_ros.cli import common
from probdyn_ros.cli.tables import add_flags, flag_values, print_table, say, summary_beside
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.analysis import ExcitationSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_urdf_or_model(parser)
    parser.add_argument("--seconds", type=float, required=True, metavar="S", help="the motion's length")
    parser.add_argument("--out", required=True, metavar="CSV", help="the motion to write")
    common.add_config(parser)
    add_flags(parser, ExcitationSettings)


def run(arguments: argparse.Namespace) -> None:
    common.check_outputs([arguments.out], [arguments.urdf, arguments.model, arguments.config])
    values = flag_values(arguments, ExcitationSettings)
    model = common.model_from(arguments) if arguments.model else common.prior_from(arguments)
    values["mesh_path"] = [*values.get("mesh_path", ()), *common.mesh_folders(model, arguments.model)]
    chosen = ExcitationSettings(**values)
    with common.progress_bar("designing") as progress:
        result = excite(model, arguments.seconds, chosen, progress=progress)
    motion = result.motion
    write_motion(arguments.out, motion)

    with summary_beside(arguments.out):
        ranges = motion.position[0], motion.position.min(axis=0), motion.position.max(axis=0)
        peaks = (np.abs(rate).max(axis=0) for rate in (motion.velocity, motion.acceleration))
        print_table(
            [
                "joint",
                "start and end",
                "lowest",
                "highest",
                "velocity",
                "acceleration",
                "torque",
                "torque limit",
            ],
            zip(motion.joints, *ranges, *peaks, result.peak_torque, result.torque_limit, strict=True),
        )
        say(f"Wrote {arguments.out}. It raises the log-determinant of the precision by {result.gain:.1f}.")
        if chosen.no_collision_check:
            say("Collisions were NOT checked: watch the motion in a simulation before an arm runs it.")
        else:
            say(f"It clears the arm, a floor at z = {chosen.floor:g} m and {len(chosen.boxes)} box(es).")
