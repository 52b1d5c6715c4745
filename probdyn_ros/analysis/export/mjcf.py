"""From a calibrated URDF to a MuJoCo model that needs no other file."""

import logging
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.analysis.shapes import mesh_corners
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, quoted, require
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import AS_TENSOR, INERTIA, Description
from probdyn_ros.estimator.projection import PhysicalModel

KINDS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide"}
RIGID: dict[str, Any] = {"solref": "0.005 1", "solimp": "0.999 0.9999 0.001"}  # the default linkage is soft
# MuJoCo's friction is soft too, and by default lets a joint creep under a torque that it should hold.
STICKING: dict[str, Any] = {"solreffriction": RIGID["solref"], "solimpfriction": "0.9999 0.9999 0.001"}
LEAST_BODY = {"boundmass": "1e-6", "boundinertia": "1e-12"}  # MuJoCo refuses a moving body without mass

# MuJoCo's `size`, as factors on the attributes of a URDF's shape.
SIZES = {
    "box": {"size": 0.5},
    "sphere": {"radius": 1.0},
    "cylinder": {"radius": 1.0, "length": 0.5},
    "capsule": {"radius": 1.0, "length": 0.5},
}

HullReader = Callable[[bytes], str]

log = logging.getLogger(__name__)


def hull_reader(mesh_path: Sequence[str] = ()) -> HullReader:
    """Return a function from a <collision> with a mesh to its hull's corners, which reads each mesh once."""

    @cache
    def hull(collision: bytes) -> str:
        require("coal", "reading meshes")
        return _text(mesh_corners(ET.fromstring(collision), mesh_path), 6)

    return hull


def mjcf_text(urdf: str, regressor: Regressor, physical: PhysicalModel, hull: HullReader) -> str:
    """Return the links and joints of `urdf`, with the drives of `physical` and a motor on each learned joint.

    The arm's shapes meet other bodies but not each other, since hulls overlap where real links do not.
    """
    source, description, robot = ET.fromstring(urdf), Description(urdf), regressor.robot
    root = ET.Element("mujoco", model=source.get("name", "arm"))
    ET.SubElement(root, "compiler", LEAST_BODY, angle="radian", inertiafromgeom="false")
    ET.SubElement(root, "option", gravity=_text(regressor.gravity), integrator="implicitfast")
    ET.SubElement(ET.SubElement(root, "default"), "joint", STICKING)
    if caution := inertia_caution(robot, physical):
        ET.SubElement(ET.SubElement(root, "custom"), "text", name="caution", data=caution)
    assets, world = ET.SubElement(root, "asset"), ET.SubElement(root, "worldbody")

    links = {link.get("name", ""): link for link in source.findall("link")}
    joints = {joint.get("name", ""): joint for joint in source.findall("joint")}
    children = defaultdict(list)
    for name, joint in description.joints.items():
        children[joint.parent].append(name)
    (base,) = links.keys() - {joint.child for joint in description.joints.values()}
    tips = {tool.link: tool.tip for tool in regressor.tools}
    left_out: dict[str, str] = {}
    waiting = [(world, "", base)]
    for parent, name, link in waiting:
        body = parent if link == "world" and not name else ET.SubElement(parent, "body", name=link)
        if name:
            body.attrib.update(_place(joints[name]))
            _add_joint(body, joints[name], description, robot, physical)
        if body is not world:
            _add_inertial(body, links[link])
        if link in tips:
            ET.SubElement(body, "site", name=link, pos=_text(tips[link]))
        for collision in links[link].findall("collision"):
            try:
                shape = _shape(collision, assets, hull) | _place(collision)
                ET.SubElement(body, "geom", shape, conaffinity="0")
            except (ProbdynError, ValueError) as error:
                left_out[link] = str(error)
        waiting += [(body, child, description.joints[child].child) for child in children[link]]
    if left_out:
        log.warning(
            "shapes of %d links are left out, which changes no torque: %s; --mesh-path says where meshes are",
            len(left_out),
            next(iter(left_out.values())),
        )

    equalities, motors = ET.SubElement(root, "equality"), ET.SubElement(root, "actuator")
    for name, (leader, multiplier, offset) in description.followers(robot.joints).items():
        law = _text([offset, multiplier, 0, 0, 0])
        ET.SubElement(equalities, "joint", joint1=name, joint2=leader, polycoef=law, **RIGID)
    for name, limit in zip(robot.joints, robot.effort_limit, strict=True):
        ET.SubElement(motors, "motor", _range("ctrlrange", -limit, limit), name=name, joint=name)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode") + "\n"


