"""Joint torques that something pushing on the arm would cause."""

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot

REACH = 0.15  # m; how far from a joint its link is usually touched
KNOT = 0.4  # s; how quickly a push changes
WAVER = 0.5  # by how much of its size


def steady_and_wavering(robot: Robot, time: Array, position: Array) -> list[tuple[Array, Array]]:
    """For each link, two sets of columns (K, n, ·) whose coefficients are of the size of the force in N.

    The first is a force fixed in the world, at a point fixed on the link. The second adds a wrench that
    changes over time.
    """
    count = len(robot.joints)
    jacobians, axes = np.empty((count, len(time), count, 6)), np.empty((count, len(time), 3, 3))
    for row, configuration in enumerate(robot.configuration(position)):
        pin.computeJointJacobians(robot.model, robot.data, configuration)
        for link in range(count):
            jacobian = pin.getJointJacobian(robot.model, robot.data, link + 1, pin.LOCAL_WORLD_ALIGNED)
            jacobians[link, row], axes[link, row] = jacobian.T, robot.data.oMi[link + 1].rotation.T
    jacobians[..., 3:] *= REACH
    knots = np.arange(time[0], time[-1] + KNOT, KNOT)
    hats = np.maximum(1 - np.abs(time[:, None] - knots) / KNOT, 0)

    found = []
    for jacobian, frames in zip(jacobians, axes, strict=True):
        levers = np.cross(jacobian[:, :, None, 3:], frames[:, None]).reshape(len(time), count, 9)
        steady = np.concatenate([jacobian[..., :3], levers / 2], axis=2)
        changes = (jacobian[..., None] * hats[:, None, None]).reshape(len(time), count, -1)
        found.append((steady, np.concatenate([steady, WAVER * changes], axis=2)))
    return found
