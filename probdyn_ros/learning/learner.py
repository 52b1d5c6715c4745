"""Labelled frames go in, and knowledge comes out. `fit` and the online estimator both learn through this."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.force_search import ForceSearch
from probdyn_ros.learning.hindsight import Hindsight
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.lag_search import better_lag
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.segments import Segment, Segmenter
from probdyn_ros.learning.tilt_search import better_gravity
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.learning.update import SequentialUpdate
from probdyn_ros.model.lag import Lag
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

FINAL_ROUNDS = 4
SEARCH_ROUNDS = 4
CATCH_UP = 100  # segments times joints that a call of `work` may learn beyond the new ones: about 0.25 s

Task = Iterator[Segment]  # it yields each segment that it has learned


class Learner:
    """Learns one run. `knowledge` is what has been learned so far.

    Sums of squares cannot be mended afterwards. So it keeps the run's opening, and learns that again if the
    sensor's lag or the base's tilt was wrong, or if a steady force acted that the young model could not tell
    from the arm. `retracted` has the times from and to which it has found such a force.

    That can take seconds, so it is spread over several calls of `work`, and no call takes long.
    """

    def __init__(self, regressor: Regressor, settings: Settings, knowledge: Knowledge) -> None:
        self._regressor, self._settings = regressor.copy(), settings
        self._prior, self._segmenter = Prior(self._regressor), Segmenter(settings)
        self.retracted: list[tuple[float, float]] = []
        self._tasks: deque[Task] = deque()
        self._new = 0
        self._begin(knowledge, knowledge.step_between_runs(settings))

    def _begin(self, knowledge: Knowledge, drift_step: Array | float) -> None:
        self.knowledge = self._before = self._flushed = knowledge
        self._drift_step = drift_step
        self._update = SequentialUpdate(self._regressor, self._settings, self._prior, knowledge, drift_step)
        self._opening: list[Segment] = []
        self._searches = list(TUNING.search_seconds)
        self._searched = 0.0
        is_first = not (knowledge.knows_motion or knowledge.evidence.inherited)
        self._forces = ForceSearch(self._regressor.copy()) if is_first else None

    def push(self, frame: Frame, load: Array, free: Array) -> None:
        """Take a frame, its loads (N, 10 tools), and which of its rows (N,) are `free` of contact."""
        for segment in self._segmenter.push(frame, load, free):
            self._tasks.append(self._learn(segment))
            self._new += 1

    def work(self) -> None:
        """Learn as many segments as have come since the last call, and a few more if it is behind."""
        self._work(self._new + CATCH_UP / len(self._regressor.robot.joints))

    def flush(self) -> None:
        """Learn all that is held, and solve to the end."""
        self._tasks += [*map(self._learn, self._segmenter.flush()), self._conclude()]
        self._work(math.inf)

    def allow_change(self, drift_std: Array, std: Array | None) -> None:
        """Take the drift to have stepped by these stds (3 n,), and perhaps θ too, by those (p,)."""
        self.flush()
        self._begin(self.knowledge if std is None else self.knowledge.inflated(np.diag(std)), drift_std)

    @property
    def _moved(self) -> float:
        return self.knowledge.moving_seconds - self._before.moving_seconds

    def _work(self, segments: float) -> None:
        self._new = 0
        while self._tasks and segments > 0:
            if next(self._tasks[0], None) is None:
                self._tasks.popleft()
            else:
                segments -= 1

    def _learn(self, segment: Segment) -> Task:
        self._update.learn(segment)
        known, self.knowledge = self.knowledge, self._update.knowledge
        yield segment
        if not self._searches:
            self._opening, self._forces = [], None
            return
        if self.knowledge is not known and self._moved:
            self._opening.append(segment)
        if self._forces and self._forces.add(segment):
            yield from self._seek_force()
        if self._moved >= self._searches[0]:
            del self._searches[0]
            yield from self._seek_lag_and_tilt()
        if len(self._opening) * TUNING.segment > 2 * TUNING.search_seconds[-1]:
            self._searches = []

    def _conclude(self) -> Task:
        if self.knowledge is not self._flushed:
            yield from self._seek_force()
            if self._searches and self._moved > max(1.5 * self._searched, TUNING.search_seconds[0]):
                yield from self._seek_lag_and_tilt()
            self._update.solve(FINAL_ROUNDS)
        self.knowledge = self._flushed = self._update.knowledge

    def _seek_force(self) -> Task:
        if self._forces and (span := self._forces.find(self.knowledge.evidence)):
            kept = [each for each in self._opening if each.time[-1] < span[0] or each.time[0] > span[1]]
            if len(kept) < len(self._opening):
                self.retracted.append(span)
                self._opening, self._searches, self._searched = kept, list(TUNING.search_seconds), 0.0
                yield from self._learn_again(self._before.lag, self._before.gravity)

    def _seek_lag_and_tilt(self) -> Task:
        self._searched = self._moved
        seeks_tilt = self._moved >= TUNING.warm_up  # over fewer poses, a model's own error looks like a tilt
        for _ in range(SEARCH_ROUNDS if self._opening else 0):
            opening = Hindsight(self._regressor, known := self.knowledge, self._opening)
            if seeks_tilt and (gravity := better_gravity(opening, self._before.gravity)) is not None:
                yield from self._learn_again(known.lag, gravity)
            elif (lag := better_lag(opening)) is not None:
                yield from self._learn_again(lag, known.gravity)
            else:
                return

    def _learn_again(self, lag: Lag, gravity: Array) -> Task:
        start, self._regressor.gravity = replace(self._before, lag=lag, gravity=gravity), gravity
        self._update = SequentialUpdate(self._regressor, self._settings, self._prior, start, self._drift_step)
        for segment in self._opening:
            self._update.learn(segment)
            yield segment
        self.knowledge = self._update.knowledge
