"""Which other settings and descriptions a learned model still holds for."""

import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.dynamics.urdf_file import xml_text
from probdyn_ros.settings.estimator import PER_JOINT, Settings

PART_OF_THE_MODEL = ("gravity", "transmission", "bandwidth")
PLACEHOLDER = 0.01  # kg; simulators need some mass on a link that is only a frame


def settings_for(robot: Robot, settings: Settings) -> Settings:
    """Return the settings with the robot's gravity, or raise if they are for another robot."""
    if set(settings.joints or robot.joints) != set(robot.joints):
        raise ProbdynError(
            f"the setting 'joints' differs from the robot's, {', '.join(robot.joints)}: make them agree"
        )
    if settings.gravity not in (Settings().gravity, tuple(robot.gravity)):
        raise ProbdynError("the setting 'gravity' differs from the robot's: give it to the Robot too")
    for name in PER_JOINT:
        settings.per_joint(name, robot.joints)
    return replace(settings, gravity=tuple(robot.gravity))


def check_settings(robot: Robot, old: Settings, new: Settings) -> None:
    """Raise if the `new` settings change any that a model of this robot was built on."""
    joints = robot.joints
    if set(new.joints or joints) != set(joints):
        raise ProbdynError(f"the model is for the joints {', '.join(joints)}: use those, or learn a new one")
    for name in PART_OF_THE_MODEL:
        same = getattr(new, name) == getattr(old, name)
        if name == "transmission":
            same = np.array_equal(new.transmission_matrix(joints), old.transmission_matrix(joints))
        if not same:
            raise ProbdynError(
                f"the model was learned with the setting {name!r} at {getattr(old, name)!r}: "
                "keep that value, or learn a new model"
            )


def described_anew(own: Robot, urdf: str) -> Robot:
    """Return a robot as another URDF of the same arm has it. Frames, limits and visuals may differ."""
    description, known = Description(urdf), {joint.child for joint in own.description.joints.values()}
    frames = {joint.child for joint in description.joints.values()} - known
    if placeholders := {link for link in frames if 0 < description.mass(link) <= PLACEHOLDER}:
        root = ET.fromstring(xml_text(urdf))
        for link in root.findall("link"):
            if link.get("name") in placeholders:
                link[:] = [child for child in link if child.tag != "inertial"]
        urdf = ET.tostring(root, encoding="unicode")
    robot = own.like(urdf)
    check_robot(own, robot)
    return robot


def check_robot(own: Robot, robot: Robot) -> None:
    """Raise unless a robot has the joints and the dynamics of a model's `own`."""
    if robot.joints != own.joints:
        raise ProbdynError(
            f"the model is for the joints {', '.join(own.joints)}, not {', '.join(robot.joints)}: "
            "use those joints, or another model file"
        )
    if robot.follows_mimics != own.follows_mimics:
        robot = own.like(robot.urdf)
    state = np.sin(np.arange(3 * 4 * len(own.joints))).reshape(3, 4, -1)
    for what, ours, theirs in (
        ("gravity", own.gravity, robot.gravity),
        ("inertias", own.parameters, robot.parameters),
        ("geometry", own.copy().regressor(*state), robot.copy().regressor(*state)),
    ):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=1e-7):
            raise ProbdynError(
                f"the model is for a URDF with other {what}: use the URDF and settings that it was "
                "learned with, or another model file"
            )
