"""`probdyn export`."""

import argparse
import logging
import math
from collections.abc import Callable
from pathlib import Path

from probdyn_ros.analysis.export.formats import export_mjcf, export_urdf, export_yaml
from probdyn_ros.analysis.export.mjcf import hull_reader, inertia_caution
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import atomic_write
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, conclude, summary_beside
from probdyn_ros.cli.terminal import print_table, progress_bar, say
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.dynamics import tilt_note
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import Holds, PhysicalModel, physical_model

SUFFIXES = {"urdf": "urdf", "mjcf": "xml"}
WORTH_NAMING = 0.005  # of the torque
WORTH_ADDING = 0.05  # of a joint's inertia

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("model", metavar="MODEL", help=flags.MODEL_HELP)
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the file to write, or the folder for --draws"
    )
    parser.add_argument(
        "--format",
        choices=("urdf", "mjcf", "yaml", "snapshot"),
        default="urdf",
        help="mjcf is for MuJoCo, yaml for a xacro description, and snapshot for the real-time controller",
    )
    parser.add_argument("--draws", type=int, metavar="N", help="write N possible arms, as urdf or mjcf")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the draws (default: 0)")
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
    flags.add_urdf(parser, flags.NEWER_URDF_HELP)
    parser.set_defaults(config=None)


def run(arguments: argparse.Namespace) -> None:
    """Write the files, and say what they hold and what they lose."""
    if arguments.draws is None:
        check_outputs([arguments.out], [arguments.model, arguments.urdf, arguments.driver_urdf])
    elif arguments.format not in SUFFIXES:
        raise ProbdynError(f"--draws is not for the format {arguments.format}: choose urdf or mjcf")
    model = inputs.model_from(arguments)
    if arguments.format == "snapshot":
        _write_snapshot(model, arguments)
        return
    model.check_fit_for_export()
    write = _writer(model, arguments)
    if arguments.draws is None:
        physical = write(model, arguments.out)
        if arguments.format == "mjcf" and (caution := inertia_caution(model.robot, physical)):
            log.warning("%s", caution)
        with summary_beside(arguments.out):
            _summarise(model, physical, arguments.format, arguments.out)
    else:
        _write_draws(model, write, arguments)
    if not model.is_bare:
        for doubt in model.doubts:
            log.warning("the model is not proven, so do not control with this export: %s", doubt)


def _write_snapshot(model: Model, arguments: argparse.Namespace) -> None:
    model.check_fit_for_motors()
    driver = model.robot.like(read_urdf(arguments.driver_urdf)) if arguments.driver_urdf else None
    with atomic_write(arguments.out) as file:
        file.write(snapshot_text(model, driver))
    what = "this" if model.proven else "this, which is just the URDF,"
    conclude(f"The real-time controller takes {what} as its parameter 'snapshot'.", [arguments.out])


def _writer(source: Model, arguments: argparse.Namespace) -> Callable[[Model, str], PhysicalModel]:
    """Return a function that writes a model to a path in the chosen format, and returns what that holds."""
    kind = arguments.format
    hull = hull_reader([*arguments.mesh_path, *inputs.mesh_folders(source, arguments.model)])

    def write(model: Model, path: str) -> PhysicalModel:
        physical = physical_model(model, Holds.SPRINGS if kind == "mjcf" else Holds.BODIES)
        if kind == "mjcf":
            text = export_mjcf(model, physical, hull)
        elif kind == "yaml":
            text = export_yaml(model, physical)
        else:
            text = export_urdf(model, physical)
        with atomic_write(path) as file:
            file.write(text)
        return physical

    return write


def _write_draws(
    model: Model, write: Callable[[Model, str], PhysicalModel], arguments: argparse.Namespace
) -> None:
    folder, suffix = Path(arguments.out), SUFFIXES[arguments.format]
    draws = model.draw(arguments.draws, arguments.seed)
    paths = [folder / f"draw_{number:04}.{suffix}" for number in range(1, len(draws) + 1)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ProbdynError(
            f"cannot make the folder {folder}: {error.strerror}; choose another --out"
        ) from error
    if others := set(folder.glob(f"draw_*.{suffix}")) - set(paths):
        raise ProbdynError(
            f"{min(others)} would be left among the new draws: remove it, or choose another --out"
        )
    check_outputs(map(str, paths), [arguments.model])
    with progress_bar("exporting") as progress:
        for done, path in enumerate(paths, start=1):
            write(draws.pop(0), str(path))  # each holds a covariance once it has been used
            progress(done / len(paths))
    say(f"Wrote {len(paths)} possible arms to {folder}, from {paths[0].name} on.")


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
    if model.tilt and kind != "mjcf":
        degrees = math.degrees(model.tilt)
        say(f"The base is tilted by {degrees:.1f}°, which a URDF cannot hold. Simulate with:")
        say(f"  {tilt_note.setting(model.arm.gravity)}")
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
