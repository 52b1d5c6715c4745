"""From samples as they come to frames of smoothed motion."""

from collections.abc import Iterable, Iterator

import numpy as np

from probdyn_ros.base.arrays import Array, table_of
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Motion, Sample
from probdyn_ros.signals.smoother import Frame, Smoother
from probdyn_ros.signals.stream import Row, StreamGuard

ONLINE_PERIOD = 0.04  # s of samples per frame; array work on fewer rows is mostly overhead
OFFLINE_PERIOD = 0.5


class Kinematics:
    """Validates and smooths a stream. The stamps alone decide where frames end, so a replay repeats a run."""

    def __init__(self, robot: Robot, settings: Settings, period: float = ONLINE_PERIOD) -> None:
        self.guard = StreamGuard(robot, settings)
        self._smoother = Smoother(len(robot.joints), settings.half_width)
        self._period = period
        self._rows: list[Row] = []
        self._due = 0.0
        self._last = 0.0
        self._step = np.inf

    @property
    def trusts_velocity(self) -> Array:
        """Whose reported velocity has lately agreed with the position, shape (n,)."""
        return self._smoother.trusts_velocity

    def frames(self, samples: Iterable[Sample]) -> Iterator[Frame]:
        """Yield the frames of a whole stream."""
        for sample in samples:
            for row in self.guard.push(sample):
                yield from self.take(row)
        for row in self.guard.flush():
            yield from self.take(row)
        yield from self.finish()

    def take(self, row: Row, may_end: bool = True) -> list[Frame]:
        """Take one of the guard's rows, and return the frames that it completes, if it `may_end` one."""
        frames = []
        step, self._last = row.time - self._last, row.time
        if row.restart or (step > 2 * self._smoother.half_width and step > 5 * self._step):
            frames += self.finish()
        self._step = np.inf if row.restart else step
        self._rows.append(row)
        if may_end and row.time >= self._due:
            self._due = max(self._due, row.time - self._period / 2) + self._period
            frames += self._smooth()
        return frames

    def finish(self) -> list[Frame]:
        """Return the frames of all the rows that are held, as at the end of a run."""
        frames, last = self._smooth(), self._smoother.finish()
        return [*frames, last] if last else frames

    def _smooth(self) -> list[Frame]:
        rows, self._rows = self._rows, []
        if not rows:
            return []
        flat: list[float] = []
        for row in rows:
            flat += (row.time, *row.position, *row.velocity, *row.acceleration, *row.effort)
        table = table_of(flat, len(rows))
        frame = self._smoother.extend(np.array([row.stamp for row in rows], np.int64), table)
        return [frame] if frame else []


def smoothed_motion(samples: Iterable[Sample], robot: Robot, settings: Settings) -> Motion:
    """Return a whole stream as the estimator sees it, with time counted on from the first stamp."""
    kinematics = Kinematics(robot, settings, OFFLINE_PERIOD)
    frames = list(kinematics.frames(samples))
    kinematics.guard.check_stamps()
    if not frames:
        raise ProbdynError(f"no sample has a position for each of {', '.join(robot.joints)}: check the names")
    whole = Frame.join(frames)
    time = whole.time - whole.time[0] + whole.stamp[0] / 1e9
    effort = None if np.isnan(whole.effort).all() else whole.effort
    return Motion(robot.joints, time, whole.position, whole.velocity, whole.acceleration, effort)
