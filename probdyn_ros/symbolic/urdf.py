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
from probdyn_ros.dynamics.urdf_file import xml_text
from probdyn_ros.dynamics.urdf_file import check_extent
from probdyn_ros.symbolic.chain import DRIVE, INERTIAL, LABELS, Body, Chain, Property, checked
from probdyn_ros.symbolic.values import NEGLIGIBLE, TIME, Matrix, without_dust

ROUNDED = f"assumed: entries under {NEGLIGIBLE:g} of their vector's or matrix's largest are zero"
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
    rounded = []

    def matrix(entries: Any) -> Matrix:
        result, changed = without_dust(np.asarray(entries, dtype=float).tolist())
        rounded.append(changed)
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
            follows = robot.joints[leader], sp.nsimplify(robot.coupling[index].sum(), rational=True)
        elif np.isfinite([robot.lower[leader], robot.upper[leader]]).all():
            found["limits"] = checked("limits", (robot.lower[leader], robot.upper[leader]), joint)
        for kind in () if follows else DRIVE:
            if 0 < getattr(robot, kind)[leader] < math.inf:
                found[kind] = checked(kind, getattr(robot, kind)[leader], joint)
        variable, parent = sp.Function(f"q{leader + 1}")(TIME), robot.model.parents[index + 1] - 1
        geometry = parent, bool(robot.slides[index]), variable, placement, axis, IDENTITY
        bodies.append(Body(joint, robot.links[index], *geometry, found, follows=follows))

    held = [repr(name) for name in description.moving if name not in robot.movers]
    notes = ["given: a URDF, with each link on a fixed joint merged into the link that carries it"]
    notes += [
        f"given: {b.joint!r} moves {b.follows[1]} times as far as {b.follows[0]!r}"
        for b in bodies
        if b.follows
    ]
    notes += [f"assumed: held at zero are {', '.join(held)}"] * bool(held) + [ROUNDED] * any(rounded)
    usual = tuple(robot.gravity) == GRAVITY
    gravity = checked(
        "gravity", robot.gravity, "the robot", "assumed, as a URDF holds none" if usual else "given"
    )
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
        _add_inertial(link, mass, center, without_dust(tensor.evalf(17))[0])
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


def _is_usual(gravity: Matrix) -> bool:
    x, y, z = gravity
    return (
        x == 0 and y == 0 and (math.isclose(z, GRAVITY[2]) if z.is_number else z.could_extract_minus_sign())
    )


def _check_numbers(chain: Chain, index: int) -> None:
    body = chain.bodies[index]
    chain.require("a URDF", INERTIAL + ("limits",) * (body.prismatic and not body.follows), index)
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
        ET.SubElement(joint, "mimic", joint=body.follows[0], multiplier=_text(body.follows[1:]))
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
