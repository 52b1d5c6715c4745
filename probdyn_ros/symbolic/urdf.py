"""A chain from a URDF, and a URDF from a chain."""

import contextlib
import logging
import math
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
import pinocchio as pin
import sympy as sp

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_URDF_BYTES
from probdyn_ros.dynamics.robot import GRAVITY, Robot
from probdyn_ros.dynamics.urdf import INERTIA, Description
from probdyn_ros.dynamics.urdf_file import check_extent, xml_text
from probdyn_ros.symbolic.chain import DRIVE, INERTIAL, LABELS, Body, Chain, Mimic, Property, checked
from probdyn_ros.symbolic.values import NEGLIGIBLE, TIME, Matrix, rounded

ROUNDING_NOTE = f"assumed: entries under {NEGLIGIBLE:g} of their vector's or matrix's largest are zero"
IDENTITY = Matrix(sp.eye(4))

log = logging.getLogger(__name__)


def load_robot(path: PathLike, joints: Sequence[str], xacro_arguments: Sequence[str] = ()) -> Robot:
    """Load a URDF. Macros are a program, so they are expanded only in a file that is named as xacro."""
    with contextlib.suppress(OSError, ExpatError, LookupError):  # loading reports these
        is_plain = Path(path).suffix != ".xacro" and Path(path).stat().st_size <= MAX_URDF_BYTES
        if is_plain and check_extent(Path(path).read_bytes()):
            raise ProbdynError(f"{path} holds xacro macros: to have them run, end its name in .xacro")
    return Robot.from_file(path, joints, xacro_arguments=xacro_arguments)


def urdf_chain(robot: Robot) -> Chain:
    """Return the robot's joints, each with its link and whatever is fixed to that."""
    description, root = Description(robot.urdf), ET.fromstring(xml_text(robot.urdf))
    axes = {joint.get("name"): joint.find("axis") for joint in ET.fromstring(robot.skeleton).iter("joint")}
    changes = []

    def matrix(entries: Any) -> Matrix:
        result, changed = rounded(np.asarray(entries, dtype=float).tolist())
        changes.append(changed)
        return result

    bodies = []
    for index, joint in enumerate(robot.movers):
        pose, inertia = robot.model.jointPlacements[index + 1], robot.model.inertias[index + 1]
        placement = matrix(pose.rotation).row_join(matrix(pose.translation)).col_join(IDENTITY[3, :])
        axis = matrix(axes[joint].get("xyz").split())  # type: ignore[union-attr]
        has_mass = inertia.mass or inertia.inertia.any()
        origin = "given" if has_mass else "assumed zero, as the URDF gives the link no inertia"
        found = {
            "mass": Property(sp.Float(inertia.mass) if inertia.mass else sp.S.Zero, origin),
            "center": Property(matrix(inertia.lever), origin),
            "inertia": Property(matrix(inertia.inertia), origin),
        }
        leader, follows = int(np.abs(robot.coupling[index]).argmax()), None
        if joint not in robot.joints:
            follows = Mimic(robot.joints[leader], sp.nsimplify(robot.coupling[index].sum(), rational=True))
        else:
            found |= _joint_properties(robot, leader)
        variable, parent = sp.Function(f"q{leader + 1}")(TIME), robot.model.parents[index + 1] - 1
        geometry = parent, bool(robot.slides[index]), variable, placement, axis, IDENTITY
        bodies.append(Body(joint, robot.links[index], *geometry, found, follows=follows))

    notes = ["given: a URDF, with each link on a fixed joint merged into the link that carries it"]
    for body in bodies:
        if mimic := body.follows:
            notes.append(f"given: {body.joint!r} moves {mimic.multiplier} times as far as {mimic.leader!r}")
    if held := [repr(name) for name in description.moving if name not in robot.movers]:
        notes.append(f"assumed: held at zero are {', '.join(held)}")
    if any(changes):
        notes.append(ROUNDING_NOTE)
    origin = "assumed, as a URDF holds none" if tuple(robot.gravity) == GRAVITY else "given"
    gravity = checked("gravity", robot.gravity, "the robot", origin)
    children = {joint.child for joint in description.joints.values()}
    base = next(link.attrib["name"] for link in root.findall("link") if link.get("name") not in children)
    return Chain(root.get("name") or "robot", tuple(bodies), gravity, tuple(notes), base)


