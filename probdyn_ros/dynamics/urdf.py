"""The links, joints and inertias of a URDF's text, parsed and checked."""

import logging
import math
import xml.etree.ElementTree as ET
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from xml.parsers.expat import ExpatError

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.limits import MAX_LINKS
from probdyn_ros.dynamics.urdf_file import check_extent, xml_text

MOVING = ("revolute", "continuous", "prismatic")
INERTIA = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
AS_TENSOR = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])  # indexes those six entries as a matrix
ROUND_OFF = 1e-9  # kg or kg·m²; CAD programs write a zero with either sign
XACRO_TAG = "xacro}"

log = logging.getLogger(__name__)


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of `leader`, plus `offset`."""

    leader: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """A URDF joint, `offset` m from its parent's origin. A limit that the URDF leaves out is infinite."""

    name: str
    kind: str
    parent: str
    child: str
    mimic: Mimic | None
    offset: float
    lower: float
    upper: float
    velocity: float
    effort: float
    damping: float
    friction: float


class Description:
    """The checked links and joints of a URDF, which start from the link `root`."""

    def __init__(self, urdf: str) -> None:
        try:
            check_extent(xml_text(urdf))
            self._root = ET.fromstring(xml_text(urdf))
        except (ET.ParseError, ExpatError) as error:
            raise ProbdynError(f"the URDF is not valid XML: {error}; give the file's XML text") from error
        if self._root.tag != "robot":
            raise ProbdynError(f"the URDF starts with <{self._root.tag}>: a URDF starts with <robot>")
        if any(XACRO_TAG in element.tag for element in self._root.iter()):
            raise ProbdynError("the URDF still holds xacro macros: expand it, or give its path instead")
        self._links = _by_name(self._root, "link")
        if len(self._links) > MAX_LINKS:
            raise ProbdynError(f"the URDF is over the limit of {MAX_LINKS:,} links: remove unused parts")
        self._elements = _by_name(self._root, "joint")
        self.joints = {name: _read_joint(name, element) for name, element in self._elements.items()}
        self._joint_above = {joint.child: joint for joint in self.joints.values()}
        self.root = self._checked_root()

    @property
    def moving(self) -> list[str]:
        """The joints that can be learned."""
        return [name for name, joint in self.joints.items() if joint.kind in MOVING]

    @property
    def independent(self) -> list[str]:
        """The moving joints that mimic no other."""
        return [name for name in self.moving if self.joints[name].mimic is None]

    def mass(self, link: str) -> float:
        """Return a link's mass. One that cannot be read is zero here, and is refused where it is used."""
        with suppress(ProbdynError):
            return max(_numbers(self._links[link].find("inertial/mass"), "value", (0.0,), link)[0], 0.0)
        return 0.0

    def followers(self, joints: Collection[str]) -> dict[str, Mimic]:
        """Return the mimic joints outside `joints`. A chain of them is traced to `joints`, or to its end."""
        found = {}
        for name in self.moving:
            whole, passed = Mimic(name, 1.0, 0.0), set()
            while whole.leader not in joints and (step := self.joints[whole.leader].mimic):
                passed.add(whole.leader)
                if step.leader in passed or step.leader not in self.joints:
                    raise ProbdynError(
                        f"joint {whole.leader!r} mimics {step.leader!r}, which is missing or follows it in "
                        "turn: name a joint that moves by itself"
                    )
                offset = whole.offset + whole.multiplier * step.offset
                whole = Mimic(step.leader, whole.multiplier * step.multiplier, offset)
            if passed:
                found[name] = whole
        return found

    def carrier(self, link: str, joints: Collection[str]) -> str | None:
        """Return the nearest of `joints` that moves the link, if any does."""
        while link in self._joint_above:
            joint = self._joint_above[link]
            if joint.name in joints:
                return joint.name
            link = joint.parent
        return None

    def skeleton(
        self, joints: Collection[str], offsets: dict[str, float], only: Collection[str] | None = None
    ) -> str:
        """Return a URDF of only geometry-free links and joints, in which all but `joints` are fixed.

        The zero of a joint in `offsets` is moved to that position. If given, `only` these links have mass.
        """
        robot = ET.Element("robot", name="robot")
        for name in sorted(self._links):
            link = ET.SubElement(robot, "link", name=name)
            inertial = self._links[name].find("inertial")
            if inertial is not None and (only is None or name in only) and self.carrier(name, joints):
                link.append(_checked_inertial(name, inertial))
        for name, joint in sorted(self.joints.items()):
            kind = joint.kind if name in joints else "fixed"
            element = ET.SubElement(robot, "joint", name=name, type=kind)
            ET.SubElement(element, "parent", link=joint.parent)
            ET.SubElement(element, "child", link=joint.child)
            element.append(origin := _checked_origin(self._elements[name], f"joint {name!r}"))
            if name in joints or offsets.get(name):
                axis = _numbers(self._elements[name].find("axis"), "xyz", (1, 0, 0), f"joint {name!r}")
                if not any(axis):
                    raise ProbdynError(f"joint {name!r} has the axis 0 0 0: give it a direction")
                direction = np.array(axis) / math.hypot(*axis)
                ET.SubElement(element, "axis", xyz=_text(direction))
                ET.SubElement(element, "limit", lower="0", upper="0", effort="1", velocity="1")
                if offsets.get(name):
                    move_zero(origin, offsets[name] * direction, joint.kind == "prismatic")
        return ET.tostring(robot, encoding="unicode")

    def _checked_root(self) -> str:
        for joint in self.joints.values():
            for link in (joint.parent, joint.child):
                if link not in self._links:
                    raise ProbdynError(f"joint {joint.name!r} names the link {link!r}: add it to the URDF")
            if self._joint_above[joint.child] is not joint:
                raise ProbdynError(f"link {joint.child!r} has two parent joints: a URDF must be a tree")
        roots = [link for link in self._links if link not in self._joint_above]
        if len(roots) != 1:
            raise ProbdynError(f"the URDF has {len(roots)} root links {roots}: join its links into one tree")
        children: dict[str, list[str]] = {}
        for joint in self.joints.values():
            children.setdefault(joint.parent, []).append(joint.child)
        reached = list(roots)
        for link in reached:
            reached += children.get(link, [])
        if len(reached) < len(self._links):
            raise ProbdynError("the URDF's joints form a loop: a URDF must be a tree")
        return roots[0]


