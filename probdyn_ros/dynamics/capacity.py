"""Whether an arm could carry a load at all, judged from its URDF."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.robot import Robot

GENTLE = 1.0  # rad/s²; it bounds a load where gravity does not, as on a SCARA
HEAVIEST = 10_000.0  # kg; it bounds a load that sits on every axis


def check_load(robot: Robot, body: int, parameters: Array, name: str) -> None:
    """Raise if in most poses a load would by itself take more than a joint's strength to hold and move.

    `parameters` (10,) are about the joint of the robot's `body`, and `name` is what a message calls the load.
    An arm carries its rated load in every pose and beside its own weight, so that is never refused.
    """
    robot, count = robot.copy(), len(robot.joints)
    strength = prior.strength(robot)
    poses = np.repeat(prior.probe_poses(robot)[:, None], count + 1, axis=1)
    pushes = np.broadcast_to(np.vstack([np.zeros(count), np.diag(GENTLE * robot.unit)]), poses.shape)
    rows = robot.regressor(poses, np.zeros(poses.shape), pushes)[..., 10 * body : 10 * body + 10]
    with np.errstate(all="ignore"):
        torque = rows @ parameters
        moving = np.diagonal(torque[:, 1:] - torque[:, :1], axis1=1, axis2=2)
        needed = np.median(np.abs(torque[:, 0]) + np.abs(moving), axis=0)
    if not np.isfinite(needed).all():
        raise ProbdynError(f"{name} is too large to give a finite torque: give it in kg, m and kg·m²")
    joint = int(np.argmax(needed / strength))
    if needed[joint] > strength[joint]:
        unit = "N" if robot.prismatic[joint] else "N·m"
        raise ProbdynError(
            f"the arm cannot carry {name}, which in most poses needs {needed[joint]:.3g} {unit} or more at "
            f"{robot.joints[joint]!r}, where the URDF suggests {strength[joint]:.3g} at most: "
            "give it in kg, m and kg·m², or correct that joint's effort limit"
        )
    if parameters[0] > HEAVIEST:
        raise ProbdynError(f"no arm can carry {name}: give it in kg")
