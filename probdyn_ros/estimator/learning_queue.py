"""Between the stream and the learner: frames wait here for the monitor's labels."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.learner import Learner
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.probation import Label
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

Learned = tuple[Knowledge, Snapshot]
Watcher = Callable[[Frame, Array, Array], None]
Result = TypeVar("Result")


def started(executor: Executor | None, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Start some work on an `executor`, or without one, do it now."""
    if executor:
        return executor.submit(work, *arguments)
    done: Future[Result] = Future()
    done.set_result(work(*arguments))
    return done


class LearningQueue:
    """Runs the `learner` a step at a time, on any `executor`. `watch` sees what the learner gets."""

    def __init__(
        self, regressor: Regressor, settings: Settings, knowledge: Knowledge, executor: Executor | None
    ) -> None:
        self._regressor, self._executor = regressor, executor
        self.learner = Learner(regressor, settings, knowledge)
        self.watch: Watcher | None = None
        self._frames: list[Frame] = []
        self._running: Future[Learned | None] | None = None

    def put(self, frame: Frame) -> None:
        """Keep a frame until its rows have been labelled."""
        self._frames.append(frame)

    def submit(self, labels: Sequence[Label], final: bool = False) -> None:
        """Start on the rows that the labels cover. If they are `final`, the last covers all the rest."""
        frame = None
        if labels and self._frames:
            whole = Frame.join(self._frames)
            end = len(whole.time) if final else whole.time.searchsorted(labels[-1].time, "right")
            frame, rest = whole.part(slice(end)), whole.part(slice(end, None))
            self._frames = [rest] if len(rest.time) else []
        self._running = started(self._executor, self._learn, frame, labels, final)

    def result(self) -> Learned | None:
        """Wait for the step that was started, and return its result if it has learned anything."""
        running, self._running = self._running, None
        return running.result() if running else None

    def _learn(self, frame: Frame | None, labels: Sequence[Label], final: bool) -> Learned | None:
        learner, before = self.learner, self.learner.knowledge
        times = [label.time for label in labels[:-1]]
        which: Array = np.searchsorted(times, frame.time) if frame else np.zeros(0, int)
        loads, free = np.array([label.load for label in labels]), np.array([label.free for label in labels])
        starts = [index for index, label in enumerate(labels) if label.changes or not index]
        for start, end in pairwise([*starts, len(labels)]):
            for change in labels[start].changes:
                learner.allow_change(*change)
            rows = slice(*which.searchsorted([start, end]))
            if frame and rows.start < rows.stop:
                labelled = frame.part(rows), loads[which[rows]], free[which[rows]]
                learner.push(*labelled)
                if self.watch:
                    self.watch(*labelled)
        if final:
            learner.flush()
        knowledge = learner.knowledge
        return None if knowledge is before else (knowledge, knowledge.snapshot(self._regressor))
