"""The URDF and the world that Gazebo is given."""

import logging
import os
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import AS_TENSOR, INERTIA, move_zero
from probdyn_ros.simulation.truth import LOAD_RADIUS, parse

ARM, LOAD = "arm", "load"
ATTACH, DETACH = "/probdyn/attach", "/probdyn/detach"
MOMENTS = ("ixx", "iyy", "izz")
UNLIMITED = 1e9
SPECK = 1e-6  # kg; Gazebo drops a link that has no mass, and every link beyond it

log = logging.getLogger(__name__)


def arm_urdf(robot: Robot, start: Array, mesh_folders: Sequence[Path] | None) -> str:
    """Return the robot as a URDF that is fixed to the world, and whose zero is the position `start`.

    It has no collision shapes, plugins, or effort and velocity limits, each of which could add a torque that
    Gazebo does not report. It has visuals only if given `mesh_folders` to look for their files in.
    """
    root = parse(robot.skeleton)
    original = parse(robot.urdf)
    links = {link.get("name"): link for link in root.findall("link")}
    joints = {joint.get("name"): joint for joint in root.findall("joint")}
    (base,) = set(links) - {child.get("link") for child in root.findall("joint/child")}
    if base != "world":
        if "world" not in links:
            ET.SubElement(root, "link", name="world")
        anchor = ET.SubElement(root, "joint", name="probdyn_anchor", type="fixed")
        ET.SubElement(anchor, "parent", link="world")
        ET.SubElement(anchor, "child", link=str(base))
    for name, link in links.items():
        mass = link.find("inertial/mass")
        if name != "world" and (mass is None or float(mass.attrib["value"]) < SPECK):
            _replace(link, "inertial").extend(_speck())
        _make_possible(link.find("inertial/inertia"))

    for name, slides, travel in zip(robot.movers, robot.slides, robot.spread(start), strict=True):
        origin, axis = joints[name].find("origin"), joints[name].find("axis")
        assert origin is not None and axis is not None
        move_zero(origin, travel * np.array(axis.attrib["xyz"].split(), dtype=float), slides)
        _set_limits(joints[name], -UNLIMITED, UNLIMITED)
    lower, upper = np.clip([robot.lower - start, robot.upper - start], -UNLIMITED, UNLIMITED)
    for index, name in enumerate(robot.joints):
        _set_limits(joints[name], lower[index], upper[index])
        drive = {"damping": _words(robot.damping[index]), "friction": _words(robot.friction[index])}
        ET.SubElement(joints[name], "dynamics", drive)

    if mesh_folders is not None:
        root.extend(original.findall("material"))
        for link in original.findall("link"):
            links[link.get("name")].extend(_found_visuals(link, mesh_folders))
    return ET.tostring(root, encoding="unicode")


def world_sdf(robot: Robot, urdf: Path, step: float, visible: bool) -> ET.Element:
    """Return a world that holds the arm in the file `urdf`, and takes steps of `step` seconds."""
    sdf = ET.Element("sdf", version="1.9")
    world = ET.SubElement(sdf, "world", name="probdyn")
    _add(world, "gravity", _words(robot.gravity))
    physics = ET.SubElement(world, "physics", name="unpaced", type="ignored")
    _add(physics, "max_step_size", _words(step))
    _add(physics, "real_time_factor", "0")
    _plugin(world, "physics", "Physics")
    if visible:
        _plugin(world, "scene-broadcaster", "SceneBroadcaster")
        _add(ET.SubElement(world, "light", name="sun", type="directional"), "direction", "-0.5 0.3 -0.8")
    include = ET.SubElement(world, "include")
    _add(include, "uri", str(urdf))
    _add(include, "name", ARM)
    return sdf


