"""When has the arm hit something, and which way should it give?

To stop is not enough, since the arm would go on pushing with the force that it had when it stopped. So the
setpoint gives way along the external torque until that has gone. This needs no guess of where it was hit.
`probdyn_controllers/core/src/reflex.cpp` does the same, and one table of cases tests both.
"""

from enum import Enum, auto

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.fault import Cause, Fault, blame
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import BODY, usual_force
from probdyn_ros.settings.controller import ControllerSettings

USUAL_FORCES = 2.0  # the default threshold; neither a usual load nor a real arm's model error reaches it
BEYOND_DOUBT = 10.0  # stds that a force must also reach, unless the user has given the threshold
TOUCH_RADIUS = 0.15  # m beyond the last link's origin at which it may be touched
GIVE_WAY, BACK_OFF = 0.05, 0.1  # joint units that the joint with the most torque goes at most
GONE = 0.1  # of the torque at the hit
SHORTEST_PUSH = 0.1  # s; the arm first bounces off, and would then come back
LONGEST_PUSH = 0.5  # s; a force that follows the arm, as a weight does, never goes
DOWNWARD = 0.7  # of the force; that may be a load, with which a floating arm would fall
SOFT = 0.25  # of the stiffness, after a hit
LASTS = 0.1  # s for which a force counts, unless it is felt again


class Phase(Enum):
    """`PUSHING` lasts until the force has gone. Only a reaction that asks for it then leads to `FLOATING`."""

    IDLE = auto()
    PUSHING = auto()
    HOLDING = auto()
    FLOATING = auto()


class Reflex:
    """`way` (n,) is the travel by which the setpoint gives way at most. `firmness` scales the stiffness."""

    def __init__(self, robot: Robot, settings: ControllerSettings) -> None:
        self._robot, self._reach, self._usual_force = robot, _reach(robot), usual_force(robot)
        self.phase, self.firmness, self.way = Phase.IDLE, 1.0, np.zeros(len(robot.joints))
        self._force, self._torque, self._unfelt = np.zeros(3), self.way, LASTS
        self._age, self._push, self._is_clear = 0.0, 0.0, False
        self._reaction = settings.reflex_reaction
        self.set(settings)

    @property
    def is_touched(self) -> bool:
        """Whether a force has just been felt."""
        return self._unfelt < LASTS

    def set(self, settings: ControllerSettings) -> None:
        """Take other thresholds, or another reaction to the next hit."""
        torque = settings.per_joint("reflex_torque", self._robot.joints)
        self._settings, self._most_force = settings, settings.reflex_force or USUAL_FORCES * self._usual_force
        self._most_torque = np.where(torque > 0, torque, self._most_force * self._reach)

    def feel(self, force: Array, covariance: Array, torque: Array) -> None:
        """Take the world's force (3,) in the root's axes, its covariance, and the external torque (n,)."""
        self._force, self._torque, self._unfelt = force, torque, 0.0
        self._is_clear = bool((force @ force) ** 2 > BEYOND_DOUBT**2 * (force @ covariance @ force))

    def advance(self, seconds: float) -> None:
        """Move on by one step."""
        self._unfelt += seconds
        self._age += seconds
        if self.phase is Phase.IDLE:
            self.firmness = min(self.firmness + seconds / self._settings.model_ramp, 1.0)

    def check(self, may_float: bool) -> Fault | None:
        """Return the fault if the arm has just hit something, and begin to react."""
        if self.phase is not Phase.IDLE or not self.is_touched or not self._torque.any():
            return None
        size, is_over = np.linalg.norm(self._force), np.abs(self._torque) > self._most_torque
        is_forced = size > self._most_force and (self._is_clear or self._settings.reflex_force > 0)
        if not (is_forced or is_over.any()):
            return None
        robot, self._reaction = self._robot, self._settings.reflex_reaction
        may_be_load = self._force @ robot.gravity > DOWNWARD * size * np.linalg.norm(robot.gravity)
        if self._reaction == "float" and (may_be_load or not may_float):
            self._reaction = "hold"
        along = self._torque * robot.unit
        far = BACK_OFF if self._reaction == "back_off" else GIVE_WAY
        self.way = far * robot.unit * along / np.abs(along).max()
        self.phase, self.firmness, self._age, self._push = Phase.PUSHING, SOFT, 0.0, self.way @ self._torque
        return Fault(Cause.HIT) if is_forced else blame(Cause.JOINT_HIT, robot.joints, is_over)

    def is_free(self) -> bool:
        """Return whether the setpoint should stop giving way just now."""
        if self.phase is not Phase.PUSHING or self._age < SHORTEST_PUSH:
            return False
        has_gone = not self.is_touched or self.way @ self._torque < GONE * self._push
        if self._age > LONGEST_PUSH or (has_gone and self._reaction != "back_off"):
            self.phase = Phase.FLOATING if self._reaction == "float" else Phase.HOLDING
        return self.phase is not Phase.PUSHING

    def hold(self) -> None:
        """Stop floating."""
        if self.phase is Phase.FLOATING:
            self.phase = Phase.HOLDING

    def clear(self) -> None:
        """Watch for the next hit."""
        self.phase = Phase.IDLE


def _reach(robot: Robot) -> Array:
    """Return the longest lever (n,) that a force on the links has about each joint, or 1 if it slides."""
    model, coupling = robot.model, np.abs(robot.coupling)
    lengths = np.zeros(model.njoints)
    for frame in model.frames:
        if frame.type == BODY:
            distance = np.linalg.norm(frame.placement.translation)
            lengths[frame.parentJoint] = max(lengths[frame.parentJoint], distance)
    strokes = np.where(robot.slides, coupling @ np.minimum(robot.upper - robot.lower, 1.0), 0.0)
    for joint in range(model.njoints - 1, 0, -1):
        parent, offset = model.parents[joint], np.linalg.norm(model.jointPlacements[joint].translation)
        lengths[parent] = max(lengths[parent], lengths[joint] + offset + strokes[joint - 1])
    return np.where(robot.slides, 1.0, lengths[1:] + TOUCH_RADIUS) @ coupling
