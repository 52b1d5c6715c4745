"""The rigid bodies that a model's parameters describe, and states at which to probe them."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot


def middle_pose(robot: Robot) -> Array:
    """Return the middle of each joint's range (n,), or the allowed position nearest zero if it has no end."""
    bounded = np.isfinite(robot.lower) & np.isfinite(robot.upper)
    middle = (np.where(bounded, robot.lower, 0) + np.where(bounded, robot.upper, 0)) / 2
    return np.clip(middle, robot.lower, robot.upper)


def probe_states(robot: Robot, count: int) -> tuple[Array, Array, Array]:
    """Return fixed positions, velocities and accelerations (count, n), all over the workspace."""
    random, unit, middle = np.random.default_rng(0), robot.unit, middle_pose(robot)
    shape = (count, len(unit))
    lower, upper = np.clip([robot.lower, robot.upper], middle - np.pi * unit, middle + np.pi * unit)
    return random.uniform(lower, upper, shape), *(size * unit * random.normal(size=shape) for size in (1, 2))  # type: ignore[return-value]


def rest_rows(regressor: Regressor, position: Array) -> Array:
    """Return the rows (N, n, p) that turn θ into the torque that holds poses (N, n), without friction."""
    return regressor.rows(position, 0 * position, 0 * position) * ~regressor.is_friction


def inertia_rows(regressor: Regressor, position: Array) -> Array:
    """Return the rows (N, n, n, p) that turn θ into the mass matrix at poses (N, n)."""
    count = position.shape[1]
    poses = np.repeat(position, count + 1, axis=0)
    rows = regressor.rows(poses, 0 * poses, np.tile(np.eye(count + 1, count), (len(position), 1)))
    rows = rows.reshape(len(position), count + 1, count, -1) * ~regressor.is_friction
    return rows[:, :-1] - rows[:, -1:]


def body_matrix(regressor: Regressor) -> Array:
    """Return the matrix (10 n, p) that turns θ into each joint's body: its links, and the tool's payload."""
    slices, size = regressor.slices, len(regressor.robot.parameters)
    matrix = np.zeros((size, len(regressor.names)))
    matrix[:, slices["links"]] = np.eye(size)
    matrix[regressor.mount.columns, slices["payload"]] = np.eye(10)
    return matrix


class TiltSlopes:
    """How the torque of the arm with θ = `mean` changes as gravity turns towards two axes `across` (2, 3)."""

    def __init__(self, regressor: Regressor, mean: Array) -> None:
        self.across: Array = np.linalg.svd(regressor.gravity[None])[2][1:]
        arm = regressor.robot.copy(body_matrix(regressor) @ mean)
        self._arms = [arm.under(np.linalg.norm(regressor.gravity) * axis) for axis in self.across]

    def __call__(self, position: Array) -> Array:
        """Return the torque (2, ..., n) per rad, at poses (..., n)."""
        return np.array([arm.gravity_torque(position) for arm in self._arms])


def apparent_body_matrix(regressor: Regressor, noise_std: Array) -> Array:
    """Return `body_matrix` with the gains folded in, as the masses that weigh as much over the workspace."""
    matrix, robot = body_matrix(regressor), regressor.robot
    if gains := regressor.slices.get("gain"):
        std = prior.link_std(robot).ravel()
        rows = rest_rows(regressor, probe_states(robot, 60)[0]) / noise_std[:, None]
        rows = rows.reshape(-1, len(regressor.names))
        matrix[:, gains] = std[:, None] * np.linalg.lstsq(rows[:, : len(std)] * std, rows[:, gains], 1e-4)[0]
    return matrix
