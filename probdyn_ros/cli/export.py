"""`probdyn export`."""

import argparse

from probdyn_ros.analysis.export import export_urdf
from probdyn_ros.analysis.projection import physical_model
from probdyn_ros.base.files import atomic_write
from probdyn_ros.cli import common
from probdyn_ros.cli.tables import print_table, say, summary_beside
from probdyn_ros.estimator.model import Model

WORTH_NAMING = 0.005  # of the torque


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model saved by fit, replay or the node")
    parser.add_argument("--out", required=True, metavar="URDF", help="the URDF to write")


def run(arguments: argparse.Namespace) -> None:
    common.check_outputs([arguments.out], [arguments.model])
    model = Model.load(arguments.model)
    physical, robot = physical_model(model), model.robot
    with atomic_write(arguments.out) as file:
        file.write(export_urdf(model, physical))

    with summary_beside(arguments.out):
        columns = robot.parameters[::10], physical.parameters[::10], physical.damping, physical.friction
        print_table(
            ["joint", "mass before", "mass", "damping", "friction", "gravity error"],
            zip(robot.joints, *columns, physical.gravity_error, strict=True),
        )
        if not model.seconds:
            say(f"Wrote {arguments.out}. The model has learned nothing yet, so this is the original arm.")
            return
        shares = sorted(physical.refitted.items(), key=lambda item: -item[1])
        if terms := [f"{name} {share:.1%}" for name, share in shares if share >= WORTH_NAMING]:
            say(f"Refitted, as a URDF has no place for them (share of the torque): {', '.join(terms)}.")
        say(
            f"Wrote {arguments.out}. It misses {physical.unheld:.1%} of the learned torque; "
            f"the original misses {physical.unheld_before:.1%}."
        )
