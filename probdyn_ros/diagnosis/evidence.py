"""How badly a URDF explains a record of an arm. Every correction is judged by this one number.

Each joint's effort is fitted with a gain on the URDF's torque, friction and rotor inertia, none of them
negative. Wrong masses and a payload only put the gain within a range. A gain outside it is allowed at a
price, so that a wrong scale does not hide other mistakes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Tool

MOVING = 0.02  # rad/s
FEWEST_ROWS = 30  # with an effort, for a joint to have a say
ENOUGH_MOTION = 120  # rows; a shorter motion is easily explained by chance, so it must show more
LEAST_TRAVEL = 0.2  # joint units; at rest, friction and springs can hold any torque
USUAL_GAINS = (0.4, 2.5)  # what wrong masses may do to a joint's torque
ZERO_SHARE = 0.01  # of the largest effort; a light wrist's sensor may be off by this, which tells nothing
# The prices are in logarithms of a joint's unexplained variance.
ODD_GAIN = 2.0
BEYOND_LIMITS = 6.0  # for a joint that is mostly far outside its limits


class Fit(NamedTuple):
    """Per joint: its part of the `cost`, the best `gain`, and whether that is `clear` and is `usual`.

    `unexplained` is the share of the effort's square that is left.
    """

    cost: Array
    gain: Array
    clear: Array
    usual: Array
    unexplained: Array


@dataclass(frozen=True, eq=False)
class Record:
    """N rows (N, n) in no special order. `torque` is the URDF's.

    `effort` may be NaN, and is `scale` (n,) times the one reported.
    """

    robot: Robot
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    torque: Array
    scale: Array | float = 1.0

    @classmethod
    def of(cls, robot: Robot, rows: Array, scale: Array | float = 1.0) -> "Record":
        """Take position, velocity, acceleration and effort (4, N, n), and work out the torque."""
        position, velocity, acceleration, effort = rows
        return cls(robot, position, velocity, acceleration, effort, robot.torque(*rows[:3]), scale)

    @property
    def rows(self) -> Array:
        """Those four again."""
        return np.array([self.position, self.velocity, self.acceleration, self.effort])

    @cached_property
    def weight(self) -> Array:
        """That torque's part (N, n) that holds the arm against gravity."""
        return self.robot.gravity_torque(self.position)

    @cached_property
    def size(self) -> Array:
        """That torque's RMS (n,)."""
        return np.sqrt(np.mean(self.torque**2, axis=0))

    @cached_property
    def outside(self) -> Array:
        """Which joints (n,) are far outside their limits in a tenth of the rows."""
        robot = self.robot
        reach = np.maximum(np.maximum(-robot.lower, robot.upper), np.where(robot.prismatic, 0.1, 2))
        return np.mean(np.abs(self.position) > 2.5 * reach, axis=0) > 0.1

    @cached_property
    def trust(self) -> float:
        """The share of its evidence that the record counts with."""
        moving = np.sum(np.abs(self.velocity).max(axis=1) > MOVING)
        travels = np.max(np.ptp(self.position, axis=0) / self.robot.unit) > LEAST_TRAVEL
        return float(min(moving / ENOUGH_MOTION, 1.0) ** 2) if travels else 0.0

    def tables(self, columns: Array) -> list[Array]:
        """Return for each joint its `columns` (N, n, k) and its effort, less what its drive can explain."""
        tables = []
        for joint, rows in enumerate(np.isfinite(self.effort).T):
            velocity = self.velocity[rows, joint]
            drive = np.column_stack([np.sign(velocity), velocity, self.acceleration[rows, joint]])
            table = np.column_stack([columns[rows, joint], self.effort[rows, joint]])
            tables.append(
                table - drive @ np.linalg.lstsq(drive, table, rcond=None)[0] if rows.any() else table
            )
        return tables


class Judge:
    """Judges the corrections of one record. What a payload may add is worked out once, for all of them."""

    def __init__(self, record: Record, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self.fit = lru_cache(None)(self._fit)  # a correction is fitted as it is proposed, and as it is judged
        robot, poses = record.robot, record.position[:: max(len(record.position) // 20, 1)]
        rows, payload = robot.regressor(poses, 0 * poses, 0 * poses), prior.payload_std(robot)
        self._zero = ZERO_SHARE * np.linalg.norm(np.nan_to_num(record.effort / record.scale), axis=0).max()
        self._payload = 2 * np.sqrt(
            sum(np.mean(rows[..., tool.columns] ** 2, axis=0) @ payload**2 for tool in tools)
        )

    def _fit(self, record: Record) -> Fit:
        """Fit every joint."""
        velocity, measured = record.velocity, np.isfinite(record.effort)
        columns = record.torque, np.tanh(velocity / MOVING), velocity, record.acceleration, record.effort
        table = np.where(measured, columns, 0.0).transpose(2, 1, 0)
        sizes = np.linalg.norm(table, axis=1) + 1e-100
        table = table / sizes[:, None]
        gram = table.transpose(0, 2, 1) @ table + 1e-6 * np.eye(5)

        left, weights = _least_squares(gram)
        per_gain = sizes[:, 0] / sizes[:, 4]
        gain, most = weights[:, 0] / per_gain, USUAL_GAINS[1] + self._payload / (record.size + 1e-9)
        usual = np.clip(gain, USUAL_GAINS[0], most)
        bounded, without = (
            _least_squares(_less_torque(gram, share))[0] for share in (usual * per_gain, 0 * gain)
        )
        reported = sizes[:, 4] / np.abs(record.scale)
        zero = np.square(np.minimum(self._zero, 0.1 * reported.max()) / reported)
        cost = np.minimum(np.log(bounded + zero), np.log(left + zero) + ODD_GAIN) + 2 * np.log(reported)
        heard = (measured.sum(axis=0) >= FEWEST_ROWS) & (sizes[:, 4] > 1e-50)
        cost = np.where(heard, cost, 0.0) + BEYOND_LIMITS * record.outside
        return Fit(cost, gain, heard & (without > 4 * left), gain == usual, heard * left / (1 + zero))


def shows_dynamics(record: Record, tools: Sequence[Tool]) -> Array:
    """Return which joints (n,) have gone both ways, with an effort that is clearly the URDF's torque."""
    fit, speed = Judge(record, tools).fit(record), record.velocity / record.robot.unit
    rows = np.minimum(*(np.sum(way * speed > MOVING, axis=0) for way in (1, -1)))
    return fit.clear & fit.usual & (rows >= FEWEST_ROWS / 2)


def _less_torque(gram: Array, share: Array) -> Array:
    """Return Gram matrices (n, 5, 5) in which a share (n,) of the torque is taken off the effort for good."""
    change = np.tile(np.diag([0.0, 1, 1, 1, 1]), (len(gram), 1, 1))
    change[:, 4, 0] = -np.minimum(share, 1e30)
    return change @ gram @ change.transpose(0, 2, 1) + np.diag([1.0, 0, 0, 0, 0])


def _least_squares(gram: Array) -> tuple[Array, Array]:
    """Return the least square (n,) that weights of no negative sign leave, and those weights (n, 4)."""
    from scipy.optimize import nnls  # slow to import

    roots, pull = np.linalg.cholesky(gram[:, :4, :4]), gram[:, :4, 4]
    targets = np.linalg.solve(roots, pull[..., None])[..., 0]
    weights = np.array([nnls(root.T, target)[0] for root, target in zip(roots, targets, strict=True)])
    return np.maximum(gram[:, 4, 4] - np.sum(weights * pull, axis=1), 1e-6), weights
