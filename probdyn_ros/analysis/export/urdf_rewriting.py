"""Writing inertias and joint dynamics into a URDF, leaving the rest of it as it is."""

from itertools import compress
from xml.dom import minidom

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import physical
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import AS_TENSOR, INERTIA
from probdyn_ros.dynamics.urdf_file import xml_text

OWN_SHARE = 0.05  # of a body's mass; a joint's own link is left no lighter than this by those fixed to it


def rewrite_urdf(robot: Robot, parameters: Array, damping: Array, friction: Array) -> str:
    """Return the robot's URDF with possible bodies `parameters` (10 n,), `damping` and `friction` (n,).

    A body is a joint's link and all that is fixed to it. Impossible inertias elsewhere are repaired, since
    simulators refuse a file for any one of them.
    """
    document = minidom.parseString(xml_text(robot.urdf))
    root = _children(document, "robot")[0]
    links = {link.getAttribute("name"): link for link in _children(root, "link")}
    frames = {f.name: f for f in robot.model.frames if f.type == pin.FrameType.BODY}
    description, moving = robot.description, set(robot.description.moving)
    bodies = {name: _repair(link) for name, link in links.items()}
    for index, body in enumerate(physical.pseudo_inertia(parameters.reshape(-1, 10))):
        places = {name: f.placement.homogeneous for name, f in frames.items() if f.parentJoint == index + 1}
        parts = {name: place @ bodies[name] @ place.T for name, place in places.items() if bodies[name].any()}
        # Fingers and other held joints were never seen to move, so their links stay if the others can do.
        held = {name for name in parts if description.carrier(name, moving) != robot.movers[index]}
        rest = body - sum(parts[name] for name in held)
        if rest[3, 3] > OWN_SHARE * body[3, 3] and _is_solid(rest):
            body, parts = rest, {name: part for name, part in parts.items() if name not in held}
        for name, part in _share_out(body, parts, robot.links[index]).items():
            to_link = np.linalg.inv(places[name])
            _write_inertial(links[name], to_link @ part @ to_link.T)
    _write_dynamics(root, robot, damping, friction)
    return '<?xml version="1.0"?>\n' + "".join(f"{node.toxml()}\n" for node in document.childNodes)


def _write_dynamics(root: minidom.Element, robot: Robot, damping: Array, friction: Array) -> None:
    joints = {joint.getAttribute("name"): joint for joint in _children(root, "joint")}
    for index, name in enumerate(robot.joints):
        _set(joints[name], "dynamics", damping=[damping[index]], friction=[friction[index]])
    is_learned = robot.spread((damping != robot.damping) | (friction != robot.friction)) != 0
    for name in set(compress(robot.movers, is_learned)) - set(robot.joints):
        if _children(joints[name], "dynamics"):  # a leader's friction is that of its whole linkage
            _set(joints[name], "dynamics", damping=[0], friction=[0])


def _share_out(body: Array, parts: dict[str, Array], own: str) -> dict[str, Array]:
    """Return new pseudo-inertias for the links that must change for the parts to add up to `body`.

    The joint's `own` link takes the whole change if it can. If not, all are stretched and weighted alike,
    which keeps each one possible.
    """
    rest = body - sum(part for name, part in parts.items() if name != own)
    least = min(OWN_SHARE * body[3, 3], 0.5 * parts.get(own, body)[3, 3])
    if not parts.keys() - {own} or (rest[3, 3] > least and _is_solid(rest)):
        return {own: rest}
    parts = {own: OWN_SHARE * body, **parts}
    old_mass, old_center, old_spread = physical.moments(np.sum(list(parts.values()), axis=0))
    mass, center, spread = physical.moments(body)
    stretch = np.eye(4)
    stretch[:3, :3] = _power(spread, 0.5) @ _power(old_spread, -0.5)
    stretch[:3, 3] = center - stretch[:3, :3] @ old_center
    # Thickening a part that has come out nearly flat would change the sum, so blend in some of the whole.
    return {
        name: (1 - OWN_SHARE) * mass / old_mass * stretch @ part @ stretch.T
        + OWN_SHARE * part[3, 3] / old_mass * body
        for name, part in parts.items()
    }


def _power(matrix: Array, exponent: float) -> Array:
    values, axes = np.linalg.eigh(matrix)
    return axes * values**exponent @ axes.T


def _is_solid(pseudo: Array) -> bool:
    """Whether a pseudo-inertia is possible, and not so flat that rounding could make it impossible."""
    values = np.linalg.eigvalsh(physical.moments(pseudo)[2])
    return bool(values[0] > max(0.1 * physical.FLATNESS * values[-1], 1e-14))


def _repair(link: minidom.Element) -> Array:
    """Make a link's inertia possible, and return its pseudo-inertia; zero for a link that is only a frame."""
    inertials = _children(link, "inertial")
    if not inertials:
        return np.zeros((4, 4))
    try:
        pseudo = _read_inertial(inertials[0])
    except ValueError:  # only on links that no joint moves; the others were checked on loading
        pseudo = np.zeros((4, 4))
    if not (np.isfinite(pseudo).all() and pseudo[3, 3] > 0):
        link.removeChild(inertials[0])
        return np.zeros((4, 4))
    if not _is_solid(pseudo):
        pseudo = physical.repaired(pseudo)
        _write_inertial(link, pseudo)
    return pseudo


def _read_inertial(inertial: minidom.Element) -> Array:
    def numbers(tag: str, key: str, size: int = 1) -> Array:
        words = [element.getAttribute(key).split() for element in _children(inertial, tag)[:1]]
        return np.array(words[0] if any(words) else [0] * size, dtype=float).reshape(size)

    entries = np.concatenate([numbers("inertia", key) for key in INERTIA])
    turn = pin.rpy.rpyToMatrix(numbers("origin", "rpy", 3))
    tensor = turn @ entries[AS_TENSOR] @ turn.T
    point = physical.from_moments(numbers("mass", "value")[0], numbers("origin", "xyz", 3), np.zeros((3, 3)))
    return point + np.pad(np.trace(tensor) / 2 * np.eye(3) - tensor, (0, 1))


def _write_inertial(link: minidom.Element, pseudo: Array) -> None:
    mass, center, spread = physical.moments(pseudo)
    tensor = mass * (np.trace(spread) * np.eye(3) - spread)
    inertial = _set(link, "inertial")
    _set(inertial, "origin", xyz=list(center), rpy=[0, 0, 0])
    _set(inertial, "mass", value=[mass])
    _set(inertial, "inertia", **{k: [v] for k, v in zip(INERTIA, tensor[np.triu_indices(3)], strict=True)})


def _children(parent: minidom.Element | minidom.Document, tag: str) -> list[minidom.Element]:
    return [node for node in parent.childNodes if isinstance(node, minidom.Element) and node.tagName == tag]


def _set(parent: minidom.Element, tag: str, **numbers: list[float]) -> minidom.Element:
    """Set attributes of a child, which is added at its siblings' indentation if it is missing."""
    if not _children(parent, tag):
        document = parent.ownerDocument
        assert document is not None
        before = parent.previousSibling
        indent = "\n" + (before.data.rpartition("\n")[2] if isinstance(before, minidom.Text) else "")
        if not isinstance(parent.lastChild, minidom.Text):
            parent.appendChild(document.createTextNode(indent))
        end = parent.lastChild
        parent.insertBefore(document.createTextNode(indent + "  "), end)
        parent.insertBefore(document.createElement(tag), end)
    child = _children(parent, tag)[0]
    for key, values in numbers.items():
        child.setAttribute(key, " ".join(f"{value + 0.0:.12g}" for value in values))
    return child
