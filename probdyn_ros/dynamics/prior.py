"""What the URDF alone suggests: the prior spread of the links' parameters, and the joints' strength."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot

MASS_SPREAD = 0.3
LEAST_MASS = 0.5  # kg; lighter links are doubted as much as one of this mass
LEAST_RADIUS = 0.12  # m; how far from its place a link's unknown mass may lie
MASS_PER_LENGTH = 10.0  # kg/m; the guess for a link without an inertia
PAYLOAD_SHARE = 0.15  # of the arm's mass; the std of an unknown payload
BRISK = 5.0  # rad/s²
MOST_RESERVE = 30  # an effort limit of more times what the arm itself needs is a placeholder
POWERS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])  # of length, in each link parameter


def lacks_inertia(robot: Robot) -> Array:
    """Return which links (m,) have no mass in the URDF."""
    return robot.parameters[::10] < 1e-3


def link_std(robot: Robot) -> Array:
    """Return the prior std of each link's parameters, shape (m, 10)."""
    length, unknown = _lengths(robot), lacks_inertia(robot)
    mass = np.maximum(_masses(robot), LEAST_MASS) * np.where(unknown, 1.0, MASS_SPREAD)
    radius = np.maximum(LEAST_RADIUS, length * np.where(unknown, 0.6, 0.2))
    return mass[:, None] * radius[:, None] ** POWERS


def payload_std(robot: Robot) -> Array:
    """Return the prior std of an unknown payload's parameters, shape (10,)."""
    return max(PAYLOAD_SHARE * _masses(robot).sum(), LEAST_MASS) * LEAST_RADIUS**POWERS


def torque_scale(robot: Robot) -> Array:
    """Return a large torque for each joint (n,): its effort limit, if it has a plausible one."""
    needed = _needed_torque(robot)
    plausible = (robot.effort_limit < MOST_RESERVE * needed.max()) & (robot.effort_limit > 0.1 * needed)
    # Without a limit to go by, a light wrist gets a drive that suits its own link.
    return np.where(plausible, robot.effort_limit, np.maximum(2 * needed, 0.02 * needed.max()))


def guessed_torque_scale(robot: Robot) -> Array:
    """Return a large torque for each joint (n,) from the links alone, with a floor for light wrists."""
    needed = _needed_torque(robot)
    return np.maximum(2 * needed, 0.3 * needed.max())


def strength(robot: Robot) -> Array:
    """Return the most torque that each joint (n,) may have: its effort limit, if that can hold the arm up."""
    weight = np.max([np.abs(robot.gravity_torque(q)) for q in probe_poses(robot)], axis=0)
    is_given = np.isfinite(robot.effort_limit) & (robot.effort_limit > weight)
    limit = np.minimum(robot.effort_limit, MOST_RESERVE * _needed_torque(robot).max())
    return limit if is_given.all() else np.where(is_given, limit, guessed_torque_scale(robot))


def probe_poses(robot: Robot) -> Array:
    """Return poses (24, n) that are spread over all angles, and over 0.6 m of each slide."""
    waves = np.sin(np.outer(np.arange(24), np.sqrt(np.arange(2, len(robot.joints) + 2))))
    return waves * np.where(robot.prismatic, 0.3, 3)


def _needed_torque(robot: Robot) -> Array:
    """The most that each joint needs to hold the arm and accelerate it briskly, over the probe poses."""
    guessed = robot.parameters.reshape(-1, 10).copy()
    bodies = np.outer(_masses(robot), LEAST_RADIUS**POWERS * [1, 0, 0, 0, 1, 0, 1, 0, 0, 1])
    guessed[lacks_inertia(robot)] = bodies[lacks_inertia(robot)]
    arm = robot.copy(guessed.ravel())
    needed = [np.abs(arm.gravity_torque(q)) + BRISK * np.diag(arm.mass_matrix(q)) for q in probe_poses(robot)]
    return np.maximum(np.max(needed, axis=0), 1e-3)


def _lengths(robot: Robot) -> Array:
    """The distance from each joint to its farthest child joint or fixed link."""
    lengths = np.zeros(robot.model.njoints)
    for parent, placement in zip(robot.model.parents, robot.model.jointPlacements, strict=True):
        lengths[parent] = max(lengths[parent], float(np.linalg.norm(placement.translation)))
    for frame in robot.model.frames:
        distance = float(np.linalg.norm(frame.placement.translation))
        lengths[frame.parentJoint] = max(lengths[frame.parentJoint], distance)
    return lengths[1:]


def _masses(robot: Robot) -> Array:
    guess = np.maximum(MASS_PER_LENGTH * _lengths(robot), 2 * LEAST_MASS)
    return np.where(lacks_inertia(robot), guess, robot.parameters[::10])
