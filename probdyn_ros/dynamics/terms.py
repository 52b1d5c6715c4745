"""What the drives add to the rigid-body torque, as terms that are linear in their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array

STANDSTILL = 0.01  # rad/s; slower than this, a joint may be stuck
PRESLIDING = (0.0002, 0.001, 0.005, 0.03)  # rad; the travel over which each Dahl state turns round


class DriveState(NamedTuple):
    """What a term may depend on. Arrays are (N, n), for N consecutive rows."""

    position: Array
    stretch: Array  # the position, but zero for a continuous joint, which no spring can hold
    motor_velocity: Array
    motor_acceleration: Array
    dahl: Array  # (len(PRESLIDING), N, n), between -1 and 1
    urdf_torque: Array
    urdf_torque_rate: Array  # zero in feedforward
    load: Array  # the size of the URDF's torque at each motor


@dataclass(frozen=True)
class Term:
    """One parameter per joint, named `<joint>.<name>`, that multiplies `column(state)` (N, n).

    Its prior is centred on zero, with `spread` times the joint's torque scale as std, or `spread` itself if
    `dimensionless` (the column is then a torque). `at_motor` terms reach the joints through the transmission.
    Terms of one `family` share a prior scale, which the evidence adjusts. `friction` terms may drift.
    """

    name: str
    column: Callable[[DriveState], Array]
    spread: float
    family: str = ""
    at_motor: bool = False
    dimensionless: bool = False
    friction: bool = False


def sliding(velocity: Array) -> Array:
    """A smooth sign of the velocity."""
    return np.tanh(velocity / STANDSTILL)


def _friction(name: str, column: Callable[[DriveState], Array], spread: float, by_load: bool = False) -> Term:
    return Term(name, column, spread, at_motor=True, dimensionless=by_load, friction=True)


def _dahl(index: int) -> Term:
    return _friction(f"dahl{index}", lambda state: state.dahl[index], 0.02)


# Model files name these terms, so a term's column never changes: a new law gets a new name.
DRIVE_TERMS = (
    Term("rotor", lambda s: s.motor_acceleration, 0.02, at_motor=True),
    _friction("viscous", lambda s: s.motor_velocity, 0.05),
    _friction("coulomb", lambda s: sliding(s.motor_velocity), 0.03),
    Term("offset", lambda s: np.ones_like(s.position), 0.03),
    _friction("soft_coulomb", lambda s: np.tanh(s.motor_velocity / 0.1), 0.02),
    _friction("root", lambda s: np.copysign(np.sqrt(np.abs(s.motor_velocity)), s.motor_velocity), 0.03),
    *(_dahl(index) for index in range(len(PRESLIDING))),
    _friction("load_dahl", lambda s: s.load * s.dahl[1], 0.05, by_load=True),
    _friction("load_coulomb", lambda s: s.load * sliding(s.motor_velocity), 0.05, by_load=True),
    Term("spring", lambda s: s.stretch, 0.01),
    Term("sin", lambda s: np.sin(s.position), 0.01, "first_harmonic"),
    Term("cos", lambda s: np.cos(s.position), 0.01, "first_harmonic"),
    Term("sin2", lambda s: np.sin(2 * s.position), 0.01, "second_harmonic"),
    Term("cos2", lambda s: np.cos(2 * s.position), 0.01, "second_harmonic"),
    Term("gain", lambda s: s.urdf_torque, 0.05, dimensionless=True),
    Term("delay", lambda s: s.urdf_torque_rate, 0.01, dimensionless=True),
)


def dahl_states(travel: Array, start: Array) -> Array:
    """Return the states (len(PRESLIDING), N, n) after each step of `travel` (N, n), from those at `start`."""
    kept = np.exp(np.abs(travel)[:, None] / -np.array(PRESLIDING)[:, None])
    states = np.sign(travel)[:, None] * (1 - kept)
    for state, share in zip(states, kept, strict=True):
        state += share * start
        start = state
    return states.transpose(1, 0, 2)
