"""Motion outside the poses and speeds that were learned."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.model.experience import Experience

RECENT = 3.0  # s for which an excursion is worth a warning
KINDS = ("poses", "speeds")


class Excursions:
    """Remembers when each joint was last outside the learned poses, and the learned speeds."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], float] = {}

    def watch(
        self, robot: Robot, experience: Experience, time: float, position: Array, velocity: Array
    ) -> None:
        """Take states (N, n) at `time`, in s."""
        for kind, joint in np.argwhere(experience.leaves(robot, position, velocity)):
            self._last[KINDS[kind], robot.joints[joint]] = time

    def lines(self, subject: str, time: float) -> tuple[str, ...]:
        """Return a warning about `subject` if it has lately been outside."""
        lately = sorted(key for key, last in self._last.copy().items() if last > time - RECENT)
        names = {kind: ", ".join(repr(joint) for each, joint in lately if each == kind) for kind in KINDS}
        what = " and ".join(f"{kind} of {joints}" for kind, joints in names.items() if joints)
        return (f"{subject} is outside the learned {what}, so the torque is less sure",) if what else ()
