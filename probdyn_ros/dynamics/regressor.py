"""The full regressor: the links, a payload, and the drive terms."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array, changes, whole_turns
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.possible_set import PossibleSet
from probdyn_ros.dynamics.robot import LINK_PARAMETERS, Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.terms import (
    DRIVE_TERMS,
    PRESLIDING,
    STANDSTILL,
    Columns,
    DriveState,
    Term,
    dahl_states,
)
from probdyn_ros.dynamics.tool import Tool, find_tools, tool_at
from probdyn_ros.settings.estimator import Settings

Memory = dict[str, Any]
BREAKAWAY = 3 * STANDSTILL  # the speed whose friction a resting joint can hold


class Regressor:
    """Y(q, q̇, q̈), for a θ that is the groups in `slices`, one after another.

    "links" is as `Robot.parameters`, "payload" is added to the tool's link, and each term has a group of n.
    `tools` has one for each branch of a tree, or for each of the links given, and the first is `mount`.
    Their loads are added to θ at `load_columns`. Y is that of `mounted`, the robot under the learned
    `gravity`.
    """

    def __init__(
        self, robot: Robot, settings: Settings, terms: Sequence[Term] = DRIVE_TERMS, tools: Sequence[str] = ()
    ) -> None:
        count, rigid = len(robot.joints), len(robot.parameters) + 10
        self.robot, self.mounted, self.terms = robot, robot, tuple(terms)
        self.roles = Roles(robot.description, settings)
        self.roles.check(robot.joints)
        given = tuple(Tool(robot, link) for link in tools)
        self.tools = given or find_tools(robot, settings.tool_link, self.roles)
        self.mount = self.tools[0]
        self.transmission = settings.transmission_matrix(robot.joints)
        self._to_motors = np.linalg.inv(self.transmission)
        self._coupled = not np.array_equal(self.transmission, np.eye(count))
        self._wraps, self._bounded = robot.continuous.any(), 1.0 - robot.continuous
        self._columns = Columns([term.column for term in terms], count)

        groups = {
            "links": [f"{link}.{name}" for link in robot.links for name in LINK_PARAMETERS],
            "payload": [f"payload.{name}" for name in LINK_PARAMETERS],
            **{term.name: [f"{joint}.{term.name}" for joint in robot.joints] for term in terms},
        }
        if len(groups) != len(terms) + 2:
            raise ProbdynError("two regressor terms have the same name: rename one")
        self.names = tuple(name for names in groups.values() for name in names)
        ends = np.cumsum([len(names) for names in groups.values()]).tolist()
        self.slices = dict(zip(groups, map(slice, [0, *ends], ends), strict=False))
        self.load_columns = np.concatenate([np.arange(10) + self.place(tool).start for tool in self.tools])
        self.urdf_parameters = np.pad(robot.parameters, (0, len(self.names) - len(robot.parameters)))
        self.is_friction, self.is_passive = (
            np.pad(np.repeat(flags, count).astype(bool), (rigid, 0))
            for flags in ([term.friction for term in terms], [term.is_passive for term in terms])
        )
        self.possible_set = PossibleSet(robot.parameters)

        # Each entry of the drive terms' block is one term's column, times an entry of Tᵀ or of the identity.
        spread = np.array([self.transmission.T if t.at_motor else np.eye(count) for t in terms])
        term, joint, motor = np.nonzero(spread.reshape(-1, count, count))
        self._sources = term * count + motor
        self._targets = joint * len(self.names) + rigid + self._sources
        self._factors = spread[term, joint, motor] if len(terms) else np.zeros(0)
        self._to_joints = np.zeros((len(terms) * count, count))
        self._to_joints[self._sources, joint] = self._factors

    def copy(self) -> "Regressor":
        """Return the same regressor with scratch memory of its own, for another thread."""
        other = copy.copy(self)
        other.robot = self.robot.copy()
        other.gravity = self.gravity
        return other

    @property
    def gravity(self) -> Array:
        """Gravity (3,) in the root's axes. Set it only on a `copy` of your own."""
        return self.mounted.gravity

    @gravity.setter
    def gravity(self, gravity: Array) -> None:
        is_level = np.array_equal(gravity, self.robot.gravity)
        self.mounted = self.robot if is_level else self.robot.under(gravity)

    def under(self, gravity: Array) -> "Regressor":
        """Return the regressor for that gravity, which is this one if it has it already."""
        if np.array_equal(gravity, self.gravity):
            return self
        other = self.copy()
        other.gravity = gravity
        return other

    def rows(
        self,
        position: ArrayLike,
        velocity: ArrayLike,
        acceleration: ArrayLike,
        memory: Memory | None = None,
        time: Array | None = None,
    ) -> Array:
        """Return Y (N, n, p) for consecutive states (N, n).

        `memory` carries friction's history from one call to the next. With `time` (N,), Y describes the
        measured effort, including the sensor's delay; without it, the torque that the motion needs.
        """
        q, v, a = self.robot.states(position, velocity, acceleration)
        return self.assemble(*self.parts(q, v, a, memory, time))

    def parts(
        self, q: Array, v: Array, a: Array, memory: Memory | None = None, time: Array | None = None
    ) -> tuple[Array, DriveState]:
        """Return what `rows` is made of: the rigid-body regressor (N, n, 10 m), and the drives' state."""
        rigid = self.mounted.regressor_rows(q, v, a)
        torque, weight = rigid @ self.robot.parameters, self.mounted.gravity_torque(q)
        memory = {} if memory is None else memory
        motor_velocity = self.at_motors(v)
        dahl = self.follow(q, motor_velocity, memory)
        if time is None:
            rate = np.zeros(q.shape)
        else:
            steps = np.maximum(changes(time, memory.get("time")), 1e-6)
            rate, memory["time"] = changes(torque, memory.get("torque")) / steps[:, None], time[-1:]
        memory["torque"] = torque[-1:]
        motion = q, q * self._bounded, motor_velocity, self.at_motors(a)
        return rigid, DriveState(*motion, dahl, torque, weight, rate, self.load(torque))

    def follow(self, position: Array, motor_velocity: Array, memory: Memory) -> Array:
        """Move friction's `memory` along states (N, n), and return the Dahl states there."""
        if "dahl" not in memory:
            memory["dahl"] = np.tile(np.tanh(motor_velocity[0] / 0.1), (len(PRESLIDING), 1))
        travel = changes(position, memory.get("position"))
        if self._wraps:
            travel -= whole_turns(travel, self.robot.continuous)
        dahl = dahl_states(self.at_motors(travel), memory["dahl"])
        memory["position"], memory["dahl"] = position[-1:].copy(), dahl[:, -1]
        return dahl

    def at_motors(self, motion: Array) -> Array:
        """Return the joints' travel, velocity or acceleration (..., n) as the motors have it."""
        return motion @ self.transmission.T if self._coupled else motion

    def at_joints(self, size: Array) -> Array:
        """Return the most torque (..., n) that the joints get from torques of this `size` at the motors."""
        return size @ np.abs(self.transmission) if self._coupled else size

    def assemble(self, rigid: Array, state: DriveState) -> Array:
        """Return Y (N, n, p) from its `parts`."""
        rows = self._drive_rows(state)
        rows[..., self.slices["links"]] = rigid
        rows[..., self.slices["payload"]] = rigid[..., self.mount.columns]
        return rows

    def multiply(self, rigid: Array, state: DriveState, parameters: Array) -> tuple[Array, Array]:
        """Return Y θ (N, n) from the `parts` without building Y, and the friction in it."""
        payload = self.slices["payload"]
        torque = rigid @ parameters[: payload.start] + rigid[..., self.mount.columns] @ parameters[payload]
        drives = self._columns(state) * parameters[payload.stop :]
        friction = (drives * self.is_friction[payload.stop :]) @ self._to_joints
        return torque + drives @ self._to_joints, friction

    def times(self, rows: Array, matrix: Array) -> Array:
        """Return Y (N, n, p) times a matrix (p, k). Most drive terms are another joint's, and so are zero."""
        (length, joints, _), rigid = rows.shape, self.slices["payload"].stop
        shape = length, joints, matrix.shape[1]
        if self._coupled:
            return (rows.reshape(-1, len(matrix)) @ matrix).reshape(shape)
        bodies = rows[..., :rigid].reshape(-1, rigid) @ matrix[:rigid]
        own = rows[..., rigid:].reshape(length, joints, len(self.terms), joints).diagonal(0, 1, 3)
        blocks = matrix[rigid:].reshape(len(self.terms), joints, matrix.shape[1]).swapaxes(0, 1)
        drives = np.ascontiguousarray(own.transpose(2, 0, 1)) @ blocks
        return bodies.reshape(shape) + drives.swapaxes(0, 1)

    def place(self, tool: Tool) -> slice:
        """Return the part of θ that a load on this tool is added to."""
        return self.slices["payload"] if tool is self.mount else tool.columns

    def load_directions(self) -> Array:
        """Return the changes of θ (p, 10 tools) by which unknown loads join their tools' links."""
        return np.hstack([np.eye(len(self.names))[:, tool.columns] @ tool.unknown for tool in self.tools])

    def tool_at(self, link: str) -> tuple[int, Tool]:
        """Return the index of the tool that a link is fixed to, and that tool in the link's frame."""
        return tool_at(self.robot, self.tools, link)

    def load(self, urdf_torque: Array) -> Array:
        """Return the size of the torque at each motor, (..., n)."""
        return np.abs(urdf_torque @ self._to_motors if self._coupled else urdf_torque)

    def friction_rows(self, motor_velocity: Array, load: Array | float = 0.0) -> Array:
        """Return Y (N, n, p) of friction alone, in steady sliding at `motor_velocity` (N, n)."""
        zero = np.zeros_like(motor_velocity)
        dahl = np.broadcast_to(np.sign(motor_velocity), (len(PRESLIDING), *zero.shape))
        state = DriveState(zero, zero, motor_velocity, zero, dahl, zero, zero, zero, zero + load)
        return self._drive_rows(state) * self.is_friction

    @cached_property
    def breakaway_rows(self) -> Array:
        """Y (2, n, p) of each motor's own friction as it starts to slide: without load, and at unit load."""
        speed = np.full((1, len(self.robot.joints)), BREAKAWAY)
        return self._to_motors.T @ np.concatenate([self.friction_rows(speed, load) for load in (0, 1)])

    def support(self) -> Array:
        """Return, for each joint, the indices into [θ, τ] that it teaches, padded to one length."""
        reached = np.zeros((len(self.robot.joints), len(self.names)), bool)
        reached[:, self.slices["links"]] = True
        reached.flat[self._targets] = True
        columns = np.argsort(~reached, axis=1, kind="stable")[:, : reached.sum(axis=1).max()]
        return np.column_stack([columns, np.full(len(columns), len(self.names))])

    def _drive_rows(self, state: DriveState) -> Array:
        length, count = state.position.shape
        rows = np.zeros((length, count * len(self.names)))
        columns = self._columns(state)
        rows[:, self._targets] = columns[:, self._sources] * self._factors if self._coupled else columns
        return rows.reshape(length, count, -1)
