"""`probdyn export`."""

import argparse
import logging
from pathlib import Path

from probdyn_ros.analysis.export.formats import export_mjcf, export_urdf, export_yaml
from probdyn_ros.analysis.export.projection import PhysicalModel, physical_model
from probdyn_ros.base.files import atomic_write
from probdyn_ros.cli import common
from probdyn_ros.cli.tables import print_table, say, summary_beside
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.model import Model

WORTH_NAMING = 0.005  # of the torque
WORTH_ADDING = 0.05  # of a joint's inertia

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("model", metavar="MODEL", help="a model saved by fit, replay or the node")
    parser.add_argument("--out", required=True, metavar="FILE", help="the file to write")
    parser.add_argument(
        "--format",
        choices=("urdf", "mjcf", "yaml", "snapshot"),
        default="urdf",
        help="mjcf is for MuJoCo, yaml for a xacro description, and snapshot for the real-time controller",
    )
    parser.add_argument(
        "--mesh-path",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="for mjcf: the meshes' folders",
    )
    parser.add_argument(
        "--driver-urdf", metavar="URDF", help="for a snapshot: the masses with which the driver adds gravity"
    )


def run(arguments: argparse.Namespace) -> None:
    """Write the file, and say what it holds and what it loses."""
    common.check_outputs([arguments.out], [arguments.model, arguments.driver_urdf])
    model, kind = Model.load(arguments.model), arguments.format
    if kind == "snapshot":
        model.check_fit_for_motors()
        driver = model.robot.like(read_urdf(arguments.driver_urdf)) if arguments.driver_urdf else None
        with atomic_write(arguments.out) as file:
            file.write(snapshot_text(model, driver))
        what = "this" if model.proven else "this, which is just the URDF,"
        common.conclude(
            f"The real-time controller takes {what} as its parameter 'snapshot'.", [arguments.out]
        )
        return
    physical = physical_model(model, with_drives=kind == "mjcf")
    if kind == "mjcf":
        nearby = map(str, Path(arguments.model).resolve().parents)
        text = export_mjcf(model, physical, [*arguments.mesh_path, *nearby])
    else:
        text = (export_yaml if kind == "yaml" else export_urdf)(model, physical)
    with atomic_write(arguments.out) as file:
        file.write(text)
    for doubt in () if model.is_bare else model.doubts:
        log.warning("the model is not proven, so do not control with this export: %s", doubt)
    with summary_beside(arguments.out):
        _summarise(model, physical, kind, arguments.out)


def _summarise(model: Model, physical: PhysicalModel, kind: str, out: str) -> None:
    robot = model.robot
    columns = {
        "mass before": robot.parameters[10 * robot.bodies],
        "mass": physical.parameters[10 * robot.bodies],
        "damping": physical.damping,
        "friction": physical.friction,
        "gravity error": physical.gravity_error,
        "learned inertia": physical.inertia,
        "in the links": physical.link_inertia,
        "armature": physical.armature,
    }
    print_table(["joint", *columns], zip(robot.joints, *columns.values(), strict=True))
    if not model.seconds:
        say(f"Wrote {out}. The model has learned nothing yet, so this is the original arm.")
        return
    shares = sorted(physical.refitted.items(), key=lambda item: -item[1])
    if terms := [f"{name} {share:.1%}" for name, share in shares if share >= WORTH_NAMING]:
        holder = "MJCF" if kind == "mjcf" else "a URDF"
        say(f"Refitted, as {holder} has no place for them (share of the torque): {', '.join(terms)}.")
    missing = physical.armature / (physical.armature + physical.link_inertia)
    if kind != "mjcf" and missing.max() > WORTH_ADDING:
        say(
            f"A URDF cannot hold rotors, so up to {missing.max():.0%} of a joint's inertia is missing, at "
            f"{robot.joints[missing.argmax()]}. Use --format mjcf, or add these, in the order above, as "
            "Pinocchio's model.armature or the controller's setting:"
        )
        say(f"  rotor_inertia: [{', '.join(f'{value:.6f}' for value in physical.armature)}]")
    say(
        f"Wrote {out}. It misses {physical.unheld:.1%} of the learned torque; "
        f"the original misses {physical.unheld_before:.1%}."
    )
