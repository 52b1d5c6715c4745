"""Clean frames go in, and knowledge comes out. `fit` and the online estimator both learn through this."""

from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.lag_search import better_lag
from probdyn_ros.learning.lesson import Lesson
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.rows import Cutter, Stretch
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

FINAL_ROUNDS = 4
LAG_ROUNDS = 3


class Learner:
    """Learns one run. Only one thread at a time may use it.

    Sums of squares cannot be filtered afterwards. So it keeps the run's opening, seeks the sensor's lag
    there, and learns the opening again if the lag was wrong.
    """

    def __init__(self, regressor: Regressor, settings: Settings, knowledge: Knowledge) -> None:
        self._regressor, self._settings = regressor.copy(), settings
        self._prior, self._cutter = Prior(self._regressor), Cutter(settings)
        self._begin(knowledge, TUNING.new_run if knowledge.knows_motion and settings.friction_drift else 0.0)

    def _begin(self, knowledge: Knowledge, jump: float = 0.0) -> None:
        self._before = self._flushed = knowledge
        self._jump = jump
        self._lesson = self._lesson_from(knowledge)
        self._opening: list[Stretch] = []
        self._searches = list(TUNING.lag_seconds)
        self._searched = 0.0

    @property
    def knowledge(self) -> Knowledge:
        """What has been learned so far."""
        return self._lesson.knowledge

    def push(self, frame: Frame, load: Array | None = None) -> None:
        """Take a frame, with NaN for efforts that are not to be learned, and its loads (N, 10 tools)."""
        load = np.zeros((len(frame.time), len(self._regressor.load_columns))) if load is None else load
        for stretch in self._cutter.push(frame, load):
            self._learn(stretch)

    def flush(self) -> None:
        """Learn what is held, and solve to the end."""
        for stretch in self._cutter.flush():
            self._learn(stretch)
        if self.knowledge is not self._flushed:
            if self._searches and self._moved > max(1.5 * self._searched, TUNING.lag_seconds[0]):
                self._seek_lag()
            self._lesson.solve(FINAL_ROUNDS)
        self._flushed = self.knowledge

    def doubt_friction(self, share: float) -> None:
        """Take friction and the zeros to have jumped, by about this share."""
        self.flush()
        self._begin(self.knowledge, share)

    def doubt_arm(self, directions: Array) -> None:
        """Take θ to have moved, by `directions` (p, k) times a standard normal vector."""
        self.flush()
        self._begin(self.knowledge.doubted(directions))

    @property
    def _moved(self) -> float:
        return self.knowledge.moving_seconds - self._before.moving_seconds

    def _lesson_from(self, knowledge: Knowledge) -> Lesson:
        return Lesson(self._regressor, self._settings, self._prior, knowledge, self._jump)

    def _learn(self, stretch: Stretch) -> None:
        known = self.knowledge
        self._lesson.learn(stretch)
        if self._searches and self.knowledge is not known and self._moved:
            self._opening.append(stretch)
            if self._moved >= self._searches[0]:
                del self._searches[0]
                self._seek_lag()
            if len(self._opening) * TUNING.stretch > 2 * TUNING.lag_seconds[-1]:
                self._searches = []
        if not self._searches:
            self._opening = []

    def _seek_lag(self) -> None:
        self._searched = self._moved
        for _ in range(LAG_ROUNDS):
            known = self.knowledge
            mean = known.belief(self._regressor).mean
            lag = better_lag(self._regressor, known.evidence, mean, known.lag, self._opening)
            if lag is None:
                return
            self._lesson = self._lesson_from(replace(self._before, lag=lag))
            for stretch in self._opening:
                self._lesson.learn(stretch)
