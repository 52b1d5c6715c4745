"""The learned model run forwards: from torque to motion, with all its drive terms."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros.analysis.propagation.drive import Drive
from probdyn_ros.analysis.propagation.sensitivity import NUDGE, differences, nudged
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import body_matrix
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import PRESLIDING, DriveState


class Parts(NamedTuple):
    """The states of D runs, taken apart. Each is (D, n), but friction's `memory` (len(PRESLIDING), D, n)."""

    position: Array
    velocity: Array
    acceleration: Array
    memory: Array


class Stepped(NamedTuple):
    """The next `states` (D, s), the step's `inertia` (D, n, n), and its drive `columns` (D, terms, n)."""

    states: Array
    inertia: Array
    columns: Array


class Rigid(NamedTuple):
    """M (D, n, n), and the torque (D, n) at the state's own acceleration."""

    inertia: Array
    torque: Array


class ForwardModel:
    """A `System` whose state is [q, q̇, the last q̈, friction's memory], stepped by semi-implicit Euler.

    Friction near standstill is far stiffer than any useful step, so it is taken at the step's end, along
    its secant through zero speed. A joint then sticks, where it would otherwise chatter.
    """

    def __init__(self, regressor: Regressor, drive: Drive) -> None:
        self._regressor, self._drive = regressor, drive
        self._robot, self._count = regressor.mounted.copy(), len(regressor.robot.joints)
        self._to_bodies = body_matrix(regressor)
        self._terms = slice(regressor.slices["payload"].stop, None)
        self._at_motor = np.array([term.at_motor for term in regressor.terms], bool)
        self._is_rotor = np.array([term.name == "rotor" for term in regressor.terms], bool)
        self._parameters, self._arms = np.zeros(0), [self._robot]

    def start(self, position: Array, velocity: Array) -> Array:
        """Return the state for a position and velocity (n,), with the memory that feedforward starts with."""
        memory = np.tanh(self._regressor.transmission @ velocity / 0.1)
        return np.concatenate([position, velocity, 0 * velocity, np.tile(memory, len(PRESLIDING))])

    def step(self, states: Array, parameters: Array, index: int) -> Array:
        own, now = self._rigid(self._arms_for(parameters), states), self._parts(states)
        urdf_torque = self._robot.torque(now.position, now.velocity, now.acceleration)
        return self._advance(states, parameters, own, urdf_torque, index).states

    def linearise(self, state: Array, parameters: Array, index: int) -> tuple[Array, Array, Array]:
        count, step = self._count, self._drive.step
        (after,) = self.step(state[None], parameters[None], index)
        position, velocity = state[:count], state[count : 2 * count]
        acceleration = after[2 * count : 3 * count]
        states = nudged(state)
        own, urdf = (self._expanded(arm, states, acceleration) for arm in (self._arms[0], self._robot))
        stepped, inertia, columns = self._advance(states, parameters[None], own, urdf.torque, index)

        rows = self._robot.regressor(position, velocity, acceleration) @ self._to_bodies
        reach = np.where(self._at_motor[:, None, None], self._regressor.transmission.T, np.eye(count))
        rows[:, self._terms] = (reach * columns[0][:, None]).transpose(1, 0, 2).reshape(count, -1)
        accelerations = nudged(step * acceleration) / step
        by_acceleration = differences(self._after(np.tile(state, (len(accelerations), 1)), accelerations))
        return after, differences(stepped), -step * by_acceleration @ np.linalg.solve(inertia[0], rows)

    def _arms_for(self, parameters: Array) -> list[Robot]:
        if not np.array_equal(parameters, self._parameters):
            self._parameters = parameters.copy()
            self._arms = [self._robot.copy(bodies) for bodies in parameters @ self._to_bodies.T]
        return self._arms

    def _rigid(self, arms: list[Robot], states: Array) -> Rigid:
        position, velocity, acceleration, _ = self._parts(states)
        inertia, torque = np.empty((len(arms), self._count, self._count)), np.empty_like(velocity)
        for row, arm in enumerate(arms):
            inertia[row] = arm.mass_matrix(position[row])
            torque[row] = arm.inverse_dynamics(position[row], velocity[row], acceleration[row])
        return Rigid(inertia, torque)

    def _expanded(self, arm: Robot, states: Array, acceleration: Array) -> Rigid:
        """The rigid-body terms near states[0], to first order, from Pinocchio's derivatives."""
        count, (inertia, torque) = self._count, self._rigid([arm], states[:1])
        pose, velocity = arm.configuration(states[0, :count]), arm.spread(states[0, count : 2 * count])
        found = pin.computeRNEADerivatives(arm.model, arm.data, pose, velocity, arm.spread(acceleration))
        by_state = (arm.gathered(arm.gathered(np.array(each, ndmin=2)).T).T for each in found[:2])
        slopes = np.column_stack([*by_state, inertia[0]])
        return Rigid(inertia, torque + (states - states[0])[:, : 3 * count] @ slopes.T)

    def _advance(
        self, states: Array, parameters: Array, own: Rigid, urdf_torque: Array, index: int
    ) -> Stepped:
        drive, count, coupling = self._drive, self._count, self._regressor.transmission
        position, velocity, last, memory = self._parts(states)
        weights = parameters[:, self._terms].reshape(len(parameters), -1, count)
        speed = velocity @ coupling.T
        speed = np.copysign(np.maximum(np.abs(speed), NUDGE / 10), speed)
        stretch, load = np.where(self._robot.continuous, 0.0, position), self._regressor.load(urdf_torque)
        torques = urdf_torque, self._robot.gravity_torque(position), 0 * speed, load
        still = DriveState(position, stretch, 0 * speed, last @ coupling.T, memory, *torques)
        moving = still._replace(motor_velocity=speed, dahl=_remembered(memory, drive.step * speed))

        columns, secants = np.zeros((2, len(states), len(self._at_motor), count))
        for place, term in enumerate(self._regressor.terms):
            columns[:, place] = term.column(moving)
            if term.friction and term.at_motor:
                secants[:, place] = (columns[:, place] - term.column(still)) / speed
        dissipates = np.sum(secants * weights, axis=1, keepdims=True) > 0
        secants = np.where(dissipates, drive.step * secants, 0.0)
        columns += secants * (last @ coupling.T)[:, None]

        # The equation holds to first order about the last acceleration; solve it for the change in that.
        secants[:, self._is_rotor] = 1
        inertia = own.inertia + coupling.T @ (np.sum(secants * weights, axis=1)[..., None] * coupling)
        drives = columns * weights
        needed = own.torque + drives[:, self._at_motor].sum(1) @ coupling + drives[:, ~self._at_motor].sum(1)
        feedback = (drive.position[index] - position) @ drive.stiffness[index].T
        feedback += (drive.velocity[index] - velocity) @ drive.damping[index].T
        change = np.linalg.solve(inertia, (drive.torque[index] + feedback - needed)[..., None])[..., 0]

        columns += secants * (change @ coupling.T)[:, None]
        return Stepped(self._after(states, last + change), inertia, columns)

    def _after(self, states: Array, acceleration: Array) -> Array:
        now, step = self._parts(states), self._drive.step
        velocity = now.velocity + step * acceleration
        memory = _remembered(now.memory, step * velocity @ self._regressor.transmission.T)
        return np.concatenate([now.position + step * velocity, velocity, acceleration, *memory], axis=1)

    def _parts(self, states: Array) -> Parts:
        parts = states.reshape(len(states), -1, self._count).swapaxes(0, 1)
        return Parts(parts[0], parts[1], parts[2], parts[3:])


def _remembered(memory: Array, travel: Array) -> Array:
    """Friction's Dahl states (len(PRESLIDING), D, n) after the motors have moved by `travel` (D, n)."""
    presliding = np.array(PRESLIDING)[:, None, None]
    return memory + (memory - np.sign(travel)) * np.expm1(-np.abs(travel) / presliding)
