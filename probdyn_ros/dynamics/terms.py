"""What the drives add to the rigid-body torque, as terms that are linear in their parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array, fade

STANDSTILL = 0.01  # rad/s; slower than this, a joint may be stuck
PRESLIDING = (0.0002, 0.001, 0.005, 0.03, 0.15)  # rad; the travel over which each Dahl state turns round
_TRAVELS, _ONE = np.array(PRESLIDING), np.ones(())
_TURNING = -_TRAVELS[:, None]


class DriveState(NamedTuple):
    """What a term may depend on. Arrays are (N, n), for N consecutive rows."""

    position: Array
    stretch: Array  # the position, but zero for a continuous joint, which no spring can hold
    motor_velocity: Array
    motor_acceleration: Array
    dahl: Array  # (len(PRESLIDING), N, n), between -1 and 1
    urdf_torque: Array
    urdf_weight: Array  # its part that holds the pose
    urdf_torque_rate: Array  # zero in feedforward
    load: Array  # the size of the URDF's torque at each motor


# Each gives its columns (k, N, n) for k constants (k, 1, 1), or one column for all.
KINDS: dict[str, Callable[[DriveState, Array], Array]] = {
    "acceleration": lambda state, _: state.motor_acceleration,
    "velocity": lambda state, _: state.motor_velocity,
    "tanh": lambda state, speed: np.tanh(state.motor_velocity / speed),
    "root": lambda state, _: np.copysign(np.sqrt(np.abs(state.motor_velocity)), state.motor_velocity),
    "dahl": lambda state, travel: state.dahl.take(_TRAVELS.searchsorted(travel.ravel()), axis=0),
    "one": lambda state, _: _ONE,
    "stretch": lambda state, _: state.stretch,
    "sin": lambda state, cycles: np.sin(cycles * state.position),
    "cos": lambda state, cycles: np.cos(cycles * state.position),
    "weight": lambda state, _: state.urdf_weight,
    "torque_rate": lambda state, _: state.urdf_torque_rate,
}


@dataclass(frozen=True)
class Law:
    """A built-in column as plain data, so that a program in another language can evaluate it.

    It is one of `KINDS` with that kind's constant, times the motor's load if `by_load`.
    """

    kind: str
    constant: float = 0.0
    by_load: bool = False

    def __call__(self, state: DriveState) -> Array:
        return Columns([self])(state)[0]


class Columns:
    """Evaluates columns together. Array work on a few states is mostly overhead, so each kind is one call."""

    def __init__(self, columns: Sequence[Callable[[DriveState], Array]]) -> None:
        laws = {index: law for index, law in enumerate(columns) if isinstance(law, Law)}
        self._own = [(index, column) for index, column in enumerate(columns) if index not in laws]
        self._kinds, self._count = [], len(columns)
        for kind in dict.fromkeys(law.kind for law in laws.values()):
            constants = {index: law.constant for index, law in laws.items() if law.kind == kind}
            places = np.array(list(constants)) if len(constants) > 1 else next(iter(constants))
            self._kinds.append((kind, places, np.reshape(list(constants.values()), (-1, 1, 1))))
        self._by_load = [index for index, law in laws.items() if law.by_load]

    def __call__(self, state: DriveState) -> Array:
        """Return the k columns (k, N, n)."""
        found = np.empty((self._count, *state.position.shape))
        for kind, places, constants in self._kinds:
            found[places] = KINDS[kind](state, constants)
        for index in self._by_load:
            found[index] *= state.load
        for index, column in self._own:
            found[index] = column(state)
        return found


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

    @property
    def is_passive(self) -> bool:
        """Whether it is an inertia or a friction, which no arm has less than none of."""
        return self.friction or self.column == Law("acceleration")


def _friction(name: str, law: Law, spread: float) -> Term:
    return Term(name, law, spread, at_motor=True, dimensionless=law.by_load, friction=True)


# Model files name these terms, so a change to a term's column needs a migration.
DRIVE_TERMS = (
    Term("rotor", Law("acceleration"), 0.01, at_motor=True),
    _friction("viscous", Law("velocity"), 0.04),
    _friction("coulomb", Law("tanh", STANDSTILL), 0.03),
    Term("offset", Law("one"), 0.04),
    _friction("soft_coulomb", Law("tanh", 0.1), 0.015),
    _friction("saturating", Law("tanh", 0.5), 0.03),
    _friction("root", Law("root"), 0.03),
    *(_friction(f"dahl{index}", Law("dahl", travel), 0.02) for index, travel in enumerate(PRESLIDING)),
    _friction("load_dahl", Law("dahl", PRESLIDING[1], by_load=True), 0.025),
    _friction("load_coulomb", Law("tanh", STANDSTILL, by_load=True), 0.025),
    Term("spring", Law("stretch"), 0.01),
    Term("sin", Law("sin", 1), 0.01, "first_harmonic"),
    Term("cos", Law("cos", 1), 0.01, "first_harmonic"),
    Term("sin2", Law("sin", 2), 0.01, "second_harmonic"),
    Term("cos2", Law("cos", 2), 0.01, "second_harmonic"),
    Term("sin4", Law("sin", 4), 0.003, "fourth_harmonic"),
    Term("cos4", Law("cos", 4), 0.003, "fourth_harmonic"),
    Term("gain", Law("weight"), 0.05, dimensionless=True),
    Term("delay", Law("torque_rate"), 0.01, dimensionless=True),
)


def dahl_states(travel: Array, start: Array) -> Array:
    """Return the states (len(PRESLIDING), N, n) after each step of `travel` (N, n), from those at `start`."""
    kept = np.exp(np.abs(travel)[:, None] / _TURNING)
    return fade(np.sign(travel)[:, None] * (1 - kept), kept, start).transpose(1, 0, 2)
