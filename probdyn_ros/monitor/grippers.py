"""When a gripper begins to close or to open, which is when its load may change."""

import math

from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.other_joints import PositionReader
from probdyn_ros.signals.sample import Sample

TRAVEL = 0.02  # of the stroke; more than a jaw flexes, or a coarse encoder flickers
LEAST_STROKE = 0.02  # rad or m, for a joint whose limits are not known
PAUSE = 0.5  # s; a gripper that turns round sooner is still in the same stroke
AT_WORK = 60.0  # s for which a gripper that has moved is expected to move again


class Finger:
    """Follows one joint. Drivers report fingers in any unit, so its own positions may widen its `stroke`."""

    def __init__(self, stroke: float, position: float) -> None:
        self._stroke, self._anchor, self._last = stroke, position, position

    def travels(self, position: float) -> bool:
        """Take its next position. It takes two to show travel, since one may be garbled."""
        away, self._last = min(abs(position - self._anchor), abs(self._last - self._anchor)), position
        if away <= TRAVEL * max(self._stroke, abs(self._anchor)):
            return False
        self._stroke, self._anchor = max(self._stroke, abs(self._anchor)), position
        return True


class Grippers:
    """Follows the fingers in a stream, whoever publishes them. One that the URDF lacks may be on any tool."""

    def __init__(self, regressor: Regressor, settings: Settings) -> None:
        self._regressor, self._description = regressor, regressor.robot.description
        self._reader = PositionReader(regressor.roles.is_gripper, self._description.joints, settings)
        self._fingers: dict[str, tuple[Finger, list[int]]] = {}
        self._moved: dict[int, float] = {}

    def push(self, sample: Sample, time: float) -> list[tuple[int, bool]]:
        """Take a sample at the arm's `time`. Return each tool whose gripper moves, and if it just began."""
        moving = []
        for name, position in self._reader.read(sample):
            if name not in self._fingers:
                self._fingers[name] = Finger(self._stroke(name), position), self._tools(name)
            finger, tools = self._fingers[name]
            for tool in tools if finger.travels(position) else ():
                begins, self._moved[tool] = time > self._moved.get(tool, -math.inf) + PAUSE, time
                moving.append((tool, begins))
        return moving

    def at_work(self, time: float) -> list[Tool]:
        """Return the tools whose grippers have moved lately."""
        return [self._regressor.tools[tool] for tool, moved in self._moved.items() if time < moved + AT_WORK]

    def _stroke(self, name: str) -> float:
        joint = self._description.joints.get(name)
        return (
            joint.upper - joint.lower if joint and math.isfinite(joint.upper - joint.lower) else LEAST_STROKE
        )

    def _tools(self, name: str) -> list[int]:
        tools = [self._regressor.robot.movers[tool.joint] for tool in self._regressor.tools]
        if name not in self._description.joints:
            return list(range(len(tools)))
        hand = self._description.carrier(self._description.joints[name].child, tools)
        return [tools.index(hand)] if hand else []
