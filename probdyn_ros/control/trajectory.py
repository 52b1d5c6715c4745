"""Waypoints, interpolated as `joint_trajectory_controller` does it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.signals.sample import Values

Rows = Sequence[Values] | Array

MAX_POINTS = 1_000_000
BRAKING_TIME = 0.25  # s

_POWERS = np.arange(6)
# From the two ends of a segment of unit length, (p0, v0, a0, p1 - p0, v1, a1), to the coefficients of
# s⁰ … s⁵: for a line, a cubic and a quintic.
_HERMITE = np.zeros((3, 6, 6))
_HERMITE[:, 0, 0] = _HERMITE[0, 1, 3] = _HERMITE[1:, 1, 1] = 1
_HERMITE[1, 2:4] = [[0, -2, 0, 3, -1, 0], [0, 1, 0, -2, 1, 0]]
_HERMITE[2, 2:] = [
    [0, 0, 0.5, 0, 0, 0],
    [0, -6, -1.5, 10, -4, 0.5],
    [0, 8, 1.5, -15, 7, -1],
    [0, -3, -0.5, 6, -3, 0.5],
]
# The k-th derivative of sⁱ is _FACTORS[k, i] · s ** _EXPONENTS[k, i].
_FACTORS = np.array([np.ones(6), _POWERS, _POWERS * (_POWERS - 1)])
_EXPONENTS = np.maximum(_POWERS - np.arange(3)[:, None], 0)


class State(NamedTuple):
    """Position, velocity and acceleration, each (n,) or (N, n)."""

    position: Array
    velocity: Array
    acceleration: Array


class Trajectory:
    """N points for n joints: `time` (N,) in s from the start, and the other arrays (N, n) in SI units.

    A point may leave out its velocity or acceleration, as an empty row; it then reads as zero. `order` (N,)
    is 0 for a point with a position only, 1 with a velocity, and 2 with an acceleration as well. A segment
    is a line, a cubic or a quintic, by the lower order of its two ends.
    """

    def __init__(
        self,
        joints: Sequence[str],
        time: ArrayLike,
        position: Rows,
        velocity: Rows | None = None,
        acceleration: Rows | None = None,
        effort: Rows | None = None,
    ) -> None:
        self.joints = tuple(joints)
        self.time: Array = np.asarray(time, dtype=float)
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise ProbdynError(f"the trajectory names the joints {list(self.joints)}: name each joint once")
        if self.time.ndim != 1 or not 0 < self.time.size <= MAX_POINTS:
            raise ProbdynError(f"the trajectory has {self.time.size} points: give 1 to {MAX_POINTS}")
        if not np.isfinite(self.time).all() or self.time[0] < 0 or (np.diff(self.time) <= 0).any():
            raise ProbdynError("the trajectory's times do not rise: give each point a later time_from_start")
        self.position, has_position = self._table("position", position)
        if not has_position.all():
            raise ProbdynError(f"point {has_position.argmin()} of the trajectory has no position: give one")
        self.velocity, has_velocity = self._table("velocity", velocity)
        self.acceleration, has_acceleration = self._table("acceleration", acceleration)
        self.effort = None if effort is None else self._table("effort", effort)[0]
        self.order: Array = has_velocity * (1 + has_acceleration)

        self._spans = np.diff(self.time)
        scales = self._spans[:, None, None] ** np.arange(3)[:, None]
        points = np.stack([self.position, self.velocity, self.acceleration], axis=1)
        ends = np.concatenate([points[:-1] * scales, points[1:] * scales], axis=1)
        ends[:, 3] -= ends[:, 0]
        self._coefficients = _HERMITE[np.minimum(self.order[:-1], self.order[1:])] @ ends

    @property
    def is_streamed(self) -> bool:
        """Whether this is one message of a stream: a single point, meant for now."""
        return len(self.time) == 1 and self.time[0] == 0

    def sample(self, times: ArrayLike) -> State:
        """Return the state at one time or at N. Before the first point and after the last, it rests there."""
        time = np.asarray(times, dtype=float)
        inside = np.minimum(np.maximum(time, self.time[0]), self.time[-1])
        if len(self.time) == 1:
            point = np.array([self.position[0], self.velocity[0], self.acceleration[0]])
            states = np.tile(point, (*time.shape, 1, 1))
        else:
            segment = self.time[1:-1].searchsorted(inside, side="right")
            span = self._spans[segment][..., None, None]
            phase = (inside - self.time[segment])[..., None, None] / span
            states = (_FACTORS * phase**_EXPONENTS / span ** _POWERS[:3, None]) @ self._coefficients[segment]
        states[..., 1:, :] *= (inside == time)[..., None, None]
        return State(states[..., 0, :], states[..., 1, :], states[..., 2, :])

    def corners(self) -> Array:
        """Return the steps of velocity (N − 1, n) at each point but the first, as between two lines."""
        leaving = self._coefficients[:, 1] / self._spans[:, None]
        arriving = _POWERS @ self._coefficients / self._spans[:, None]
        return np.vstack([leaving[1:], np.zeros_like(leaving[:1])]) - arriving

    def columns(self, joints: Sequence[str]) -> list[int]:
        """Return where each of `joints` is among this trajectory's."""
        missing = [name for name in joints if name not in self.joints]
        if missing:
            raise ProbdynError(f"the trajectory lacks {', '.join(missing)}: give every joint of the arm")
        return [self.joints.index(name) for name in joints]

    def select(self, joints: Sequence[str]) -> "Trajectory":
        """Return the motion of `joints` alone, in that order."""
        if tuple(joints) == self.joints:
            return self
        columns = self.columns(joints)
        state = State(self.position[:, columns], self.velocity[:, columns], self.acceleration[:, columns])
        return _of_order(joints, self.time, state, self.order)

    def starting_from(self, position: ArrayLike) -> "Trajectory":
        """Return the trajectory with a point at rest at time zero, unless it has a point at that time."""
        if self.time[0] == 0:
            return self
        rest = np.zeros(len(self.joints))
        state = State(
            np.vstack([position, self.position]),
            np.vstack([rest, self.velocity]),
            np.vstack([rest, self.acceleration]),
        )
        return _of_order(self.joints, np.append(0.0, self.time), state, np.append(2, self.order))

    def densified(self, period: float) -> "Trajectory":
        """Return the same curve with points added, so that none are more than `period` seconds apart."""
        if not period > 0 or (self.time[-1] - self.time[0]) / period > MAX_POINTS:
            raise ProbdynError(
                f"points {period:g} s apart over {self.time[-1]:g} s are not within the limit of "
                f"{MAX_POINTS}: give a longer period or a shorter trajectory"
            )
        pieces = np.maximum(np.ceil(self._spans / period - 1e-6), 1).astype(int)
        knots = np.append(0, np.cumsum(pieces))
        time = np.interp(np.arange(knots[-1] + 1), knots, self.time)
        order = np.append(np.repeat(np.minimum(self.order[:-1], self.order[1:]), pieces), 0)
        state = self.sample(time)
        order[knots] = self.order
        for dense, given in zip(state, (self.position, self.velocity, self.acceleration), strict=True):
            dense[knots] = given
        return _of_order(self.joints, time, state, order)

    def _table(self, name: str, rows: Rows | None) -> tuple[Array, Array]:
        """Return the values (N, n), and which points gave them (N,)."""
        table = np.zeros((len(self.time), len(self.joints)))
        if rows is None:
            return table, np.zeros(len(table), dtype=bool)
        lengths = np.array([np.size(row) for row in rows])
        given = lengths > 0
        if len(lengths) != len(table) or (lengths[given] != len(self.joints)).any():
            raise ProbdynError(
                f"the trajectory's {name} does not fit its {len(table)} point(s) and {len(self.joints)} "
                "joint(s): give one value per joint in each point"
            )
        if given.any():
            table[given] = np.reshape([row for row in rows if np.size(row)], (-1, len(self.joints)))
        if not np.isfinite(table).all():
            point, joint = np.argwhere(~np.isfinite(table))[0]
            raise ProbdynError(
                f"point {point} of the trajectory has the {name} {table[point, joint]} for "
                f"{self.joints[joint]}: give finite numbers"
            )
        return table, given


def braking(joints: Sequence[str], position: Array, velocity: Array) -> Trajectory:
    """Return the motion that slows evenly from a state (n,) to rest."""
    end = position + velocity * BRAKING_TIME / 2
    return Trajectory(joints, [0, BRAKING_TIME], [position, end], [velocity, 0 * velocity])


def _of_order(joints: Sequence[str], time: Array, state: State, order: Array) -> Trajectory:
    velocity, acceleration = (
        [row if known >= needed else () for row, known in zip(state[needed], order, strict=True)]
        for needed in (1, 2)
    )
    return Trajectory(joints, time, state.position, velocity, acceleration)