def inertia_caution(robot: Robot, physical: PhysicalModel) -> str:
    """Return a line about the joints whose inertia is too uncertain to simulate with, if there are any."""
    if not physical.is_uncertain.any():
        return ""
    return (
        f"the inertia of {quoted(robot.joints, physical.is_uncertain)} is too uncertain to simulate with, "
        "as its 95 % interval reaches zero: learn from brisker motion there, or compare several --draws"
    )


def _add_joint(
    body: ET.Element, joint: ET.Element, description: Description, robot: Robot, physical: PhysicalModel
) -> None:
    name = joint.get("name", "")
    known = description.joints[name]
    if known.kind not in KINDS:
        return
    values: dict[str, ArrayLike] = {"axis": _numbers(joint.find("axis"), "xyz", "1 0 0")}
    values |= {"damping": known.damping, "frictionloss": known.friction}
    if name in robot.joints:
        index = robot.joints.index(name)
        values["armature"] = physical.armature[index]
        if physical.stiffness[index]:
            values |= {"stiffness": physical.stiffness[index], "springref": physical.spring_rest[index]}
    limits = {} if name in description.followers(robot.joints) else _range("range", known.lower, known.upper)
    numbers = {key: _text(value) for key, value in values.items()}
    ET.SubElement(body, "joint", {"name": name, "type": KINDS[known.kind], **numbers, **limits})


def _add_inertial(body: ET.Element, link: ET.Element) -> None:
    inertial = link.find("inertial")
    if inertial is None:
        return
    entries = np.concatenate([_numbers(inertial.find("inertia"), key, "0") for key in INERTIA])
    turn = pin.rpy.rpyToMatrix(_numbers(inertial.find("origin"), "rpy", "0 0 0"))
    moments, axes = np.linalg.eigh(entries[AS_TENSOR])
    place = _place(inertial) | {"quat": _quaternion(turn @ axes * np.linalg.det(axes))}
    mass = _numbers(inertial.find("mass"), "value", "0")
    ET.SubElement(body, "inertial", place, mass=_text(mass), diaginertia=_text(moments))


def _shape(collision: ET.Element, assets: ET.Element, hull: HullReader) -> dict[str, str]:
    (shape,) = collision.findall("geometry/*")
    if shape.tag == "mesh":
        name = f"hull{len(assets)}"
        ET.SubElement(assets, "mesh", name=name, vertex=hull(ET.tostring(collision)))
        return {"type": "mesh", "mesh": name}
    factors = SIZES.get(shape.tag, {})
    size = [factor * value for key, factor in factors.items() for value in _numbers(shape, key, "0")]
    if not size or not all(value > 0 for value in size):
        raise ProbdynError(f"a <{shape.tag}> is unknown or has no size")
    return {"type": shape.tag, "size": _text(size)}


def _place(owner: ET.Element) -> dict[str, str]:
    xyz, rpy = (_numbers(owner.find("origin"), key, "0 0 0").reshape(3) for key in ("xyz", "rpy"))
    return {"pos": _text(xyz), "quat": _quaternion(pin.rpy.rpyToMatrix(rpy))}


def _quaternion(rotation: Array) -> str:
    return _text(np.roll(pin.Quaternion(rotation).coeffs(), 1))


def _range(key: str, low: float, high: float) -> dict[str, str]:
    return {key: _text([low, high])} if 0 < high - low < np.inf else {}


def _numbers(element: ET.Element | None, key: str, default: str) -> Array:
    words = "" if element is None else element.get(key, "")
    return np.array(words.split() or default.split(), dtype=float)


def _text(values: ArrayLike, digits: int = 12) -> str:
    return " ".join(f"{value + 0.0:.{digits}g}" for value in np.ravel(values).tolist())
