"""Feedback, with default gains from the arm's inertia and the loop's period.

With e the error, the torque is M (ω² e + 2 ω ė) + Kp e + Kd ė. The first part gives every direction of
motion the same natural frequency ω. Gains per joint cannot do that: where two axes line up, turning them
against each other moves almost no mass, and a gain that suits the outstretched arm is then unstable. The
second part is as much as the lightest direction bears, and gives light wrists the stiffness to beat friction.

A sampled loop with one period of delay is stable while the eigenvalues of period · M⁻¹ · damping are under
1. The two parts share half of that.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.limits import Limits
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import ControllerSettings

INERTIAL_SHARE = 0.2
JOINT_SHARE = 0.3
LEAD_PERIODS = 8  # Kd / Kp is at least this, so that the delay does not use up the damping
FULL_EFFORT_ERROR = 0.25  # rad: Kp need not be stiffer than the effort limit at this error
POSES = 100


class Gains(NamedTuple):
    """ω in rad/s, and Kp and Kd (n,)."""

    frequency: float
    stiffness: Array
    damping: Array


def derive_gains(robot: Robot, settings: ControllerSettings, period: float, stiffening: float = 1.0) -> Gains:
    """Return the gains for a loop of that period in s, made up to `stiffening` times stiffer."""
    frequency = min(settings.natural_frequency * stiffening**0.5, INERTIAL_SHARE / (2 * period))
    if settings.stiffness:
        stiffness, damping = (settings.per_joint(name, robot.joints) for name in ("stiffness", "damping"))
        if settings.law == "pd":
            frequency = 0.0
        else:
            _inverse_inertias(robot, settings)
        return Gains(frequency, stiffness * stiffening, damping * stiffening**0.5)

    inverses = _inverse_inertias(robot, settings)
    lightest = 1 / np.diagonal(inverses, axis1=1, axis2=2).max(axis=0)
    # A diagonal matrix that is above every M⁻¹, by Gershgorin's theorem.
    mobility = (np.abs(inverses) @ np.sqrt(lightest)).max(axis=0) / np.sqrt(lightest)
    most_damping = JOINT_SHARE / (period * mobility)
    wanted = stiffening * Limits(robot, settings).effort / FULL_EFFORT_ERROR
    stiffness = np.minimum(wanted, most_damping / (LEAD_PERIODS * period))
    damping = np.maximum(2 * np.sqrt(stiffness * lightest), LEAD_PERIODS * period * stiffness)
    return Gains(frequency, stiffness, np.minimum(damping, most_damping))


class Feedback:
    """The feedback torque of either law. Computed torque weighs it by the learned M̂, and PD by the URDF's."""

    def __init__(self, robot: Robot, settings: ControllerSettings, period: float) -> None:
        self.gains = derive_gains(robot, settings, period)
        self._stiffest = derive_gains(robot, settings, period, settings.max_stiffening)
        self._robot = robot
        self.rotors = _rotors(robot, settings)
        self._period = period

    def torque(
        self, position: Array, error: Array, rate: Array, stiffening: float, learned: Array | None = None
    ) -> Array:
        """Return the torque (n,). `stiffening` goes from 0 to 1, the stiffest. `learned` is M̂ (n, n)."""
        gains, stiffest = self.gains, self._stiffest
        if stiffening:
            gains = Gains(
                gains.frequency + stiffening * (stiffest.frequency - gains.frequency),
                gains.stiffness + stiffening * (stiffest.stiffness - gains.stiffness),
                gains.damping + stiffening * (stiffest.damping - gains.damping),
            )
        torque = gains.stiffness * error + gains.damping * rate
        if not gains.frequency:
            return torque
        acceleration = gains.frequency * (gains.frequency * error + 2 * rate)
        inertia = self._robot.mass_matrix(position) + self.rotors
        if learned is None:
            return torque + inertia @ acceleration
        # A load in M̂ can be dropped at any time, so M̂ counts only as far as the bare arm stays stable.
        ratios, modes = eigh(learned + self.rotors, inertia, check_finite=False)
        ratios = np.clip(ratios, 0.5, INERTIAL_SHARE / (2 * gains.frequency * self._period))
        momenta = inertia @ modes
        return torque + momenta @ (ratios * (acceleration @ momenta))


def _rotors(robot: Robot, settings: ControllerSettings) -> Array:
    return np.diag(settings.per_joint("rotor_inertia", robot.joints))


def _inverse_inertias(robot: Robot, settings: ControllerSettings) -> Array:
    """Return M⁻¹ (poses, n, n) at random poses, and at right angles, where axes line up."""
    random = np.random.default_rng(0)
    shape = (POSES, len(robot.joints))
    low = np.where(np.isfinite(robot.lower), robot.lower, -np.pi)
    high = np.where(np.isfinite(robot.upper), robot.upper, np.pi)
    right_angles = np.pi / 2 * random.integers(-1, 2, shape)
    poses = np.clip(
        np.vstack([random.uniform(low, high, shape), right_angles, np.zeros(shape[1])]), low, high
    )
    inertias = np.array([robot.mass_matrix(pose) for pose in poses]) + _rotors(robot, settings)
    values, vectors = np.linalg.eigh(inertias)
    pose = values[:, 0].argmin()
    if values[pose, 0] < 1e-9:
        name = robot.joints[np.abs(vectors[pose, :, 0]).argmax()]
        raise ProbdynError(
            f"the URDF gives {name} no inertia to derive gains from: add the links' <inertial>, "
            "or set 'rotor_inertia', or use the law 'pd' with 'stiffness' and 'damping'"
        )
    return np.linalg.inv(inertias)
