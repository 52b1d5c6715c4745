"""Where an arm carries its payload."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import unknown_name
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.inference.gaussian import Gaussian


class Payload(NamedTuple):
    """What has been added to the tool since the arm was first learned, so negative if a load has gone.

    `center` (3,) in m and `inertia` (3, 3) about it are in the frame of `link`; both are zero while the mass
    cannot be told from zero. `parameters` (10,) is the same about the tool's joint.
    """

    link: str
    mass: float
    mass_std: float
    center: Array
    inertia: Array
    parameters: Array


class Tool:
    """The named link, or else the end of the longest chain, leaving out a gripper's fingers."""

    def __init__(self, robot: Robot, link: str = "") -> None:
        bodies = {f.name: f for f in robot.model.frames if f.type == pin.FrameType.BODY and f.parentJoint > 0}
        self.link = link or robot.links[_last_joint(robot)]
        if self.link not in bodies:
            raise unknown_name("moving link for the setting 'tool_link'", self.link, bodies)
        self.joint: int = bodies[self.link].parentJoint - 1
        self._placement = pin.SE3(bodies[self.link].placement)

    def payload(self, belief: Gaussian) -> Payload:
        """Describe a belief about the payload's ten parameters."""
        mass, std = float(belief.mean[0]), float(belief.std[0])
        if abs(mass) <= 2 * std:
            return Payload(self.link, mass, std, np.zeros(3), np.zeros((3, 3)), belief.mean)
        body = self._placement.actInv(pin.Inertia.FromDynamicParameters(np.sign(mass) * belief.mean))
        return Payload(self.link, mass, std, body.lever.copy(), np.sign(mass) * body.inertia, belief.mean)


def _last_joint(robot: Robot) -> int:
    parents = list(robot.model.parents)
    last = int(np.argmax([len(chain) for chain in robot.model.supports]))
    hand = parents[last]
    is_finger = len(robot.model.supports[last]) > 7 and robot.prismatic[last - 1]
    siblings = parents.count(hand) > 1 and len(robot.model.supports[hand]) > 3
    return (hand if is_finger or siblings else last) - 1
