"""Joints whose publisher starts after those of the others."""

import math
from collections.abc import Iterable, Sequence

from probdyn_ros.base.limits import MAX_JOINTS
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import arm_joints
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.joints import MOST_LAYOUTS, enough_samples
from probdyn_ros.signals.sample import Sample


class LateJoints:
    """Listens for those of the `candidates` that a robot lacks. None is wanted if the settings name joints.

    `joints` are the robot's and all that have been heard since, for as long as the first were. Those of
    them that the robot lacks, and that are no gripper's fingers, are `left_out`.
    """

    def __init__(self, robot: Robot, candidates: Sequence[str], settings: Settings) -> None:
        self.joints = list(robot.joints)
        self.left_out: list[str] = []
        self._robot, self._candidates, self._settings = robot, candidates, settings
        self._awaited: dict[str, list[Sample]] = {
            name: [] for name in candidates if not settings.joints and name not in robot.joints
        }
        self._columns: dict[tuple[str, ...], list[tuple[int, str]]] = {}

    def push(self, sample: Sample) -> bool:
        """Take a sample, and return whether `left_out` has grown."""
        if not self._awaited or len(sample.position) != len(sample.names):
            return False
        heard = []
        for column, name in self._awaited_columns(tuple(sample.names)):
            if name in self._awaited and math.isfinite(sample.position[column]):
                self._awaited[name].append(sample)
                if enough_samples(self._awaited[name]):
                    del self._awaited[name]
                    heard.append(name)
        if not heard:
            return False
        self.joints += heard
        robot, before = self._robot, self.left_out
        whole = Robot(robot.urdf, self.joints, robot.gravity)
        self.left_out = [name for name in arm_joints(whole) if name not in robot.joints]
        return len(self.left_out) > len(before)

    def _awaited_columns(self, names: tuple[str, ...]) -> list[tuple[int, str]]:
        if names not in self._columns:
            if len(self._columns) >= MOST_LAYOUTS:
                self._columns.clear()
            known = self._settings.urdf_names(names, self._candidates)
            self._columns[names] = [each for each in enumerate(known) if each[1] in self._awaited]
        return self._columns[names]


def with_late_joints(
    robot: Robot, candidates: Sequence[str], samples: Iterable[Sample], settings: Settings, seconds: float
) -> list[str]:
    """Return the robot's joints, with those of the arm that join in the next `seconds` of `samples`."""
    wanted = set(arm_joints(Robot(robot.urdf, candidates)) if len(candidates) <= MAX_JOINTS else candidates)
    late, start = LateJoints(robot, candidates, settings), None
    for sample in samples:
        stamp = sample.stamp or sample.arrival or 0
        start = stamp if start is None else start
        if wanted.issubset(late.joints) or abs(stamp - start) > seconds * 1e9:
            break
        late.push(sample)
    return late.joints if late.left_out else list(robot.joints)
