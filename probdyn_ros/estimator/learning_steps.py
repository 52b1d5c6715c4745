"""The slow side of the estimator: each step learns a batch of rows, and looks for mistakes in the settings.

Batches and outcomes are plain values, so the steps can run in another process.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.evidence import Record
from probdyn_ros.diagnosis.mistakes import Findings, find_mistakes
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.learner import Learner
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.probation import Label
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

STEP = 0.5  # s of stamps between two steps

Watcher = Callable[[Frame, Array, Array], None]


class Batch(NamedTuple):
    """Rows with their `labels`, and any new `record` to screen. A `final` batch ends the stream."""

    frame: Frame | None
    labels: Sequence[Label]
    record: Array | None
    final: bool


class Outcome(NamedTuple):
    """What a step has `learned` and what it has found, or None where it has nothing new."""

    learned: tuple[Knowledge, Snapshot] | None = None
    findings: Findings | None = None


class Steps(Protocol):
    """Takes one step at a time."""

    def submit(self, batch: Batch) -> None:
        """Start a step."""

    def collect(self, final: bool) -> Outcome | None:
        """Return the last step's outcome, once, or None if it is late. The `final` one is never late."""


MakeSteps = Callable[[Regressor, Settings, Knowledge], Steps]


class LocalSteps:
    """Takes each step at once, on the caller's thread. `watch` sees what the `learner` gets."""

    def __init__(self, regressor: Regressor, settings: Settings, knowledge: Knowledge) -> None:
        self._regressor, self._settings = regressor, settings
        self.learner = Learner(regressor.under(knowledge.gravity), settings, knowledge)
        self.watch: Watcher | None = None
        self._outcome = Outcome()

    def submit(self, batch: Batch) -> None:
        """Take a step."""
        before, findings = self.learner.knowledge, None
        if batch.record is not None:
            robot = self._regressor.robot.under(before.gravity)
            findings = find_mistakes(Record.of(robot, batch.record), self._settings, self._regressor.tools)
        self._teach(batch.frame, batch.labels)
        if batch.final:
            self.learner.flush()
        self.learner.work()
        knowledge = self.learner.knowledge
        learned = None if knowledge is before else (knowledge, knowledge.snapshot(self._regressor))
        self._outcome = Outcome(learned, findings)

    def collect(self, final: bool) -> Outcome:
        """Return its outcome."""
        outcome, self._outcome = self._outcome, Outcome()
        return outcome

    def _teach(self, frame: Frame | None, labels: Sequence[Label]) -> None:
        times = [label.time for label in labels[:-1]]
        which: Array = np.searchsorted(times, frame.time) if frame else np.zeros(0, int)
        loads, free = np.array([label.load for label in labels]), np.array([label.free for label in labels])
        starts = [index for index, label in enumerate(labels) if label.changes or not index]
        for start, end in pairwise([*starts, len(labels)]):
            for change in labels[start].changes:
                self.learner.allow_change(*change)
            rows = slice(*which.searchsorted([start, end]))
            if frame and rows.start < rows.stop:
                labelled = frame.part(rows), loads[which[rows]], free[which[rows]]
                self.learner.push(*labelled)
                if self.watch:
                    self.watch(*labelled)
