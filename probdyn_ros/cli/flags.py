"""The flags that several commands share. `inputs` reads the files that they name."""

import argparse
from collections.abc import Collection
from typing import Any

from probdyn_ros.settings.declaration import Declared

MODEL_HELP = "a model saved by fit, replay or the node"
URDF_HELP = "the arm's URDF or xacro file"
NEWER_URDF_HELP = "a newer URDF of the model's arm, for frames that have been added"


def add_urdf(parser: argparse.ArgumentParser, text: str = URDF_HELP, required: bool = False) -> None:
    """Add `--urdf`, with `text` as its help, and `--xacro-arg`."""
    parser.add_argument("--urdf", required=required, help=text)
    add_xacro_arguments(parser)


def add_xacro_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--xacro-arg`."""
    parser.add_argument(
        "--xacro-arg", action="append", default=[], metavar="NAME:=VALUE", help="for a xacro file; repeat it"
    )


def add_model(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add `--model`."""
    parser.add_argument("--model", required=required, help=MODEL_HELP)


def add_urdf_or_model(parser: argparse.ArgumentParser) -> None:
    """Add `--urdf` and `--model`, of which at least one must be given."""
    add_urdf(parser, f"{URDF_HELP}; beside --model, a newer one of its arm")
    add_model(parser, required=False)
    parser.set_defaults(one_of=("urdf", "model"))


def add_config(parser: argparse.ArgumentParser) -> None:
    """Add `--config`."""
    parser.add_argument("--config", metavar="YAML", help="settings, as a ROS parameter file")


def add_topic(parser: argparse.ArgumentParser, efforts: bool = True) -> None:
    """Add `--topic`, and `--effort-topic` if the command uses efforts."""
    parser.add_argument("--topic", help="the JointState topic, where a recording has several")
    if efforts:
        parser.add_argument("--effort-topic", metavar="TOPIC", help="a second topic that carries the efforts")


def add_settings(
    parser: argparse._ActionsContainer, group: type[Declared], only: Collection[str] = ()
) -> None:
    """Add a flag for each setting of a group, or `only` for some. A list's flag may be repeated."""
    for item in group.declarations():
        if only and item.name not in only:
            continue
        flag = "--" + item.name.replace("_", "-")
        text = f"{item.description} In {item.unit}." if item.unit else item.description
        if item.kind is bool:
            parser.add_argument(flag, action="store_true", help=text)
        elif item.is_list:
            name = "PATH" if item.kind is str else "X"
            parser.add_argument(flag, type=item.kind, nargs="+", action="extend", metavar=name, help=text)
        else:
            parser.add_argument(flag, type=item.kind, metavar="X", help=f"{text} Default: {item.default:g}.")


def given_settings(arguments: argparse.Namespace, group: type[Declared]) -> dict[str, Any]:
    """Return those settings of a group that were given as flags."""
    values = {item.name: getattr(arguments, item.name, None) for item in group.declarations()}
    return {name: value for name, value in values.items() if value is not None}
