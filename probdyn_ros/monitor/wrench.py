"""From the external torque to the wrench that causes it: the posterior of F in torque = −Jᵀ F + noise."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.monitor.tuning import TUNING

LEVERS = np.repeat([1.0, TUNING.reach], 3)
FORCES = np.geomspace(1, 1e4, 9)  # N
WIDE = 300.0  # N per kg of an unknown payload's std; a few times the arm's own weight


class Wrench(NamedTuple):
    """Force, then torque: (6,) and (6, 6) in the root's axes. `rotation` turns a link's axes into those."""

    mean: Array
    covariance: Array
    rotation: Array

    @property
    def local(self) -> Array:
        """The mean in the link's own axes."""
        return (self.mean.reshape(2, 3) @ self.rotation).ravel()


def link_frames(robot: Robot, position: Array) -> tuple[Array, Array]:
    """Return each link's Jᵀ (m, n, 6), at its origin and in the root's axes, and its rotation (m, 3, 3)."""
    model, data, joints = robot.model, robot.data, range(1, robot.model.njoints)
    pin.computeJointJacobians(model, data, robot.configuration(position))
    jacobians = [pin.getJointJacobian(model, data, j, pin.LOCAL_WORLD_ALIGNED).reshape(6, -1) for j in joints]
    rotations = np.array([data.oMi[joint].rotation for joint in joints])
    return robot.gathered(np.array(jacobians)).swapaxes(1, 2), rotations


def tool_frame(robot: Robot, tool: Tool, position: Array) -> tuple[Array, Array]:
    """Return the same for a tool: (n, 6) and (3, 3)."""
    jacobian = robot.frame_jacobian(position, tool.frame)
    return jacobian.T, pin.updateFramePlacement(robot.model, robot.data, tool.frame).rotation.copy()


def at_tool(robot: Robot, tool: Tool, position: Array, torque: Array, variance: Array) -> Wrench:
    """Return the wrench on the tool. Where the arm cannot feel a direction, that keeps its wide prior."""
    return _posterior(*tool_frame(robot, tool, position), WIDE * float(tool.unknown[0, 0]), torque, variance)


def at_touched_link(robot: Robot, position: Array, torque: Array, variance: Array) -> tuple[int, Wrench]:
    """Return the link whose wrench explains the torque with the most evidence, and that wrench."""
    jacobians, rotations = link_frames(robot, position)
    axes, strengths, _ = np.linalg.svd(jacobians * LEVERS / np.sqrt(variance)[:, None], full_matrices=False)
    gain = 1 + np.square(FORCES[:, None, None] * strengths)
    evidence = np.sum((torque / np.sqrt(variance) @ axes) ** 2 * (1 - 1 / gain) - np.log(gain), axis=2)
    size, link = np.unravel_index(evidence.argmax(), evidence.shape)
    force = TUNING.widening * FORCES.item(size)
    return int(link), _posterior(jacobians[link], rotations[link], force, torque, variance)


def felt_forces(robot: Robot, tool: Tool, position: Array, variance: Array, threshold: float) -> Array:
    """Return the least sudden force at the tool that is felt, in its best direction and in its worst."""
    whitened = tool_frame(robot, tool, position)[0][:, :3] / np.sqrt(variance)[:, None]
    weakest, _, strongest = np.linalg.eigvalsh(whitened.T @ whitened)
    with np.errstate(divide="ignore"):
        return np.sqrt(threshold / np.maximum([strongest, weakest * (weakest > 1e-9 * strongest)], 0))


def _posterior(jacobian: Array, rotation: Array, force: float, torque: Array, variance: Array) -> Wrench:
    weighted = jacobian.T / variance
    covariance = np.linalg.inv(weighted @ jacobian + np.diag((force * LEVERS) ** -2.0))
    return Wrench(-covariance @ (weighted @ torque), (covariance + covariance.T) / 2, rotation)
