"""Where an arm carries its payloads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.dynamics import physical, prior
from probdyn_ros.dynamics.capacity import check_load
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles

BODY = pin.FrameType.BODY
LOAD_RADIUS = 0.07  # m; the radius of gyration that a load of unknown shape may have


class Load(NamedTuple):
    """A belief about the ten parameters that are added to a tool's joint: (10,) and (10, 10)."""

    mean: Array
    covariance: Array


NO_LOAD = Load(np.zeros(10), np.zeros((10, 10)))


class Payload(NamedTuple):
    """What has been added to a tool since the arm was first learned, as a body that could exist.

    The mass is negative if such a body has gone. `center` (3,) in m and `inertia` (3, 3) about it are in
    the frame of `link`; both are zero while the mass cannot be told from zero. `parameters` (10,) is the
    same about the tool's joint.
    """

    link: str
    mass: float
    mass_std: float
    center: Array
    inertia: Array
    parameters: Array


class Tool:
    """The body at the end of an arm, in the frame of a `link` that is fixed to it.

    `columns` are its joint's in the rigid-body regressor. `unknown` (10, 10) is a root of the covariance of
    a load about which nothing is known, and a `usual_force` is about its weight. `tip` (3,) is where the tool
    is usually touched or loaded, in the link's frame: at its origin, or if that is the joint's, at the
    farthest link that is fixed to it.
    """

    def __init__(self, robot: Robot, link: str) -> None:
        bodies = {f.name: f for f in robot.model.frames if f.type == BODY and f.parentJoint > 0}
        self._robot, self.link = robot, link
        if self.link not in bodies:
            raise unknown_name("moving link for the setting 'tool_link'", self.link, bodies)
        self.joint: int = bodies[self.link].parentJoint - 1
        self.columns = slice(10 * self.joint, 10 * self.joint + 10)
        self.frame: int = robot.model.getFrameId(self.link, BODY)
        self.placement = pin.SE3(bodies[self.link].placement)
        fixed = [f.placement.translation for f in bodies.values() if f.parentJoint == self.joint + 1]
        origin = self.placement.translation
        end = origin if origin.any() else max(fixed, key=np.linalg.norm)
        self.tip: Array = self.placement.actInv(end)
        self._to_joint = _moved(self.placement)
        self.unknown = _moved(pin.SE3(self.placement.rotation, end)) * prior.payload_std(robot)
        self.usual_force = usual_force(robot)

    def payload(self, load: Load, in_doubt: bool = False, unchecked: float = 0.0) -> Payload:
        """Describe a belief about a load. It may have changed by `unchecked` kg, or by any if `in_doubt`."""
        mass, own = self.mass(load), math.sqrt(max(load.covariance[0, 0], 0))
        std = math.hypot(own, self.unknown[0, 0] if in_doubt else unchecked)
        if abs(mass) <= 2 * own:
            return Payload(self.link, mass, std, np.zeros(3), np.zeros((3, 3)), mass * self._to_joint[:, 0])
        sign = np.sign(mass)
        possible = physical.link_parameters(physical.repaired(physical.pseudo_inertia(sign * load.mean)))
        return Payload(self.link, mass, std, *self.body(sign * possible)[1:], sign * possible)

    def described(self, payload: Payload) -> Payload:
        """Return a payload, which is on this tool, in this link's frame."""
        if not payload.inertia.any():
            return payload._replace(link=self.link)
        center, inertia = self.body(payload.parameters)[1:]
        return payload._replace(link=self.link, center=center, inertia=inertia)

    def body(self, parameters: Array) -> tuple[float, Array, Array]:
        """Return a load's mass, centre (3,) and inertia (3, 3) about it, in the link's frame."""
        own = np.linalg.solve(self._to_joint, parameters)
        center = own[1:4] / own[0]
        return float(own[0]), center, own[physical.TENSOR] - _point_inertia(own[0], center)

    def parameters(self, mass: float, center: Array, inertia: Array) -> Array:
        """The reverse of `body`."""
        own = np.append([mass, *mass * center], np.zeros(6))
        own[physical.TENSOR] = inertia + _point_inertia(mass, center)
        return self._to_joint @ own

    def mass(self, load: Load) -> float:
        """Return a load's mass. It is negative only if that is clear."""
        mass = float(load.mean[0])
        return 0.0 if mass < 0 and mass**2 <= 4 * load.covariance[0, 0] else mass

    def declared(self, mass: float, center: ArrayLike, inertia: ArrayLike | None) -> Load:
        """Return the belief about a load given in the link's frame. Without an `inertia`, that is unsure.

        Raises unless it is a body that the arm could carry.
        """
        try:
            mass, point = float(mass), np.array(center, dtype=float).reshape(3)
            tensor = np.zeros((3, 3)) if inertia is None else np.array(inertia, dtype=float).reshape(3, 3)
        except (TypeError, ValueError, OverflowError) as error:
            raise ProbdynError(
                "the payload is malformed: give a mass, a centre of three values, and a 3 × 3 inertia or none"
            ) from error
        if not (mass >= 0 and np.isfinite([mass, *point, *tensor.ravel()]).all()):
            raise ProbdynError("the payload has a negative mass or a value that is not finite: check it")
        with np.errstate(all="ignore"):
            parameters = self.parameters(mass, point, (tensor + tensor.T) / 2)
        check_load(self._robot, self.joint, parameters, f"a payload of {mass:.4g} kg")
        moments, slack = np.linalg.eigvalsh(tensor), 1e-3 * np.abs(tensor).max()
        if np.abs(tensor - tensor.T).max() > slack or 2 * moments[-1] > moments.sum() + slack:
            raise ProbdynError(
                "no body has the payload's inertia: give it about the centre of mass, in kg·m²"
            )
        shape = self._to_joint[:, 4:] * (mass * LOAD_RADIUS**2 if inertia is None else 0.0)
        return Load(parameters, shape @ shape.T) if mass else Load(np.zeros(10), np.zeros((10, 10)))


