"""From the external torque to the wrench that causes it: the posterior of F in torque = −Jᵀ F + noise.

The prior is that of a force near the tool's tip. The evidence chooses its scale, so a direction in which the
arm can hardly feel stays quiet until the torque calls for a force that large.
"""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.inference.regression import inverse_root
from probdyn_ros.monitor.tuning import TUNING

ORIGIN = np.zeros(3)
SCALES = np.geomspace(1e-2, 1e2, 17)  # of the tool's usual force
ROOM = 2.0  # times the most likely scale, since a prior that only just fits would shrink the force
WIDE = 10.0  # the scale that bounds what the arm cannot feel


class Wrench(NamedTuple):
    """Force, then torque: (6,) and (6, 6) in the root's axes. `rotation` turns a link's axes into those."""

    mean: Array
    covariance: Array
    rotation: Array

    @property
    def local(self) -> Array:
        """The mean in the link's own axes."""
        return (self.mean.reshape(2, 3) @ self.rotation).ravel()

    @property
    def local_std(self) -> Array:
        """The std (6,) in the link's own axes."""
        blocks = np.array([self.covariance[:3, :3], self.covariance[3:, 3:]])
        return np.sqrt((blocks @ self.rotation * self.rotation).sum(axis=1)).ravel()


def wrench_root(point: Array, lever: float) -> Array:
    """Return a root (6, 6) of the covariance of the wrench of a unit force, about `lever` m from a point."""
    root = np.diag([1.0, 1.0, 1.0, lever, lever, lever])
    root[3:, :3] = pin.skew(point)
    return root


_AT_ORIGIN = np.array([wrench_root(ORIGIN, TUNING.reach * share) for share in (1 / 3, 1 / 3, 3)])
_SQUARES = SCALES[:, None, None] ** 2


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
    """Return the wrench on the tool: a force close to its tip or to its origin, or else any wrench."""
    jacobian, rotation = tool_frame(robot, tool, position)
    roots = tool.usual_force * _AT_ORIGIN
    roots[0, 3:, :3] = pin.skew(tool.usual_force * rotation.dot(tool.tip))
    return Wrench(*_posterior(jacobian, roots, torque, variance)[1:], rotation)


def at_touched_link(
    regressor: Regressor, position: Array, torque: Array, variance: Array
) -> tuple[int, Wrench]:
    """Return the link whose wrench explains the torque with the most evidence, and that wrench."""
    jacobians, rotations = link_frames(regressor.robot, position)
    root = regressor.mount.usual_force * wrench_root(ORIGIN, TUNING.reach)
    link, mean, covariance = _posterior(jacobians, root, torque, variance)
    return link, Wrench(mean, covariance, rotations[link])


def force_distance(
    regressor: Regressor, position: Array, torque: Array, covariance: Array
) -> tuple[float, float]:
    """Split a torque's squared Mahalanobis distance: into the most that one force explains, and the rest."""
    columns = list(link_frames(regressor.robot, position)[0][:, :, :3])
    for tool in regressor.tools:
        jacobian, rotation = tool_frame(regressor.robot, tool, position)
        columns.append(jacobian @ wrench_root(rotation @ tool.tip, 0.0)[:, :3])
    whiten = inverse_root(covariance)
    axes, strengths, _ = np.linalg.svd(whiten @ np.array(columns), full_matrices=False)
    whitened = whiten @ torque
    force = np.sum((whitened @ axes) ** 2, axis=1, where=strengths > 1e-3 * strengths.max()).max()
    return float(force), float(whitened @ whitened - force)


def felt_forces(robot: Robot, tool: Tool, position: Array, variance: Array, threshold: float) -> Array:
    """Return the least sudden force at the tool that is felt, in its best direction and in its worst."""
    whitened = tool_frame(robot, tool, position)[0][:, :3] / np.sqrt(variance)[:, None]
    weakest, _, strongest = np.linalg.eigvalsh(whitened.T @ whitened)
    with np.errstate(divide="ignore"):
        return np.sqrt(threshold / np.maximum([strongest, weakest * (weakest > 1e-9 * strongest)], 0))


def _posterior(jacobians: Array, roots: Array, torque: Array, variance: Array) -> tuple[int, Array, Array]:
    """Of several Jᵀ (m, n, 6) or priors (m, 6, 6), return the most likely one, and its posterior.

    Small torques do not show that a force which the arm cannot feel is small too. So the covariance is the
    mean's squared error under a wide prior.
    """
    columns = jacobians @ roots
    weighted = columns.swapaxes(1, 2) / (TUNING.typical * variance)
    strengths, axes = np.linalg.eigh(weighted @ columns)
    strengths, pull = np.maximum(strengths, 0), -((weighted @ torque)[:, None] @ axes)[:, 0]
    gains = 1.0 + _SQUARES * strengths
    evidence = (_SQUARES * pull**2 / gains - np.log(gains)).sum(axis=2)
    evidence[:, 1:] -= 2 * TUNING.decisive if roots.ndim == 3 else 0  # few joints cannot tell priors apart
    scale, best = divmod(int(evidence.argmax()), len(axes))
    axes, precision = (roots @ axes)[best], strengths[best] + (ROOM * SCALES[scale]) ** -2
    wide = np.minimum(precision, strengths[best] + WIDE**-2)
    mean = axes.dot(pull[best] / precision)
    shrunk = mean - axes.dot(pull[best] / wide)
    return best, mean, (axes / (TUNING.typical * wide)).dot(axes.T) + shrunk[:, None] * shrunk
