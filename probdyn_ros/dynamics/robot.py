"""An arm's rigid-body dynamics, from its URDF through Pinocchio."""

import copy
import logging
from collections.abc import Sequence

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_JOINTS
from probdyn_ros.dynamics.urdf import Description, read_urdf

GRAVITY = (0.0, 0.0, -9.81)
LINK_PARAMETERS = ("m", "mx", "my", "mz", "Ixx", "Ixy", "Iyy", "Ixz", "Iyz", "Izz")

log = logging.getLogger(__name__)


class Robot:
    """The chosen joints of a fixed-base URDF; every other joint is held at zero.

    `joints` is in the order of the tree, whatever order it was given in, and so is every array. A position
    has one value per joint, also for continuous ones. `parameters` (10 n,) holds `LINK_PARAMETERS` for each
    joint's body, about the joint's origin, with the links fixed to it merged in. Limits that the URDF leaves
    out are infinite. A robot keeps scratch memory, so each thread needs its own `copy()`.
    """

    def __init__(self, urdf: str, joints: Sequence[str] = (), gravity: ArrayLike = GRAVITY) -> None:
        description = Description(urdf)
        chosen = _checked_joints(description, joints)
        self.urdf = urdf
        self.skeleton = description.skeleton(chosen)
        self.model = pin.buildModelFromXML(self.skeleton)
        self.gravity: Array = np.asarray(gravity, dtype=float)
        self.model.gravity.linear = self.gravity
        self.data = self.model.createData()
        self.joints: tuple[str, ...] = tuple(self.model.names)[1:]
        self.parameters: Array = np.concatenate([i.toDynamicParameters() for i in self.model.inertias][1:])

        found = [description.joints[name] for name in self.joints]
        self.links = tuple(joint.child for joint in found)
        self.continuous = np.array([joint.kind == "continuous" for joint in found])
        self.prismatic = np.array([joint.kind == "prismatic" for joint in found])
        self.lower = np.array([joint.lower for joint in found])
        self.upper = np.array([joint.upper for joint in found])
        self.velocity_limit = np.array([joint.velocity for joint in found])
        self.effort_limit = np.array([joint.effort for joint in found])
        self.damping = np.array([joint.damping for joint in found])
        self.friction = np.array([joint.friction for joint in found])
        self._slots = np.array(list(self.model.idx_qs)[1:])

    @classmethod
    def from_file(cls, path: PathLike, joints: Sequence[str] = (), gravity: ArrayLike = GRAVITY) -> "Robot":
        """Load a URDF or xacro file."""
        return cls(read_urdf(path), joints, gravity)

    def copy(self, parameters: ArrayLike | None = None) -> "Robot":
        """Return an independent robot, with other link `parameters` if given. Its `urdf` is unchanged."""
        other = copy.copy(self)
        other.model = pin.Model(self.model)
        if parameters is not None:
            other.parameters = np.array(parameters, dtype=float)
            for index, link in enumerate(other.parameters.reshape(len(self.joints), 10), start=1):
                empty = not link.any()
                other.model.inertias[index] = (
                    pin.Inertia.Zero() if empty else pin.Inertia.FromDynamicParameters(link)
                )
        other.data = other.model.createData()
        return other

    def configuration(self, position: ArrayLike) -> Array:
        """Return Pinocchio's configuration (..., nq), where a continuous joint is a cosine and a sine."""
        angles = np.asarray(position, dtype=float)
        if self.model.nq == self.model.nv:
            return angles
        configuration = np.empty((*angles.shape[:-1], self.model.nq))
        configuration[..., self._slots] = np.where(self.continuous, np.cos(angles), angles)
        configuration[..., self._slots[self.continuous] + 1] = np.sin(angles[..., self.continuous])
        return configuration

    def regressor(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Array:
        """Return the rigid-body regressor (..., n, 10 n) for states of shape (..., n)."""
        count = len(self.joints)
        states = [np.asarray(state, dtype=float) for state in (position, velocity, acceleration)]
        shape = states[0].shape
        if shape[-1:] != (count,) or any(state.shape != shape for state in states):
            raise ProbdynError(
                f"position, velocity and acceleration have the shapes {[state.shape for state in states]}: "
                f"they must be alike, and end in {count} joints"
            )
        q, v, a = (np.ascontiguousarray(state.reshape(-1, count)) for state in states)
        rows = np.empty((len(q), count, 10 * count))
        for row, configuration in enumerate(self.configuration(q)):
            rows[row] = pin.computeJointTorqueRegressor(self.model, self.data, configuration, v[row], a[row])
        return rows.reshape(*shape, 10 * count)

    def torque(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Array:
        """Return the rigid-body torque (..., n), without friction."""
        return self.regressor(position, velocity, acceleration) @ self.parameters

    def mass_matrix(self, position: ArrayLike) -> Array:
        """Return M(q), shape (n, n)."""
        return np.array(pin.crba(self.model, self.data, self.configuration(position)), ndmin=2)

    def gravity_torque(self, position: ArrayLike) -> Array:
        """Return g(q), shape (n,)."""
        return np.array(pin.computeGeneralizedGravity(self.model, self.data, self.configuration(position)))


def _checked_joints(description: Description, joints: Sequence[str]) -> set[str]:
    for name in joints:
        if name not in description.moving:
            raise unknown_name("moving joint", name, description.moving)
    chosen = set(joints or description.independent)
    if len(chosen) < len(joints):
        raise ProbdynError(f"a joint is listed twice in {', '.join(joints)}: list each once")
    if not chosen:
        raise ProbdynError("the URDF has no revolute, continuous or prismatic joint: give the arm's URDF")
    if len(chosen) > MAX_JOINTS:
        raise ProbdynError(
            f"{len(chosen)} joints are over the limit of {MAX_JOINTS}: choose some with the setting 'joints'"
        )
    for name, joint in description.joints.items():
        if joint.kind in ("floating", "planar"):
            log.warning("joint %r is %s, and is taken as fixed: the base must not move", name, joint.kind)
    return chosen
