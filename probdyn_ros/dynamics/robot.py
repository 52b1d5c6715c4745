"""An arm's rigid-body dynamics, from its URDF through Pinocchio."""

import copy
import logging
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_BODIES, MAX_JOINTS
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.dynamics.urdf_file import XacroArguments, read_urdf

GRAVITY = (0.0, 0.0, -9.81)
LINK_PARAMETERS = ("m", "mx", "my", "mz", "Ixx", "Ixy", "Iyy", "Ixz", "Iyz", "Izz")
LARGEST = 1e9  # no arm has such a position, speed or torque
SLIDE = 0.25  # m; to a prismatic joint what a radian is to a revolute one

log = logging.getLogger(__name__)


class Robot:
    """The chosen joints of a fixed-base URDF. Mimic joints follow them, and all others are held at zero.

    `joints` is in the order of the tree, whatever order it was given in, and so is every array. A position
    has one value per joint, also for continuous ones. Limits that the URDF leaves out are infinite. `unit`
    (n,) is a comparable travel for each joint, in rad or m.

    Each joint and each mimic joint moves a body, which is one of `links` with all that is fixed to it.
    `movers` names those m joints, and their positions are `coupling` (m, n) times a position. `bodies` (n,)
    says which body is each joint's own. `parameters` (10 m,) holds `LINK_PARAMETERS` for each, about its
    joint's origin. Pinocchio's `model` has all m joints.

    A robot keeps scratch memory, so each thread needs its own `copy()`. `follows_mimics` is false only for
    models of format 1, which were learned with mimic joints held at zero.
    """

    def __init__(
        self,
        urdf: str,
        joints: Sequence[str] = (),
        gravity: ArrayLike = GRAVITY,
        *,
        follows_mimics: bool = True,
    ) -> None:
        self.description = description = Description(urdf)
        chosen = _checked_joints(description, joints)
        mimics = description.followers(chosen) if follows_mimics else {}
        movers = chosen | {name for name, mimic in mimics.items() if mimic.leader in chosen}
        if len(movers) > MAX_BODIES:
            raise ProbdynError(
                f"{len(movers)} joints and mimic joints are over the limit of {MAX_BODIES}: "
                "choose fewer with the setting 'joints'"
            )
        self.urdf, self.follows_mimics = urdf, follows_mimics
        self._offsets = {name: mimic.offset for name, mimic in mimics.items()}
        self.skeleton = description.skeleton(movers, self._offsets)
        self.model = pin.buildModelFromXML(self.skeleton)
        self.gravity: Array = np.asarray(gravity, dtype=float)
        self.model.gravity.linear = self.gravity
        self.data = self.model.createData()
        self.parameters: Array = _parameters(self.model)

        self.movers: tuple[str, ...] = tuple(self.model.names)[1:]
        self.joints = tuple(name for name in self.movers if name in chosen)
        self.bodies = np.array([self.movers.index(name) for name in self.joints])
        self.coupling = np.zeros((len(self.movers), len(self.joints)))
        for row, name in zip(self.coupling, self.movers, strict=True):
            leader, multiplier, _ = mimics.get(name, (name, 1.0, 0.0))
            row[self.joints.index(leader)] = multiplier
        self.has_mimics = len(self.movers) > len(self.joints)
        kinds = np.array([description.joints[name].kind for name in self.movers])
        self.links = tuple(description.joints[name].child for name in self.movers)
        self.slides, self._endless = kinds == "prismatic", kinds == "continuous"
        self._has_endless = bool(self._endless.any())

        found = [description.joints[name] for name in self.joints]
        self.continuous, self.prismatic = self._endless[self.bodies], self.slides[self.bodies]
        self.unit = np.where(self.prismatic, SLIDE, 1.0)
        self.lower = np.array([joint.lower for joint in found])
        self.upper = np.array([joint.upper for joint in found])
        self.velocity_limit = np.array([joint.velocity for joint in found])
        self.effort_limit = np.array([joint.effort for joint in found])
        self.damping = np.array([joint.damping for joint in found])
        self.friction = np.array([joint.friction for joint in found])
        self._slots = np.array(list(self.model.idx_qs)[1:])

    @classmethod
    def from_file(
        cls,
        path: PathLike,
        joints: Sequence[str] = (),
        gravity: ArrayLike = GRAVITY,
        xacro_arguments: XacroArguments = (),
    ) -> "Robot":
        """Load a URDF or xacro file."""
        return cls(read_urdf(path, xacro_arguments), joints, gravity)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name != "data"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy gets scratch memory of its own."""
        vars(self).update(state)
        self.data = self.model.createData()

    def like(self, urdf: str) -> "Robot":
        """Return the same joints of another URDF of this arm."""
        return Robot(urdf, self.joints, self.gravity, follows_mimics=self.follows_mimics)

    def parameters_of(self, links: Collection[str]) -> Array:
        """Return the part (10 m,) of the URDF's parameters that these links make up."""
        return _parameters(
            pin.buildModelFromXML(self.description.skeleton(self.movers, self._offsets, links))
        )

    def copy(self, parameters: ArrayLike | None = None) -> "Robot":
        """Return an independent robot, with other link `parameters` if given. Its `urdf` is unchanged."""
        other = copy.copy(self)
        other.model = pin.Model(self.model)
        if parameters is not None:
            other.parameters = np.array(parameters, dtype=float)
            for index, link in enumerate(other.parameters.reshape(-1, 10), start=1):
                empty = not link.any()
                other.model.inertias[index] = (
                    pin.Inertia.Zero() if empty else pin.Inertia.FromDynamicParameters(link)
                )
        return other

    def under(self, gravity: Array) -> "Robot":
        """Return an independent robot under another gravity (3,)."""
        other = self.copy()
        other.gravity = other.model.gravity.linear = gravity
        return other

    def spread(self, motion: Array) -> Array:
        """Return the joints' position, velocity or acceleration (..., n) as that of the movers (..., m)."""
        return motion @ self.coupling.T if self.has_mimics else motion

    def gathered(self, torque: Array) -> Array:
        """Return what the joints (..., n) bear of the torque at the movers (..., m)."""
        return torque @ self.coupling if self.has_mimics else torque

    def configuration(self, position: ArrayLike) -> Array:
        """Return Pinocchio's configuration (..., nq), where a continuous joint is a cosine and a sine."""
        angles = self.spread(np.asarray(position, dtype=float))
        if not self._has_endless:
            return angles
        configuration = np.empty((*angles.shape[:-1], self.model.nq))
        configuration[..., self._slots] = np.where(self._endless, np.cos(angles), angles)
        configuration[..., self._slots[self._endless] + 1] = np.sin(angles[..., self._endless])
        return configuration

    def regressor(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Array:
        """Return the rigid-body regressor (..., n, 10 m) for states of shape (..., n)."""
        rows = self.regressor_rows(*self.states(position, velocity, acceleration))
        return rows.reshape(*np.shape(position), len(self.parameters))

    def states(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> list[Array]:
        """Return states of shape (..., n) as arrays (N, n), or raise if they are not of that shape."""
        count = len(self.joints)
        states = [np.asarray(state, dtype=float) for state in (position, velocity, acceleration)]
        if states[0].shape[-1:] != (count,) or not states[0].shape == states[1].shape == states[2].shape:
            raise ProbdynError(
                f"position, velocity and acceleration have the shapes {[state.shape for state in states]}: "
                f"they must be alike, and end in {count} joints"
            )
        return [state.reshape(-1, count) for state in states]

    def checked(self, **states: ArrayLike) -> list[Array]:
        """Return a user's arguments as arrays (N, n), or raise unless they are finite and alike in shape."""
        found: list[Array] = []
        for name, given in states.items():
            try:
                state = np.asarray(given, dtype=float)
            except (TypeError, ValueError, OverflowError) as error:
                raise ProbdynError(f"{name} is no array of numbers: give one value for each joint") from error
            shape = found[0].shape if found else (*state.shape[:-1][:1], len(self.joints))
            if state.shape != shape or not state.size:
                raise ProbdynError(f"{name} has the shape {state.shape}: it must be {shape}, and not empty")
            if not (np.abs(state) < LARGEST).all():
                raise ProbdynError(f"{name} holds a value that is NaN or over {LARGEST:g}: give real ones")
            found.append(state)
        return [np.atleast_2d(state) for state in found]

    def regressor_rows(self, position: Array, velocity: Array, acceleration: Array) -> Array:
        """The same for arrays (N, n), without any check."""
        model, data = self.model, self.data
        states = self.configuration(position), self.spread(velocity), self.spread(acceleration)
        rows = np.empty((len(position), len(self.movers), len(self.parameters)))
        regressor = pin.computeJointTorqueRegressor
        q, v, a = map(np.ascontiguousarray, states)
        for row in range(len(rows)):
            rows[row] = regressor(model, data, q[row], v[row], a[row])
        return self.coupling.T @ rows if self.has_mimics else rows

    def torque(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Array:
        """Return the rigid-body torque (..., n), without friction."""
        q, v, a = self.states(position, velocity, acceleration)
        states = map(np.ascontiguousarray, (self.configuration(q), self.spread(v), self.spread(a)))
        torque = [pin.rnea(self.model, self.data, *state) for state in zip(*states, strict=True)]
        return self.gathered(np.reshape(torque, (len(q), self.model.nv))).reshape(np.shape(position))

    def inverse_dynamics(self, position: Array, velocity: Array, acceleration: Array) -> Array:
        """The same for one state (n,), without any check."""
        rates = self.spread(velocity), self.spread(acceleration)
        return self.gathered(pin.rnea(self.model, self.data, self.configuration(position), *rates))

    def mass_matrix(self, position: ArrayLike) -> Array:
        """Return M(q), shape (n, n)."""
        matrix = np.array(pin.crba(self.model, self.data, self.configuration(position)), ndmin=2)
        return self.gathered(self.gathered(matrix).T)

    def gravity_torque(self, position: ArrayLike) -> Array:
        """Return g(q), for one pose (n,) or many (N, n)."""
        model, data, poses = self.model, self.data, np.ascontiguousarray(self.configuration(position))
        if poses.ndim == 1:
            return self.gathered(np.array(pin.computeGeneralizedGravity(model, data, poses)))
        torque, gravity = np.empty((len(poses), len(self.movers))), pin.computeGeneralizedGravity
        for row in range(len(poses)):  # iterating over an array ends in an exception, which is slow
            torque[row] = gravity(model, data, poses[row])
        return self.gathered(torque)

    def frame_jacobian(self, position: ArrayLike, frame: int) -> Array:
        """Return the Jacobian (6, n) of one of the model's frames, at its origin and in the root's axes."""
        configuration, aligned = self.configuration(position), pin.LOCAL_WORLD_ALIGNED
        jacobian = pin.computeFrameJacobian(self.model, self.data, configuration, frame, aligned)
        return self.gathered(jacobian.reshape(6, -1))


def _parameters(model: pin.Model) -> Array:
    return np.concatenate([inertia.toDynamicParameters() for inertia in model.inertias][1:])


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