def move_zero(origin: ET.Element, travel: Array, slides: bool) -> None:
    """Change a joint's whole `origin`, so that its zero is where a `travel` (3,) along its axis led."""
    place, angles = (np.array(origin.attrib[key].split(), dtype=float) for key in ("xyz", "rpy"))
    rotation = pin.rpy.rpyToMatrix(angles)
    if slides:
        origin.set("xyz", _text(place + rotation @ travel))
    else:
        origin.set("rpy", _text(pin.rpy.matrixToRpy(rotation @ pin.exp3(travel))))


def _by_name(root: ET.Element, tag: str) -> dict[str, ET.Element]:
    found: dict[str, ET.Element] = {}
    for element in root.findall(tag):
        name = element.get("name", "")
        if not name or name in found:
            raise ProbdynError(f"the URDF has a {tag} with the empty or repeated name {name!r}: rename it")
        found[name] = element
    return found


def _numbers(
    element: ET.Element | None, key: str, default: tuple[float, ...], owner: str, finite: bool = True
) -> tuple[float, ...]:
    if element is None or key not in element.attrib:
        return default
    try:
        values = tuple(float(word) for word in element.attrib[key].split())
    except ValueError:
        values = ()
    if len(values) != len(default) or any(math.isnan(v) or (finite and math.isinf(v)) for v in values):
        raise ProbdynError(
            f"{owner} has <{element.tag} {key}={element.attrib[key]!r}>: "
            f"write {len(default)} finite number(s) there, with a decimal point"
        )
    return values


def _text(values: Collection[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _read_joint(name: str, element: ET.Element) -> Joint:
    owner = f"joint {name!r}"

    def attribute(tag: str, key: str) -> str | None:
        child = element.find(tag)
        return None if child is None else child.get(key)

    def number(tag: str, key: str) -> float:
        return _numbers(element.find(tag), key, (0.0,), owner, finite=tag != "limit")[0]

    kind, parent, child = element.get("type", ""), attribute("parent", "link"), attribute("child", "link")
    if kind not in (*MOVING, "fixed", "floating", "planar"):
        raise ProbdynError(f"{owner} has the type {kind!r}: use {', '.join(MOVING)} or fixed")
    if not (parent and child):
        raise ProbdynError(f"{owner} lacks a parent or a child link: name both")
    lower, upper = number("limit", "lower"), number("limit", "upper")
    if kind == "continuous" or lower >= upper:
        lower, upper = -math.inf, math.inf
    velocity, effort = (max(number("limit", key), 0.0) or math.inf for key in ("velocity", "effort"))
    damping, friction = number("dynamics", "damping"), number("dynamics", "friction")
    mimic = None
    if (leader := attribute("mimic", "joint")) is not None:
        (multiplier,) = _numbers(element.find("mimic"), "multiplier", (1.0,), owner)
        mimic = Mimic(leader, multiplier, number("mimic", "offset"))
    offset = math.hypot(*_numbers(element.find("origin"), "xyz", (0, 0, 0), owner))
    return Joint(name, kind, parent, child, mimic, offset, lower, upper, velocity, effort, damping, friction)


def _checked_origin(element: ET.Element, owner: str) -> ET.Element:
    pose = {key: _text(_numbers(element.find("origin"), key, (0, 0, 0), owner)) for key in ("xyz", "rpy")}
    return ET.Element("origin", pose)


def _checked_inertial(link: str, source: ET.Element) -> ET.Element:
    owner = f"link {link!r}"
    (mass,) = _numbers(source.find("mass"), "value", (0.0,), owner)
    inertia = {key: _numbers(source.find("inertia"), key, (0.0,), owner)[0] for key in INERTIA}
    mass = _without_round_off(mass)
    inertia |= {key: _without_round_off(inertia[key]) for key in ("ixx", "iyy", "izz")}
    tensor = np.array(list(inertia.values()))[AS_TENSOR]
    if mass < 0 or np.diagonal(tensor).min() < 0:
        what = "mass" if mass < 0 else "moment of inertia"
        raise ProbdynError(f"{owner} has a negative {what}, which is impossible: correct its <inertial>")
    small, middle, large = np.linalg.eigvalsh(tensor)
    if large > 1.001 * (small + middle) + 1e-9:
        # Common in vendors' files, and harmless in a prior, so not an error.
        log.warning(
            "%s has an impossible inertia, one principal moment above the sum of the others: "
            "correct its <inertial>; it serves only as a first guess",
            owner,
        )
    inertial = ET.Element("inertial")
    inertial.append(_checked_origin(source, owner))
    ET.SubElement(inertial, "mass", value=_text([mass]))
    ET.SubElement(inertial, "inertia", {key: _text([value]) for key, value in inertia.items()})
    return inertial


def _without_round_off(value: float) -> float:
    return 0.0 if -ROUND_OFF < value < 0 else value
