"""Reading the settings, URDF, model and recordings that a command's flags name."""

import argparse
import logging
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.joints import robot_for
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.config_file import read_parameters, read_settings
from probdyn_ros.settings.description import DescriptionSettings
from probdyn_ros.settings.estimator import Settings

log = logging.getLogger(__name__)


def settings_from(arguments: argparse.Namespace, model: Model | None = None) -> Settings:
    """Return a model's settings, or the defaults, with whatever the `--config` file sets."""
    base, tree = (model.settings, model.robot.joints) if model else (Settings(), ())
    return read_settings(arguments.config, base, tree) if arguments.config else base


def urdf_from(arguments: argparse.Namespace) -> str:
    """Read `--urdf`, with the `--config` file's `xacro_arguments` and then those of `--xacro-arg`."""
    configured = DescriptionSettings(xacro_arguments=_parameters(arguments).get("xacro_arguments", ()))
    words = [shlex.quote(each) if each.count(":=") == 1 else each for each in arguments.xacro_arg]
    return read_urdf(arguments.urdf, [*configured.xacro_arguments, *words])


def model_from(arguments: argparse.Namespace) -> Model:
    """Load the model, with any newer `--urdf` and whatever the `--config` file sets."""
    model = Model.load(arguments.model)
    if getattr(arguments, "urdf", None):
        model = model.with_urdf(urdf_from(arguments)).found_at(arguments.urdf)
    return model.with_settings(settings_from(arguments, model))


def prior_from(
    arguments: argparse.Namespace, settings: Settings, recording: Recording | None = None
) -> Model:
    """Return the prior of `--urdf`, for the joints of a recording or else for all that a model would take."""
    urdf = urdf_from(arguments)
    if recording:
        robot = robot_for(recording, urdf, settings)
    else:
        joints = settings.joints or Roles(Description(urdf), settings).candidates()
        robot = Robot(urdf, joints, settings.gravity)
    return Model.from_urdf(robot, settings).found_at(arguments.urdf)


def recording_from(path: str, arguments: argparse.Namespace, settings: Settings) -> Recording:
    """Open a recording with `--topic`, and `--effort-topic` or else the `--config` file's `effort_topic`."""
    configured = _parameters(arguments).get("effort_topic")
    if arguments.effort_topic or not configured:
        return open_recording(path, arguments.topic, arguments.effort_topic, settings)
    with suppress(ProbdynError):
        return open_recording(path, arguments.topic, str(configured), settings)
    recording = open_recording(path, arguments.topic, settings=settings)
    if recording.topic:
        log.warning("%s lacks the topic %s: using the efforts in %s", path, configured, recording.topic)
    return recording


def mesh_folders(model: Model, model_path: str | None) -> list[str]:
    """Return where its meshes may be: a URDF usually lies inside its package, so in the folders above it."""
    paths = filter(None, (model.provenance.urdf_path, model_path))
    return [str(folder) for path in paths for folder in Path(path).resolve().parents]


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    return read_parameters(arguments.config) if arguments.config else {}
