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
    """Return the rows (N, n, p) that turn θ into the mass matrix's diagonal at poses (N, n)."""
    still = np.zeros_like(position)
    joints = enumerate(np.eye(position.shape[1]))
    rows = np.stack([regressor.rows(position, still, still + unit)[:, j] for j, unit in joints], axis=1)
    return (rows - regressor.rows(position, still, still)) * ~regressor.is_friction


def body_matrix(regressor: Regressor) -> Array:
    """Return the matrix (10 n, p) that turns θ into each joint's body: its links, and the tool's payload."""
    slices, size = regressor.slices, len(regressor.robot.parameters)
    matrix = np.zeros((size, len(regressor.names)))
    matrix[:, slices["links"]] = np.eye(size)
    matrix[10 * regressor.tool : 10 * regressor.tool + 10, slices["payload"]] = np.eye(10)
    return matrix


def apparent_body_matrix(regressor: Regressor, noise_std: Array) -> Array:
    """Return `body_matrix` with the effort sensors' gains folded in, as the bodies appear through them.

    A gain shared by all joints is exactly a heavier arm. Unequal gains are fitted over the workspace.
    """
    matrix, robot = body_matrix(regressor), regressor.robot
    if "gain" in regressor.slices:
        count, std = len(robot.joints), prior.link_std(robot).ravel()
        rows = robot.regressor(*probe_states(robot, 60)) / noise_std[:, None]
        torque, scaled = rows @ robot.parameters, rows * std
        gram = scaled.reshape(-1, len(std)).T @ scaled.reshape(-1, len(std))
        unequal = np.einsum("sjk,sj->kj", scaled, torque)
        unequal -= unequal.mean(axis=1, keepdims=True)
        fitted = np.linalg.solve(
            gram + 1e-8 * np.trace(gram) * np.eye(len(std)) + 1e-12 * np.eye(len(std)), unequal
        )
        matrix[:, regressor.slices["gain"]] = robot.parameters[:, None] / count + std[:, None] * fitted
    return matrix
