"""Reading a URDF or xacro, and checking the part of it that dynamics depends on."""

import logging
import math
import xml.etree.ElementTree as ET
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from xml.dom import minidom
from xml.parsers.expat import ExpatError

import numpy as np

from probdyn_ros.base.errors import ProbdynError, require
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_URDF_BYTES

MOVING = ("revolute", "continuous", "prismatic")
INERTIA = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
XACRO_TAG = "xacro}"

log = logging.getLogger(__name__)


def read_urdf(path: PathLike) -> str:
    """Return the XML of a URDF file, or of a xacro file once expanded. Comments are kept."""
    try:
        _check_size(Path(path).stat().st_size)
        document = minidom.parse(str(path))
    except OSError as error:
        raise ProbdynError(f"cannot read the URDF {path}: {error.strerror}; check the path") from error
    except (ExpatError, LookupError) as error:
        raise ProbdynError(f"the URDF {path} is not valid XML: {error}; repair the file there") from error
    has_macros = any(element.prefix == "xacro" for element in document.getElementsByTagName("*"))
    if has_macros or Path(path).suffix == ".xacro":
        xacro = require("xacro", "reading a xacro file")
        try:
            document = xacro.process_file(str(path))
        except Exception as error:  # xacro lets through whatever a file's expressions raise
            reason = " ".join(str(error).split())
            raise ProbdynError(f"cannot expand {path}: {reason}; run xacro on it to see more") from error
    return document.toxml()


def xml_text(urdf: str) -> str:
    """Return a URDF's text without the byte-order mark and blank lines that an XML parser would refuse."""
    return urdf.lstrip("\ufeff \t\r\n")


@dataclass(frozen=True)
class Joint:
    """A URDF joint. A limit that the URDF leaves out is infinite."""

    name: str
    kind: str
    parent: str
    child: str
    mimics: str | None
    lower: float
    upper: float
    velocity: float
    effort: float
    damping: float
    friction: float


class Description:
    """The checked links and joints of a URDF."""

    def __init__(self, urdf: str) -> None:
        _check_size(len(urdf))
        try:
            self._root = ET.fromstring(xml_text(urdf))
        except ET.ParseError as error:
            raise ProbdynError(f"the URDF is not valid XML: {error}; give the file's XML text") from error
        if self._root.tag != "robot":
            raise ProbdynError(f"the URDF starts with <{self._root.tag}>: a URDF starts with <robot>")
        if any(XACRO_TAG in element.tag for element in self._root.iter()):
            raise ProbdynError("the URDF still holds xacro macros: expand it, or give its path instead")
        self._links = _by_name(self._root, "link")
        self._elements = _by_name(self._root, "joint")
        self.joints = {name: _read_joint(name, element) for name, element in self._elements.items()}
        self._joint_above = {joint.child: joint for joint in self.joints.values()}
        self._check_tree()

    @property
    def moving(self) -> list[str]:
        """The joints that can be learned."""
        return [name for name, joint in self.joints.items() if joint.kind in MOVING]

    @property
    def independent(self) -> list[str]:
        """The moving joints that mimic no other."""
        return [name for name in self.moving if self.joints[name].mimics is None]

    def carrier(self, link: str, joints: Collection[str]) -> str | None:
        """Return the nearest of `joints` that moves the link, if any does."""
        while link in self._joint_above:
            joint = self._joint_above[link]
            if joint.name in joints:
                return joint.name
            link = joint.parent
        return None

    def skeleton(self, joints: Collection[str]) -> str:
        """Return a URDF of only geometry-free links and joints, in which all but `joints` are fixed."""
        robot = ET.Element("robot", name="robot")
        for name in sorted(self._links):
            link = ET.SubElement(robot, "link", name=name)
            inertial = self._links[name].find("inertial")
            if inertial is not None and self.carrier(name, joints):
                link.append(_checked_inertial(name, inertial))
        for name, joint in sorted(self.joints.items()):
            kind = joint.kind if name in joints else "fixed"
            element = ET.SubElement(robot, "joint", name=name, type=kind)
            ET.SubElement(element, "parent", link=joint.parent)
            ET.SubElement(element, "child", link=joint.child)
            element.append(_checked_origin(self._elements[name], f"joint {name!r}"))
            if name in joints:
                axis = _numbers(self._elements[name].find("axis"), "xyz", (1, 0, 0), f"joint {name!r}")
                if not any(axis):
                    raise ProbdynError(f"joint {name!r} has the axis 0 0 0: give it a direction")
                ET.SubElement(element, "axis", xyz=_text([item / math.hypot(*axis) for item in axis]))
                ET.SubElement(element, "limit", lower="0", upper="0", effort="1", velocity="1")
        return ET.tostring(robot, encoding="unicode")

    def _check_tree(self) -> None:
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
        for link in roots:
            roots += children.get(link, [])
        if len(roots) < len(self._links):
            raise ProbdynError("the URDF's joints form a loop: a URDF must be a tree")


def _check_size(size: int) -> None:
    if size > MAX_URDF_BYTES:
        raise ProbdynError(f"the URDF is over the limit of {MAX_URDF_BYTES / 1e6:g} MB: remove unused parts")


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
    def attribute(tag: str, key: str) -> str | None:
        child = element.find(tag)
        return None if child is None else child.get(key)

    def number(tag: str, key: str) -> float:
        return _numbers(element.find(tag), key, (0.0,), f"joint {name!r}", finite=tag != "limit")[0]

    kind, parent, child = element.get("type", ""), attribute("parent", "link"), attribute("child", "link")
    if kind not in (*MOVING, "fixed", "floating", "planar"):
        raise ProbdynError(f"joint {name!r} has the type {kind!r}: use {', '.join(MOVING)} or fixed")
    if not (parent and child):
        raise ProbdynError(f"joint {name!r} lacks a parent or a child link: name both")
    lower, upper = number("limit", "lower"), number("limit", "upper")
    if kind == "continuous" or lower >= upper:
        lower, upper = -math.inf, math.inf
    velocity, effort = (max(number("limit", key), 0.0) or math.inf for key in ("velocity", "effort"))
    drive = number("dynamics", "damping"), number("dynamics", "friction")
    return Joint(
        name, kind, parent, child, attribute("mimic", "joint"), lower, upper, velocity, effort, *drive
    )


def _checked_origin(element: ET.Element, owner: str) -> ET.Element:
    origin = element.find("origin")
    return ET.Element(
        "origin", {key: _text(_numbers(origin, key, (0, 0, 0), owner)) for key in ("xyz", "rpy")}
    )


def _checked_inertial(link: str, source: ET.Element) -> ET.Element:
    owner = f"link {link!r}"
    (mass,) = _numbers(source.find("mass"), "value", (0.0,), owner)
    values = [_numbers(source.find("inertia"), key, (0.0,), owner)[0] for key in INERTIA]
    tensor = np.array(values)[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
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
    ET.SubElement(inertial, "inertia", {key: _text([v]) for key, v in zip(INERTIA, values, strict=True)})
    return inertial
