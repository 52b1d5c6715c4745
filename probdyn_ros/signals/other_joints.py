"""The joints of a stream that are not the arm's own: a gripper's, and those that the model holds at zero."""

import logging
import math
from collections.abc import Callable, Collection
from functools import lru_cache

from probdyn_ros.dynamics.robot import SLIDE, Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.joints import MOST_LAYOUTS
from probdyn_ros.signals.sample import Sample

STRAY = 0.02  # joint units from where it is held, which change a torque by as little

log = logging.getLogger(__name__)


class PositionReader:
    """Picks the positions of the `wanted` joints from samples, under the names of the `known` ones."""

    def __init__(self, wanted: Callable[[str], bool], known: Collection[str], settings: Settings) -> None:
        @lru_cache(MOST_LAYOUTS)
        def columns(names: tuple[str, ...]) -> list[tuple[int, str]]:
            return [each for each in enumerate(settings.urdf_names(names, known)) if wanted(each[1])]

        self._columns = columns

    def read(self, sample: Sample) -> list[tuple[str, float]]:
        """Return the names and the positions that are finite."""
        columns, position = self._columns(tuple(sample.names)), sample.position
        if not columns or len(position) != len(sample.names):
            return []
        return [
            (name, float(position[column])) for column, name in columns if math.isfinite(position[column])
        ]


class HeldJoints:
    """Watches the joints that bear on the model's torque, and that it takes to stay at zero."""

    def __init__(self, robot: Robot, roles: Roles, settings: Settings) -> None:
        self._may_stand_anywhere, self._joints = roles.held(robot.joints), robot.description.joints
        self._reader = PositionReader(self._may_stand_anywhere.__contains__, self._joints, settings)
        self._places: dict[str, float] = {}
        self._strayed: set[str] = set()

    def push(self, sample: Sample) -> None:
        """Take a sample."""
        for name, position in self._reader.read(sample) if self._may_stand_anywhere else ():
            place = self._places.setdefault(name, position if self._may_stand_anywhere[name] else 0.0)
            if abs(position - place) > STRAY * (SLIDE if self._joints[name].kind == "prismatic" else 1):
                self._strayed.add(name)

    def log(self) -> None:
        """Log the `warnings`, as at the end of a recording."""
        for warning in self.warnings():
            log.warning("%s", warning)

    def warnings(self) -> tuple[str, ...]:
        """Return a line about those that have moved, and one about those that were never heard of."""
        lines = []
        if strayed := [repr(name) for name in self._may_stand_anywhere if name in self._strayed]:
            lines.append(
                f"the model holds {', '.join(strayed)} at zero, but the joint states do not, so its torque "
                "may be wrong: learn a new model with all the joints that move, in any setting 'joints' too"
            )
        if unheard := [repr(name) for name in self._may_stand_anywhere if name not in self._places]:
            lines.append(
                f"weight rides on {', '.join(unheard)}, which the joint states lack, so the model assumes a "
                "position of zero: report it, or if that is right, give it the role 'fixed' in 'joint_roles'"
            )
        return tuple(lines)
