"""A trajectory with the torque that it needs, for `joint_trajectory_controller` to add to its feedback."""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.control.driver import Driver
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.estimator.model import Model
from probdyn_ros.settings.controller import DriverSettings

BLOCK_ROWS = 500


def with_feedforward(
    model: Model,
    trajectory: Trajectory,
    period: float = 0.01,
    start: ArrayLike | None = None,
    driver: DriverSettings | None = None,
) -> Trajectory:
    """Return the same motion with `effort` filled in, within the URDF's effort limits.

    That controller interpolates effort linearly, so points are added until none are more than `period`
    seconds apart. It keeps the last point's effort, which is therefore the torque at rest. It moves to a
    first point that is not at time zero from where the arm is: give that pose as `start` (n,), in the
    order of `model.robot.joints`, to cover this move too. What the `driver` adds by itself is left out.
    Joints that the model lacks get no effort. A model that has learned, but is not proven, is refused.
    """
    model.check_fit_for_motors()
    robot = model.robot.copy()
    columns = trajectory.columns(robot.joints)
    if start is not None:
        first = trajectory.position[0].copy()
        away = np.asarray(start, dtype=float) - first[columns]
        first[columns] += away - whole_turns(away, robot.continuous)
        trajectory = trajectory.starting_from(first)
    dense = trajectory.densified(period)
    position, velocity, acceleration = (values[:, columns] for values in dense.sample(dense.time))
    velocity[-1] = acceleration[-1] = 0.0

    added = Driver(robot, driver or DriverSettings(), model.settings.joints)
    dense.effort = np.zeros_like(dense.position)
    evaluator = model.evaluator()
    for row in range(0, len(position), BLOCK_ROWS):
        rows = slice(row, row + BLOCK_ROWS)
        torque = evaluator.mean(position[rows], velocity[rows], acceleration[rows])
        torque = np.clip(torque, -robot.effort_limit, robot.effort_limit)
        torque -= [added.gravity(pose) for pose in position[rows]]
        torque -= added.friction(*_friction(model, velocity[rows]))
        dense.effort[rows, columns] = np.clip(torque, -robot.effort_limit, robot.effort_limit)
    return dense


def _friction(model: Model, velocity: Array) -> tuple[Array, Array]:
    """Return the learned viscous friction (N, n), and all the other friction."""
    regressor, mean = model.regressor, model.snapshot.mean
    rows, part = (
        regressor.friction_rows(regressor.at_motors(velocity)),
        regressor.slices.get("viscous", slice(0)),
    )
    viscous = rows[..., part] @ mean[part]
    return viscous, rows @ mean - viscous