def chain_urdf(chain: Chain) -> str:
    """Return a URDF without shapes. A link frame that is not at its joint becomes a fixed `<link>_frame`."""
    chain.require("a URDF", INERTIAL)
    root = ET.Element("robot", name=chain.name)
    advice = ""
    if chain.gravity.value is not None and not _is_usual(chain.gravity.value):
        shown = [float(entry) if entry.is_number else "?" for entry in chain.gravity.value]
        advice = f"a URDF holds no gravity: use this one with the setting `gravity: {shown}`"
        root.append(ET.Comment(f" {advice} "))
    taken = {chain.base, *(name for body in chain.bodies for name in (body.link, body.joint))}

    def unused(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    base = ET.SubElement(root, "link", name=chain.base)
    if "world" not in taken:  # Gazebo holds a base still only if it has a mass and is fixed to `world`
        _add_inertial(base, 1, [0, 0, 0], np.eye(3) / 100)
        ET.SubElement(root, "link", name="world")
        _joint(root, unused("world_joint"), "fixed", "world", chain.base, IDENTITY)
    for index, body in enumerate(chain.bodies):
        _check_numbers(chain, index)
        _add_joint(root, body, chain.base if body.parent < 0 else chain.bodies[body.parent].link)
        mass, center, tensor = body.in_joint_frame()
        link = ET.SubElement(root, "link", name=body.link)
        _add_inertial(link, mass, center, rounded(tensor.evalf(17)).matrix)
        if body.frame != IDENTITY:
            frame = unused(f"{body.link}_frame")
            _joint(root, unused(f"{frame}_joint"), "fixed", body.link, frame, body.frame)
            ET.SubElement(root, "link", name=frame)
    ET.indent(root)
    text = f'<?xml version="1.0"?>\n{ET.tostring(root, encoding="unicode")}\n'
    Robot(text)  # refuses or warns of impossible inertias, as any user of the file would
    if advice:
        log.warning("%s", advice)
    return text


def _joint_properties(robot: Robot, index: int) -> dict[str, Property]:
    """Return the limits and the drive's values that the URDF gives for one of the robot's `joints`."""
    joint, limits = robot.joints[index], (robot.lower[index], robot.upper[index])
    found = {"limits": checked("limits", limits, joint)} if np.isfinite(limits).all() else {}
    for kind in DRIVE:
        if 0 < (value := getattr(robot, kind)[index]) < math.inf:
            found[kind] = checked(kind, value, joint)
    return found


def _is_usual(gravity: Matrix) -> bool:
    x, y, z = gravity
    points_down = math.isclose(z, GRAVITY[2]) if z.is_number else z.could_extract_minus_sign()
    return x == 0 and y == 0 and points_down


def _check_numbers(chain: Chain, index: int) -> None:
    body = chain.bodies[index]
    needs_limits = body.prismatic and not body.follows
    chain.require("a URDF", (*INERTIAL, "limits") if needs_limits else INERTIAL, index)
    parts = [body.placement, body.frame, *(body[kind] for kind in (*LABELS, *DRIVE))]
    if any(part is not None and part.free_symbols for part in parts):
        names = ", ".join(symbol.name for symbol in chain.symbols((*LABELS, *DRIVE)))
        raise ProbdynError(
            f"a URDF holds only numbers, and this robot has the symbols {names}: give their values"
        )


def _text(numbers: Iterable[Any]) -> str:
    return " ".join(repr(float(number) + 0.0) for number in numbers)


def _joint(root: ET.Element, name: str, kind: str, parent: str, child: str, pose: Matrix) -> ET.Element:
    joint = ET.SubElement(root, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    angles = pin.rpy.matrixToRpy(np.array(pose[:3, :3].tolist(), dtype=float))
    ET.SubElement(joint, "origin", xyz=_text(pose[:3, 3]), rpy=_text(angles))
    return joint


def _add_joint(root: ET.Element, body: Body, parent: str) -> None:
    limited = body["limits"] is not None
    kind = "prismatic" if body.prismatic else "revolute" if limited else "continuous"
    joint = _joint(root, body.joint, kind, parent, body.link, body.placement)
    ET.SubElement(joint, "axis", xyz=_text(body.axis))
    if body.follows:
        ET.SubElement(joint, "mimic", joint=body.follows.leader, multiplier=_text([body.follows.multiplier]))
        if body.prismatic and not limited:
            ET.SubElement(joint, "limit", effort="0", velocity="0")
    effort, velocity, damping, friction = (_text([body[key] or 0]) for key in DRIVE)
    if limited or body["effort_limit"] or body["velocity_limit"]:
        ends = dict(zip(("lower", "upper"), _text(body["limits"]).split(), strict=True)) if limited else {}
        ET.SubElement(joint, "limit", ends, effort=effort, velocity=velocity)
        if not (body["effort_limit"] and body["velocity_limit"]):
            log.warning(
                "joint %r lacks an effort_limit or a velocity_limit, so the URDF says 0, which other tools "
                "may take for a joint that cannot move: give both",
                body.joint,
            )
    if body["damping"] or body["friction"]:
        ET.SubElement(joint, "dynamics", damping=damping, friction=friction)


def _add_inertial(link: ET.Element, mass: Any, center: Any, tensor: Any) -> None:
    entries = np.array(tensor.tolist(), dtype=float)[np.triu_indices(3)]
    inertial = ET.SubElement(link, "inertial")
    ET.SubElement(inertial, "origin", xyz=_text(center), rpy="0 0 0")
    ET.SubElement(inertial, "mass", value=_text([mass]))
    ET.SubElement(inertial, "inertia", dict(zip(INERTIA, _text(entries).split(), strict=True)))