def add_load(sdf: ET.Element, robot: Robot, link: str, mass: float, place: pin.SE3) -> None:
    """Add a load at `place` that starts attached to `link`, and a floor out of reach to catch it."""
    world, include = sdf[0], sdf[0].findall("include")[0]
    plugin = _plugin(include, "detachable-joint", "DetachableJoint")
    joint = {"parent_link": link, "child_model": LOAD, "child_link": LOAD}
    for tag, text in {**joint, "attach_topic": ATTACH, "detach_topic": DETACH}.items():
        _add(plugin, tag, text)

    model = ET.SubElement(world, "model", name=LOAD)
    _add(model, "pose", _words([*place.translation, *pin.rpy.matrixToRpy(place.rotation)]))
    body = ET.SubElement(model, "link", name=LOAD)
    _add(body, "inertial/mass", _words(mass))
    for key in MOMENTS:
        _add(body, f"inertial/inertia/{key}", _words(0.4 * mass * LOAD_RADIUS**2))
    _add(ET.SubElement(body, "collision", name=LOAD), "geometry/box/size", _words([1.4 * LOAD_RADIUS] * 3))
    visual = ET.SubElement(body, "visual", name=LOAD)
    _add(visual, "geometry/sphere/radius", _words(LOAD_RADIUS))
    for light in ("ambient", "diffuse"):
        _add(visual, f"material/{light}", "0.9 0.4 0.1 1")

    if weight := np.linalg.norm(robot.gravity):
        down = robot.gravity / weight
        travel = np.nan_to_num(np.maximum(robot.upper, -robot.lower), posinf=10.0)[robot.prismatic].sum()
        reach = sum(np.linalg.norm(joint.translation) for joint in robot.model.jointPlacements) + travel
        floor = ET.SubElement(world, "model", name="floor")
        _add(floor, "static", "true")
        _add(floor, "pose", _words([*(down * (reach + np.linalg.norm(place.translation) + 1)), 0, 0, 0]))
        shape = ET.SubElement(ET.SubElement(floor, "link", name="floor"), "collision", name="floor")
        _add(shape, "geometry/plane/normal", _words(-down))


def _found_visuals(link: ET.Element, folders: Sequence[Path]) -> Iterator[ET.Element]:
    """Gazebo refuses a whole world for one mesh that it cannot find."""
    for visual in link.findall("visual"):
        mesh = visual.find("geometry/mesh")
        if mesh is not None:
            name = mesh.get("filename", "")
            paths = (folder / name.rpartition("://")[2] for folder in folders)
            if not (path := next(filter(os.path.isfile, paths), None)):
                log.warning(
                    "the mesh %s is not shown: add its package's folder to GZ_SIM_RESOURCE_PATH", name
                )
                continue
            mesh.set("filename", os.path.abspath(path))
        yield visual


def _speck() -> list[ET.Element]:
    moments = {key: _words(SPECK**2 if key in MOMENTS else 0) for key in INERTIA}
    return [ET.Element("mass", value=_words(SPECK)), ET.Element("inertia", moments)]


def _make_possible(inertia: ET.Element | None) -> None:
    """Gazebo refuses a world with a flat or impossible inertia, which many vendors' files have."""
    if inertia is None:
        return
    tensor = np.array([float(inertia.attrib[key]) for key in INERTIA])[AS_TENSOR]
    small, middle, large = np.linalg.eigvalsh(tensor)
    lack = max(large - middle - small + 1e-6 * large + SPECK**2, 0.0)
    for key in MOMENTS:
        inertia.set(key, _words(float(inertia.attrib[key]) + lack))


def _set_limits(joint: ET.Element, lower: float, upper: float) -> None:
    limits = {"lower": lower, "upper": upper, "effort": UNLIMITED, "velocity": UNLIMITED}
    _replace(joint, "limit").attrib = {key: _words(value) for key, value in limits.items()}


def _replace(parent: ET.Element, tag: str) -> ET.Element:
    for old in parent.findall(tag):
        parent.remove(old)
    return ET.SubElement(parent, tag)


def _plugin(parent: ET.Element, library: str, name: str) -> ET.Element:
    attributes = {"filename": f"gz-sim-{library}-system", "name": f"gz::sim::systems::{name}"}
    return ET.SubElement(parent, "plugin", attributes)


def _add(parent: ET.Element, path: str, text: str) -> None:
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = ET.SubElement(parent, tag) if child is None else child
    parent.text = text


def _words(values: ArrayLike) -> str:
    return " ".join(repr(float(value)) for value in np.ravel(values))
