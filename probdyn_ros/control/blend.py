"""The model that the controller acts on. It moves from one model to the next along a ramp."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.limits import clip
from probdyn_ros.control.status import Status
from probdyn_ros.control.trajectory import State
from probdyn_ros.dynamics import tilt_note
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.gate import Standing

SLIDING_SPEED = 0.01  # rad/s


class BlendedModel:
    """Links (10 m), their payload (10 m), gravity (3), damping (n), friction (n), and the weight of motion.

    A blend of physically possible inertias is physically possible. `departure` (n,) caps how far a torque
    may be from the URDF's. The URDF's own damping and friction are left out, since they are often made up.
    `status` is that of the last learned model. It `is_trusted` if it is proven, or is the user's own choice.
    """

    def __init__(self, robot: Robot, driver: Driver, departure: Array, ramp: float) -> None:
        self._robot, self._mounted, self._inertial = robot, robot, robot.copy()
        self._departure, self._ramp = departure, ramp
        self._count = count = len(robot.joints)
        size = len(robot.parameters)
        self._links, self._payload = slice(size), slice(size, 2 * size)
        self._gravity = slice(2 * size, 2 * size + 3)
        self._damping, self._friction = slice(-2 * count - 1, -count - 1), slice(-count - 1, -1)
        self._driver = driver
        self._urdf = np.concatenate(
            [robot.parameters, np.zeros(size), robot.gravity, np.zeros(2 * count), [1.0]]
        )
        self._models = {"learned": self._urdf, "urdf": self._urdf, "gravity": np.append(self._urdf[:-1], 0.0)}
        self._now = self._goal = self._in_inertial = self._urdf
        self._time_left, self.status = 0.0, Status(Standing.UNPROVEN, effort_scale=[1.0] * count)
        self.is_trusted = False

    def learn(self, urdf: str) -> None:
        """Take a URDF of the same arm as the learned model, unless it is less proven than the last."""
        given = Status.in_urdf(urdf, self._robot)
        status = given or self.status._replace(payload=None)
        status.standing.check_replaces(self.status.standing)
        ours = self._robot.copy()
        theirs = ours.like(urdf)
        state = np.linspace(0.3, 1.1, self._count), np.ones(self._count), np.ones(self._count)
        if theirs.movers != ours.movers or not np.allclose(theirs.regressor(*state), ours.regressor(*state)):
            raise ProbdynError("the learned URDF has another geometry: give both nodes the same URDF")
        payload = status.payload or 0 * theirs.parameters
        gravity = tilt_note.gravity_in(urdf, ours.gravity)
        is_learned = (theirs.damping != ours.damping) | (theirs.friction != ours.friction)
        drives = np.where(is_learned, [theirs.damping, theirs.friction], 0.0)
        learned = np.concatenate([theirs.parameters, payload, gravity, *drives, [1.0]])
        self._models["learned"], self.status = learned, status
        self.is_trusted = not given or given.standing > Standing.UNPROVEN

    def advance(self, feedforward: str, seconds: float) -> None:
        """Move towards the model of that name."""
        goal = self._models[feedforward]
        if goal is not self._goal:
            self._goal, self._time_left = goal, self._ramp
        if seconds >= self._time_left:
            self._now, self._time_left = goal, 0.0
        else:
            self._now = self._now + (goal - self._now) * (seconds / self._time_left)
            self._time_left -= seconds
        if (self._now[self._gravity] != self._mounted.gravity).any():
            self._mounted = self._robot.under(self._now[self._gravity])

    def rows(self, state: State) -> Array:
        """Return the rigid-body regressor (n, 10 m), under the learned gravity."""
        return self._mounted.regressor_rows(*(values[None] for values in state))[0]

    def whole_torque(self, rows: Array, velocity: Array) -> Array:
        """Return all that this model explains (n,), with no cap and nothing left to the driver."""
        return rows @ self._now[self._links] + sum(self._frictions(velocity))

    def feedforward(self, state: State, velocity: Array, remainder: Array | float) -> Array:
        """Return the capped torque (n,) for a state, with friction at `velocity` and a `remainder` added.

        The driver's share of the friction is left out.
        """
        weight = self._now[-1]
        if weight < 1:
            state = State(state.position, weight * state.velocity, weight * state.acceleration)
        (viscous, coulomb), urdf = self._frictions(velocity), self._robot.inverse_dynamics(*state)
        friction = viscous + coulomb - self._driver.friction(viscous, coulomb)
        ours = self.rows(state) @ self._now[self._links] + weight * friction
        return urdf + clip(ours + remainder - urdf, self._departure)

    def gravity(self, position: Array) -> Array:
        """Return the capped ĝ (n,)."""
        rest = np.zeros(self._count)
        return self.feedforward(State(position, rest, rest), rest, 0.0)

    def load_gravity(self, position: Array) -> Array:
        """Return the payload's part (n,) of ĝ."""
        payload, rest = self._now[self._payload], np.zeros(self._count)
        return self.rows(State(position, rest, rest)) @ payload if payload.any() else rest

    def drivers_friction(self, velocity: Array) -> Array:
        """Return the driver's share (n,) of the friction."""
        return self._driver.friction(*self._frictions(velocity))

    def _frictions(self, velocity: Array) -> tuple[Array, Array]:
        now = self._now
        return now[self._damping] * velocity, now[self._friction] * np.tanh(velocity / SLIDING_SPEED)

    def mass_matrix(self, position: Array) -> Array:
        """Return M̂ (n, n)."""
        if self._in_inertial is not self._now:
            self._inertial, self._in_inertial = self._robot.copy(self._now[self._links]), self._now
        return self._inertial.mass_matrix(position)
