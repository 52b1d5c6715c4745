"""The arm as it really is in a simulation: its URDF with wrong inertias and with friction, and its load."""

import xml.etree.ElementTree as ET

import numpy as np
import pinocchio as pin

from probdyn_ros.dynamics.prior import torque_scale
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import find_tools
from probdyn_ros.dynamics.urdf import INERTIA
from probdyn_ros.dynamics.urdf_file import xml_text
from probdyn_ros.settings.simulation import SimulationSettings

LOAD_RADIUS = 0.05  # m


def parse(urdf: str) -> ET.Element:
    """Return the root of a URDF that `Robot` has accepted."""
    return ET.fromstring(xml_text(urdf))


def true_robot(nominal: Robot, settings: SimulationSettings) -> Robot:
    """Return the robot with the settings' inertia error and friction, also in its `urdf`. It has no load."""
    root = parse(nominal.urdf)
    random = np.random.default_rng(settings.seed)
    for inertial in root.findall("link/inertial"):
        mass, center, tensor = 1 + settings.inertia_error * random.choice([-1.0, 1.0], 3)
        _scale(inertial.find("mass"), ("value",), mass)
        _scale(inertial.find("origin"), ("xyz",), center)
        _scale(inertial.find("inertia"), INERTIA, tensor)

    scale = torque_scale(nominal)
    friction = np.where(nominal.friction > 0, nominal.friction, settings.friction * scale)
    damping = np.where(nominal.damping > 0, nominal.damping, settings.damping * scale)
    elements = {element.get("name"): element for element in root.findall("joint")}
    for index, name in enumerate(nominal.joints):
        for old in elements[name].findall("dynamics"):
            elements[name].remove(old)
        ET.SubElement(elements[name], "dynamics", damping=str(damping[index]), friction=str(friction[index]))
    return nominal.like(ET.tostring(root, encoding="unicode"))


def tool_frame(robot: Robot, link: str = "") -> pin.Frame:
    """Return the named link's frame, or else the one furthest out on the arm's last joint."""
    joint = find_tools(robot, link)[0].joint + 1
    frames = [f for f in robot.model.frames if f.type == pin.FrameType.BODY and f.parentJoint == joint]
    return pin.Frame(max(frames, key=lambda f: (f.name == link, np.linalg.norm(f.placement.translation))))


def load_inertia(mass: float, center: tuple[float, ...]) -> pin.Inertia:
    """Return a solid ball's inertia in the tool's frame."""
    return pin.Inertia(float(mass), np.array(center), 0.4 * mass * LOAD_RADIUS**2 * np.eye(3))


def _scale(element: ET.Element | None, keys: tuple[str, ...], factor: float) -> None:
    if element is not None:
        for key in set(keys) & set(element.attrib):
            element.set(key, " ".join(str(float(word) * factor) for word in element.attrib[key].split()))
