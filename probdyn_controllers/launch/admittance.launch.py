"""Loads the force sensor and the controllers that follow it, for a snapshot's arm. All stay inactive."""

import json
import tempfile
from pathlib import Path
from typing import Any

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription

SHARE = FindPackageShare("probdyn_controllers")
SENSOR, FOLLOWER = (
    "probdyn_controllers/LearnedForceTorqueSensor",
    "admittance_controller/AdmittanceController",
)


def _chain(model: dict[str, Any], frame: str) -> list[str]:
    """Return the joints from the base to a link."""
    bodies, joints = model["bodies"], []
    places = {link["name"]: index for index, body in enumerate(bodies) for link in body["links"]}
    if frame not in places:
        raise ValueError(f"the argument 'frame' is {frame!r}: give one of {', '.join(places)}")
    index = places[frame]
    while index >= 0:
        joints.insert(0, model["joints"][bodies[index]["joint"]]["name"])
        index = bodies[index]["parent"]
    return joints


def _completed(given: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    nested = {
        key: _completed(given.get(key, {}), each) for key, each in defaults.items() if isinstance(each, dict)
    }
    return defaults | given | nested


def _load(context: LaunchContext) -> list[IncludeLaunchDescription]:
    snapshot, config = (
        Path(LaunchConfiguration(name).perform(context)).expanduser() for name in ("snapshot", "config")
    )
    try:
        model = json.loads(snapshot.read_bytes())["model"]
        frame = LaunchConfiguration("frame").perform(context) or model["sensing"]["tool"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{snapshot} is no snapshot with a tool: write one with `probdyn export`") from error
    sections = yaml.safe_load(config.read_bytes())
    kinds = {key: each.get("ros__parameters", {}).get("type") for key, each in sections.items()}
    sensor = next((key.rpartition("/")[2] for key, kind in kinds.items() if kind == SENSOR), None)
    if not sensor:
        raise ValueError(f"{config} has no controller of the type {SENSOR}: start from admittance.yaml")
    # The model has the tool's weight, so admittance needs none, and any frame serves as its world.
    at_tool = {"frame": {"id": frame}}
    defaults = {
        SENSOR: {
            "joints": [joint["name"] for joint in model["joints"]],
            "frame": frame,
            "snapshot": str(snapshot.resolve()),
            "controller_manager": LaunchConfiguration("controller_manager").perform(context),
        },
        FOLLOWER: {
            "joints": _chain(model, frame),
            "kinematics": {"base": "", "tip": frame},
            "ft_sensor": {"name": f"{sensor}/tool", **at_tool},
            "control": at_tool,
            "fixed_world_frame": at_tool,
            "gravity_compensation": {"CoG": {"pos": [0.0] * 3}, **at_tool},
        },
    }
    for key, kind in kinds.items():
        sections[key] = _completed(sections[key], {"ros__parameters": defaults.get(kind, {})})
    # The manager reads the file again whenever it loads a controller, so it must outlast this launch.
    with tempfile.NamedTemporaryFile("w", prefix="admittance_", suffix=".yaml", delete=False) as file:
        json.dump(sections, file, ensure_ascii=False)  # YAML with no anchors, which ROS cannot read
    chain = PathJoinSubstitution([SHARE, "launch", "chain.launch.py"])
    return [IncludeLaunchDescription(chain, launch_arguments={"config": file.name}.items())]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments, and what loads the controllers."""
    shipped = PathJoinSubstitution([SHARE, "config", "admittance.yaml"])
    arguments = [
        DeclareLaunchArgument("snapshot", description="A file from `probdyn export --format snapshot`."),
        DeclareLaunchArgument(
            "frame", default_value="", description="The link to move. Empty: the model's tool."
        ),
        DeclareLaunchArgument("config", default_value=shipped, description="Your copy of admittance.yaml."),
        DeclareLaunchArgument(
            "controller_manager", default_value="controller_manager", description="That node's name."
        ),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_load)])
