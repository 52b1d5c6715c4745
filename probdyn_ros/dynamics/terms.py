"""What the drives add to the rigid-body torque, as terms that are linear in their parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array, fade

STANDSTILL = 0.01  # rad/s; slower than this, a joint may be stuck
PRESLIDING = (0.0002, 0.001, 0.005, 0.03, 0.15)  # rad; the travel over which each Dahl state turns round
INPUTS = ("one", "position", "stretch", "velocity", "root", "acceleration", "weight", "torque_rate", "load")
_TURNING = -np.array(PRESLIDING)[:, None]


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


@dataclass(frozen=True)
class Law:
    """A built-in column as plain data, so that a program in another language can evaluate it.

    Its `kind` is one of `INPUTS`, "dahl" with a travel as its `constant`, "tanh" of the motor's velocity over
    the constant, or "sin" or "cos" of the position times it. It is multiplied by the load if `by_load`.
    """

    kind: str
    constant: float = 0.0
    by_load: bool = False

    def __call__(self, state: DriveState) -> Array:
        return Columns([self], state.position.shape[1])(state)

    @property
    def argument(self) -> tuple[int, float, float]:
        """Which of `INPUTS` or of the Dahl states after them it takes, and the factor and offset on that."""
        if self.kind == "dahl":
            return len(INPUTS) + PRESLIDING.index(self.constant), 1.0, 0.0
        if self.kind == "tanh":
            return INPUTS.index("velocity"), 1 / self.constant, 0.0
        if self.kind in ("sin", "cos"):
            return INPUTS.index("position"), self.constant, np.pi / 2 if self.kind == "cos" else 0.0
        return INPUTS.index(self.kind), 1.0, 0.0


class Columns:
    """Evaluates k columns at once. Work on a few states is mostly overhead, so no step is per column."""

    def __init__(self, columns: Sequence[Callable[[DriveState], Array]], joints: int) -> None:
        laws = [column if isinstance(column, Law) else Law("one") for column in columns]
        self._own = [(index, column) for index, column in enumerate(columns) if not isinstance(column, Law)]

        def per_entry(values: Sequence[float], kind: type) -> Array:
            return np.repeat(np.array(values, kind), joints)

        def places(inputs: Sequence[int]) -> Array:
            return joints * per_entry(inputs, int) + np.tile(np.arange(joints), len(laws))

        self._arguments = places([law.argument[0] for law in laws])
        self._factors, self._offsets = (per_entry([law.argument[i] for law in laws], float) for i in (1, 2))
        self._is_tanh = per_entry([law.kind == "tanh" for law in laws], bool)
        self._is_wave = per_entry([law.kind in ("sin", "cos") for law in laws], bool)
        self._multipliers = places([INPUTS.index("load" if law.by_load else "one") for law in laws])

    def __call__(self, state: DriveState) -> Array:
        """Return the columns side by side (N, k n)."""
        velocity, (length, joints) = state.motor_velocity, state.position.shape
        inputs = np.concatenate(
            [
                np.ones((length, joints)),
                state.position,
                state.stretch,
                velocity,
                np.copysign(np.sqrt(np.abs(velocity)), velocity),
                state.motor_acceleration,
                state.urdf_weight,
                state.urdf_torque_rate,
                state.load,
                state.dahl.swapaxes(0, 1).reshape(length, -1),
            ],
            axis=1,
        )
        found = inputs.take(self._arguments, axis=1) * self._factors + self._offsets
        np.tanh(found, out=found, where=self._is_tanh)
        np.sin(found, out=found, where=self._is_wave)
        found *= inputs.take(self._multipliers, axis=1)
        for index, column in self._own:
            found[:, index * joints : (index + 1) * joints] = column(state)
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
    travel = travel[:, None]
    kept, towards = np.exp(np.abs(travel) / _TURNING), np.sign(travel)
    return fade(towards - towards * kept, kept, start).swapaxes(0, 1)
