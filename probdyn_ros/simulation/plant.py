"""What both simulated arms share: drives with a command timeout, a load, and noisy sensors."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.prior import torque_scale
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.signals.sample import Sample
from probdyn_ros.simulation.truth import load_inertia, tool_frame, true_robot

HOLD_FREQUENCY = 30.0  # rad/s
WEAKEST_HOLD = 0.05  # the share of the braking that is left to an overloaded arm
LIMIT_MARGIN = 0.05  # the share of a joint's range that a default start keeps from its limits


class Plant(ABC):
    """An arm that takes torque commands. Without a recent one, its drives stop it and hold it.

    `robot` is the URDF's arm. `truth` is the real one: its `parameters` include the load, and its `urdf` does
    not. `position`, `velocity` and the last applied `effort` are exact, (n,) in the order of `robot.joints`.
    `stamp` is the simulated time in ns, which each `step` advances by `period` s.
    """

    def __init__(self, urdf: str, settings: SimulationSettings, longest_step: float) -> None:
        self.settings = settings
        self.robot = Robot(urdf, settings.joints, settings.gravity)
        self.truth = self._unloaded = true_robot(self.robot, settings)
        self.tool = tool_frame(self.truth, settings.tool_link)
        self._substeps = math.ceil(1 / settings.rate / longest_step - 1e-9)
        self._step_ns = round(1e9 / settings.rate / self._substeps)
        self._dt = self._step_ns * 1e-9
        self.period = self._substeps * self._step_ns / 1e9
        self.stamp = 0
        self.position = _start_position(self.robot, settings)
        self.velocity: Array = np.zeros(len(self.robot.joints))
        self._mount_load(settings.load_mass if settings.start_loaded else 0.0)
        self.effort = self.truth.gravity_torque(self.position)
        self._command: Array | None = None
        self._expiry = 0
        self._held = self.position
        self._random = np.random.default_rng([settings.seed, 1])
        effort_noise = settings.effort_noise * torque_scale(self.robot)
        noise = np.broadcast_arrays(settings.position_noise, settings.velocity_noise, effort_noise)
        self._noise = np.array(noise)
        _check_masses(self._unloaded, self.position)

    @property
    def time(self) -> float:
        """The simulated time in s."""
        return self.stamp / 1e9

    @property
    def holding(self) -> bool:
        """Whether the drives hold the arm, for want of a command."""
        return self._command is None

    def command(self, torque: ArrayLike) -> None:
        """Apply a torque (n,), clipped to the effort limits, until the next command or the timeout."""
        values = np.array(torque, dtype=float)
        if values.shape != self.position.shape or not np.isfinite(values).all():
            raise ProbdynError(
                f"the command {values.tolist()} is refused: "
                f"give one finite torque for each of {', '.join(self.robot.joints)}"
            )
        self._command = values
        self._expiry = self.stamp + round(self.settings.command_timeout * 1e9)

    def hold(self) -> None:
        """Drop the command, and hold the arm where it is now."""
        if self._command is not None:
            self._command, self._held = None, self.position

    def set_load(self, mass: float) -> None:
        """Put a load of `mass` kg on the tool in place of the present one. Zero drops it."""
        if not 0 <= mass < math.inf:
            raise ProbdynError(f"a load of {mass} kg is impossible: give a mass of zero or more")
        self._mount_load(mass)

    def step(self) -> Sample:
        """Advance by one period, and return what the sensors then report."""
        self.advance()
        return self.sample()

    def advance(self) -> None:
        """Advance by one period."""
        if self.stamp >= self._expiry:
            self.hold()
        self._integrate()
        self.stamp += self._substeps * self._step_ns

    def sample(self) -> Sample:
        """Return the state with sensor noise. Its effort is the torque that led to it."""
        position, velocity, effort = self.sensed(np.array([self.position, self.velocity, self.effort]))
        return Sample(self.stamp, self.robot.joints, position, velocity, effort)

    def sensed(self, exact: Array) -> Array:
        """Add sensor noise to position, velocity and effort, stacked as (..., 3, n)."""
        return exact + self._noise * self._random.standard_normal(exact.shape)

    @abstractmethod
    def _integrate(self) -> None:
        """Take `_substeps` steps of `_dt`, each under the torque of `_drive`, and update the state."""

    def _drive(self) -> Array:
        torque = self._holding_torque() if self._command is None else self._command
        limit = self.robot.effort_limit
        self.effort = np.minimum(np.maximum(torque, -limit), limit)
        return self.effort

    def _holding_torque(self) -> Array:
        truth = self.truth
        wanted = HOLD_FREQUENCY * (HOLD_FREQUENCY * (self._held - self.position) - 2 * self.velocity)
        support = truth.inverse_dynamics(self.position, self.velocity, 0 * wanted)
        correction = truth.inverse_dynamics(self.position, self.velocity, wanted) - support
        # All joints brake less when one reaches its limit, since clipping that one would fling the others.
        room = self.robot.effort_limit - np.sign(correction) * support
        share = np.min(room / np.maximum(np.abs(correction), 1e-9))
        return support + min(max(share, WEAKEST_HOLD), 1.0) * correction

    def _mount_load(self, mass: float) -> None:
        self.load_mass = float(mass)
        parameters = self._unloaded.parameters.reshape(-1, 10).copy()
        load = self.tool.placement.act(load_inertia(mass, self.settings.load_center))
        parameters[self.tool.parentJoint - 1] += load.toDynamicParameters()
        self.truth = self._unloaded.copy(parameters.ravel())


def home_position(robot: Robot) -> Array:
    """Return zero (n,), but the middle of the range for a joint whose limits are near or beyond zero."""
    lower, upper = np.nan_to_num(robot.lower, neginf=-1e6), np.nan_to_num(robot.upper, posinf=1e6)
    return np.where(np.minimum(-lower, upper) > LIMIT_MARGIN * (upper - lower), 0.0, (lower + upper) / 2)


def _start_position(robot: Robot, settings: SimulationSettings) -> Array:
    if not settings.start_position:
        return home_position(robot)
    order = list(settings.joints or robot.joints)
    if len(settings.start_position) != len(order):
        raise ProbdynError(f"setting 'start_position' needs one value for each of {', '.join(order)}")
    position = np.array([settings.start_position[order.index(joint)] for joint in robot.joints])
    for joint, value, lower, upper in zip(robot.joints, position, robot.lower, robot.upper, strict=True):
        if not lower <= value <= upper:
            raise ProbdynError(f"joint {joint!r} cannot start at {value:g}: stay in {lower:g} to {upper:g}")
    return position


def _check_masses(robot: Robot, position: Array) -> None:
    values, vectors = np.linalg.eigh(robot.mass_matrix(position))
    if values[0] <= 1e-12:
        joint = robot.joints[np.abs(vectors[:, 0]).argmax()]
        raise ProbdynError(
            f"joint {joint!r} moves no inertia, so it cannot be simulated: "
            "give its link an <inertial>, or leave it out of the setting 'joints'"
        )
