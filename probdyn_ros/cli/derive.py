"""`probdyn derive`: an arm's equations of motion as text, LaTeX, Python or a URDF."""

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from probdyn_ros.base.errors import ProbdynError, printable, require
from probdyn_ros.base.files import atomic_write
from probdyn_ros.cli import flags
from probdyn_ros.cli.outputs import check_outputs
from probdyn_ros.cli.terminal import progress_bar
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import physical_model

if TYPE_CHECKING:
    from probdyn_ros.symbolic import SymbolicRobot

FORMATS = {
    "text": "write the equations as plain text; with no output named, they are printed",
    "latex": "write them as a LaTeX document",
    "python": "write a NumPy module with mass_matrix(q), coriolis_matrix(q, v) and gravity(q)",
    "urdf": "write the robot as a URDF",
}

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument(
        "robot", nargs="?", metavar="ROBOT", help="a URDF or xacro file, or a DH table in YAML"
    )
    for name, description in FORMATS.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=description)
    parser.add_argument("--model", help="use this model's joints, gravity and learned parameters")
    parser.add_argument(
        "--joints", nargs="+", metavar="JOINT", help="a URDF's joints; others are held at zero"
    )
    flags.add_xacro_arguments(parser)
    parser.add_argument("--gravity", nargs=3, metavar=("X", "Y", "Z"), help="in the base's axes, in m/s²")
    parser.add_argument("--symbolic", action="store_true", help="use symbolic masses and diagonal tensors")
    parser.add_argument("--regressor", action="store_true", help="add the regressor Y to the equations")


def run(arguments: argparse.Namespace) -> None:
    """Derive everything that is asked for, and only then write it."""
    require("sympy", "probdyn derive")
    paths = {name: getattr(arguments, name) for name in FORMATS if getattr(arguments, name) is not None}
    if not (arguments.robot or arguments.model):
        raise ProbdynError(
            "no robot is given: name it first, as in `probdyn derive arm.urdf --python arm.py`"
        )
    check_outputs(paths.values(), [arguments.robot, arguments.model])
    robot = _learned(arguments) if arguments.model else _described(arguments)
    contents = {"urdf": robot.to_urdf()} if "urdf" in paths else {}
    for name in paths or ["text"]:
        if name not in contents:
            with progress_bar(f"deriving {name}") as progress:
                contents[name] = getattr(robot, f"to_{name}")(arguments.regressor, progress)
    if not paths:
        sys.stdout.write(contents["text"])
    for name, path in paths.items():
        with atomic_write(path) as file:
            file.write(contents[name])
        print(printable(f"wrote {path} for the joints {', '.join(map(repr, robot.joints))}"), file=sys.stderr)


def _is_table(path: str) -> bool:
    return Path(path).suffix.lower() in (".yaml", ".yml")


def _described(arguments: argparse.Namespace) -> "SymbolicRobot":
    from probdyn_ros.symbolic import SymbolicRobot
    from probdyn_ros.symbolic.urdf import load_robot

    if not _is_table(arguments.robot):
        described = load_robot(arguments.robot, arguments.joints or (), arguments.xacro_arg)
        robot = SymbolicRobot.from_urdf(described)
        if arguments.joints and tuple(arguments.joints) != robot.joints:
            log.warning("the equations take the joints in the URDF's order: %s", list(robot.joints))
    elif arguments.joints:
        raise ProbdynError("--joints chooses among a URDF's joints: leave it out for a DH table")
    else:
        robot = SymbolicRobot.from_yaml(arguments.robot)
    if arguments.gravity:
        robot = robot.with_properties(gravity=arguments.gravity)
    return robot.with_symbols() if arguments.symbolic else robot


def _learned(arguments: argparse.Namespace) -> "SymbolicRobot":
    from probdyn_ros.symbolic import SymbolicRobot
    from probdyn_ros.symbolic.urdf import load_robot

    if arguments.urdf:
        raise ProbdynError("--urdf names an output here: to write a model's URDF, use `probdyn export`")
    for flag in ("joints", "gravity", "symbolic"):
        if getattr(arguments, flag):
            raise ProbdynError(f"--model brings its own joints, gravity and inertias: leave out --{flag}")
    model = Model.load(arguments.model)
    if arguments.robot:
        if _is_table(arguments.robot):
            urdf = SymbolicRobot.from_yaml(arguments.robot).to_urdf()
        else:
            urdf = load_robot(arguments.robot, model.robot.joints, arguments.xacro_arg).urdf
        model.check_robot(Robot(urdf, model.robot.joints, model.robot.gravity))
    log.warning("the equations leave out the learned friction: `probdyn inspect` shows it")
    return SymbolicRobot.from_urdf(model.regressor.mounted).with_parameters(physical_model(model).parameters)