def usual_force(robot: Robot) -> float:
    """Return about the weight, in N, of a load that is usual for this arm."""
    return 10 * float(prior.payload_std(robot)[0])


def find_tools(robot: Robot, link: str = "", roles: Roles | None = None) -> tuple[Tool, ...]:
    """Return a tool for each branch of the tree, where a hand ends it. The first is at `link`, if given."""
    chains, driven = [set(chain) for chain in robot.model.supports], set(robot.bodies + 1)
    ends = _ends(robot, (roles or Roles(robot.description)).fingers(robot.movers))
    tools = [Tool(robot, link or robot.links[ends[0] - 1])]
    for end in ends:
        own = chains[end].difference(*(chains[tool.joint + 1] for tool in tools))
        if own & driven and not any(tool.joint + 1 in chains[end] for tool in tools):
            tools.append(Tool(robot, robot.links[end - 1]))
    return tuple(tools)


def tool_at(robot: Robot, tools: Sequence[Tool], link: str) -> tuple[int, Tool]:
    """Return the index of the tool that a link is fixed to, and that tool in the link's frame."""
    if not link:
        return 0, tools[0]
    joints = [tool.joint for tool in tools]
    fixed = [f.name for f in robot.model.frames if f.type == BODY and f.parentJoint - 1 in joints]
    if link not in fixed:
        raise unknown_name("tool's link", link, fixed)
    tool = Tool(robot, link)
    return joints.index(tool.joint), tool


def _moved(placement: pin.SE3) -> Array:
    """Return the matrix (10, 10) that takes a body's parameters from a frame to that frame's parent."""
    move = placement.homogeneous
    return np.array(
        [physical.link_parameters(body) for body in move @ physical.pseudo_inertia(np.eye(10)) @ move.T]
    ).T


def _point_inertia(mass: float, center: Array) -> Array:
    return mass * (center @ center * np.eye(3) - np.outer(center, center))


def _ends(robot: Robot, fingers: set[str]) -> list[int]:
    """Pinocchio's indices of the joints that end an arm, those of the longest chains first.

    A parallel linkage has long chains of mimic joints, so the driven ones count first.
    """
    model, driven = robot.model, set(robot.bodies + 1)
    arms = [joint for joint in range(1, model.njoints) if model.names[joint] not in fingers]
    ends, chains = set(arms) - {model.parents[joint] for joint in arms}, model.supports
    return sorted(ends, key=lambda end: (-len(driven.intersection(chains[end])), -len(chains[end]), end))
