"""The full regressor: the links, a payload, and the drive terms."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.robot import LINK_PARAMETERS, Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, PRESLIDING, STANDSTILL, DriveState, Term, dahl_states
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.inference.evidence import Structure
from probdyn_ros.settings.estimator import Settings

Memory = dict[str, Any]
BREAKAWAY = 3 * STANDSTILL  # the speed whose friction a resting joint can hold
NOISE_GUESS = 0.02  # of a joint's torque scale
TOOL_DOUBT = 3.0  # grippers and loads that the URDF omits make the last link this much less certain


class Regressor:
    """Y(q, q̇, q̈) and the prior on θ, where θ is the groups in `slices`, one after another.

    "links" is as `Robot.parameters`, "payload" is added to the tool's link, and each term has a group of n.
    """

    def __init__(self, robot: Robot, settings: Settings, terms: Sequence[Term] = DRIVE_TERMS) -> None:
        count = len(robot.joints)
        self.robot, self.terms = robot, tuple(terms)
        self.mount = Tool(robot, settings.tool_link)
        self.tool = self.mount.joint
        self.transmission = settings.transmission_matrix(robot.joints)
        self._to_motors = np.linalg.inv(self.transmission)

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
        self.urdf_parameters = np.pad(robot.parameters, (0, len(self.names) - 10 * count))
        self.is_friction = np.concatenate(
            [
                np.zeros(10 * count + 10, bool),
                np.repeat([term.friction for term in terms], count).astype(bool),
            ]
        )

        # Each entry of the drive terms' block is one term's column, times an entry of Tᵀ or of the identity.
        spread = np.array([self.transmission.T if t.at_motor else np.eye(count) for t in terms])
        term, joint, motor = np.nonzero(spread.reshape(-1, count, count))
        self._sources = term * count + motor
        self._targets = joint * len(self.names) + 10 * count + 10 + self._sources
        self._factors = spread[term, joint, motor] if len(terms) else np.zeros(0)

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
        q, v, a = (np.atleast_2d(np.asarray(x, dtype=float)) for x in (position, velocity, acceleration))
        rigid = self.robot.regressor(q, v, a)
        torque = rigid @ self.robot.parameters
        memory = {} if memory is None else memory
        motor_velocity = v @ self.transmission.T
        if "position" not in memory:
            moving = np.tanh(motor_velocity[0] / 0.1)
            memory.update(position=q[:1], dahl=np.tile(moving, (len(PRESLIDING), 1)), torque=torque[:1])
        travel = q - np.concatenate([memory["position"], q[:-1]])
        if self.robot.continuous.any():
            travel -= self.robot.continuous * 2 * np.pi * np.round(travel / (2 * np.pi))
        dahl = dahl_states(travel @ self.transmission.T, memory["dahl"])
        rate = np.zeros_like(q)
        if time is not None:
            steps = time - np.concatenate([memory.get("time", time[:1]), time[:-1]])
            rate = (torque - np.concatenate([memory["torque"], torque[:-1]])) / np.maximum(steps, 1e-6)[
                :, None
            ]
            memory["time"] = time[-1:]
        memory.update(position=q[-1:].copy(), dahl=dahl[:, -1], torque=torque[-1:])

        stretch, motor_acceleration = q * ~self.robot.continuous, a @ self.transmission.T
        state = DriveState(
            q, stretch, motor_velocity, motor_acceleration, dahl, torque, rate, self.load(torque)
        )
        rows = self._drive_rows(state)
        rows[..., self.slices["links"]] = rigid
        rows[..., self.slices["payload"]] = rigid[..., 10 * self.tool : 10 * self.tool + 10]
        return rows

    def load(self, urdf_torque: Array) -> Array:
        """Return the size of the torque at each motor, (..., n)."""
        return np.abs(urdf_torque @ self._to_motors)

    def friction_rows(self, motor_velocity: Array, load: float = 0.0) -> Array:
        """Return Y (N, n, p) of friction alone, in steady sliding at `motor_velocity` (N, n)."""
        zero = np.zeros_like(motor_velocity)
        dahl = np.broadcast_to(np.sign(motor_velocity), (len(PRESLIDING), *zero.shape))
        state = DriveState(zero, zero, motor_velocity, zero, dahl, zero, zero, zero + load)
        return self._drive_rows(state) * self.is_friction

    @cached_property
    def breakaway_rows(self) -> Array:
        """Y (2, n, p) of each motor's own friction as it starts to slide: without load, and at unit load."""
        speed = np.full((1, len(self.robot.joints)), BREAKAWAY)
        return self._to_motors.T @ np.concatenate([self.friction_rows(speed, load) for load in (0, 1)])

    def structure(self) -> Structure:
        """Return the prior centred on the URDF, its families, and each joint's parameters."""
        robot, count = self.robot, len(self.robot.joints)
        scale, links = prior.torque_scale(robot), prior.link_std(robot)
        links[self.tool] *= TOOL_DOUBT
        drives = [term.spread * (np.ones(count) if term.dimensionless else scale) for term in self.terms]
        std = np.concatenate([links.ravel(), prior.payload_std(robot), *drives])

        mean = np.zeros(len(self.names))
        for group, values in (
            ("links", robot.parameters),
            ("viscous", robot.damping),
            ("coulomb", robot.friction),
        ):
            if group in self.slices:
                mean[self.slices[group]] = values

        kinds = np.where(prior.lacks_inertia(robot), "unknown link", "link").tolist()
        kinds[self.tool] = "tool link"
        families = [f"{kind} {power}" for kind in kinds for power in prior.POWERS] + ["payload"] * 10
        families += [term.family or term.name for term in self.terms for _ in robot.joints]
        return Structure(
            mean, std, np.unique(families, return_inverse=True)[1], self.support(), NOISE_GUESS * scale
        )

    def support(self) -> Array:
        """Return, for each joint, the indices into [θ, τ] that can be non-zero, padded to one length."""
        reached = np.zeros((len(self.robot.joints), len(self.names)), bool)
        reached[:, : self.slices["payload"].stop] = True
        reached.flat[self._targets] = True
        columns = np.argsort(~reached, axis=1, kind="stable")[:, : reached.sum(axis=1).max()]
        return np.column_stack([columns, np.full(len(columns), len(self.names))])

    def _drive_rows(self, state: DriveState) -> Array:
        length, count = state.position.shape
        rows = np.zeros((length, count * len(self.names)))
        if self.terms:
            columns = np.concatenate([term.column(state) for term in self.terms], axis=1)
            rows[:, self._targets] = columns[:, self._sources] * self._factors
        return rows.reshape(length, count, -1)
