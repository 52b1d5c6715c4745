"""Where an arm carries its payloads."""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.dynamics import physical, prior
from probdyn_ros.dynamics.capacity import check_load
from probdyn_ros.dynamics.robot import Robot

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
    """The named link, or else the end of the longest chain, leaving out a gripper's fingers.

    `columns` are its joint's in the rigid-body regressor. `unknown` (10, 10) is a root of the covariance of
    a load about which nothing is known, and a `usual_force` is about its weight. `tip` (3,) is where the tool
    is usually touched or loaded, in the link's frame: at its origin, or if that is the joint's, at the
    farthest link that is fixed to it.
    """

    def __init__(self, robot: Robot, link: str = "") -> None:
        bodies = {f.name: f for f in robot.model.frames if f.type == BODY and f.parentJoint > 0}
        self._robot = robot
        self.link = link or robot.links[_hand(robot, _leaves(robot)[0])]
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
        self.usual_force = 10 * float(self.unknown[0, 0])  # N

    def payload(self, load: Load, in_doubt: bool = False, unchecked: float = 0.0) -> Payload:
        """Describe a belief about a load. It may have changed by `unchecked` kg, or by any if `in_doubt`."""
        mass, own = self.mass(load), math.sqrt(max(load.covariance[0, 0], 0))
        std = math.hypot(own, self.unknown[0, 0] if in_doubt else unchecked)
        if abs(mass) <= 2 * own:
            return Payload(self.link, mass, std, np.zeros(3), np.zeros((3, 3)), mass * self._to_joint[:, 0])
        sign = np.sign(mass)
        possible = physical.link_parameters(physical.repaired(physical.pseudo_inertia(sign * load.mean)))
        return Payload(self.link, mass, std, *self.body(sign * possible)[1:], sign * possible)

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


def branch_tools(robot: Robot, first: Tool) -> tuple[Tool, ...]:
    """Return `first`, and then a tool for each other branch of the tree."""
    chains, tools = [set(chain) for chain in robot.model.supports], [first]
    driven = set(robot.bodies + 1)
    for joint in (_hand(robot, leaf) for leaf in _leaves(robot)):
        own = chains[joint + 1].difference(*(chains[tool.joint + 1] for tool in tools))
        if own & driven and not any(tool.joint + 1 in chains[joint + 1] for tool in tools):
            tools.append(Tool(robot, robot.links[joint]))
    return tuple(tools)


def arm_joints(robot: Robot) -> list[str]:
    """Return the joints that move a tool, which leaves out a gripper's fingers."""
    chains = [robot.model.supports[tool.joint + 1] for tool in branch_tools(robot, Tool(robot))]
    carriers = {robot.model.names[joint] for chain in chains for joint in chain}
    return [name for name in robot.joints if name in carriers]


def _moved(placement: pin.SE3) -> Array:
    """Return the matrix (10, 10) that takes a body's parameters from a frame to that frame's parent."""
    move = placement.homogeneous
    return np.array(
        [physical.link_parameters(body) for body in move @ physical.pseudo_inertia(np.eye(10)) @ move.T]
    ).T


def _point_inertia(mass: float, center: Array) -> Array:
    return mass * (center @ center * np.eye(3) - np.outer(center, center))


def _leaves(robot: Robot) -> list[int]:
    """Pinocchio's indices of the joints that end a branch, those of the longest chains first.

    A parallel linkage has long chains of mimic joints, so the driven ones count first.
    """
    ends, chains = set(range(1, robot.model.njoints)) - set(robot.model.parents), robot.model.supports
    driven = set(robot.bodies + 1)
    return sorted(ends, key=lambda end: (-len(driven.intersection(chains[end])), -len(chains[end]), end))


def _hand(robot: Robot, leaf: int) -> int:
    parents = list(robot.model.parents)
    hand = parents[leaf]
    is_finger = len(robot.model.supports[leaf]) > 7 and robot.slides[leaf - 1]
    siblings = parents.count(hand) > 1 and len(robot.model.supports[hand]) > 3
    return (hand if is_finger or siblings else leaf) - 1
