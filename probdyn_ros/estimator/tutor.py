"""Between the stream and the learner: frames wait here for the monitor's verdict."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.learner import Learner
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.ledger import Verdict
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

Learned = tuple[Knowledge, Snapshot]


class Tutor:
    """Runs the learner a step at a time, on `executor` if there is one."""

    def __init__(
        self, regressor: Regressor, settings: Settings, knowledge: Knowledge, executor: Executor | None
    ) -> None:
        self._regressor, self._executor = regressor, executor
        self._learner = Learner(regressor, settings, knowledge)
        self._frames: list[Frame] = []
        self._running: Future[Learned | None] | None = None

    def hold(self, frame: Frame) -> None:
        """Keep a frame until its rows have been judged."""
        self._frames.append(frame)

    def teach(self, verdicts: Sequence[Verdict], final: bool = False) -> None:
        """Start on the rows that the verdicts cover. If they are `final`, the last covers all the rest."""
        frame = None
        if verdicts and self._frames:
            whole = Frame.join(self._frames)
            end = len(whole.time) if final else whole.time.searchsorted(verdicts[-1].time, "right")
            frame, rest = whole.part(slice(end)), whole.part(slice(end, None))
            self._frames = [rest] if len(rest.time) else []
        if self._executor:
            self._running = self._executor.submit(self._learn, frame, verdicts, final)
        else:
            self._running = Future()
            self._running.set_result(self._learn(frame, verdicts, final))

    def collect(self) -> Learned | None:
        """Wait for the step that was started, and return its result if it has learned anything."""
        running, self._running = self._running, None
        return running.result() if running else None

    def _learn(self, frame: Frame | None, verdicts: Sequence[Verdict], final: bool) -> Learned | None:
        learner, before = self._learner, self._learner.knowledge
        times = [verdict.time for verdict in verdicts[:-1]]
        which: Array = np.searchsorted(times, frame.time) if frame else np.zeros(0, int)
        starts = [0, *(index for index, verdict in enumerate(verdicts) if verdict.change and index)]
        for start, end in zip(starts, [*starts[1:], len(verdicts)], strict=True):
            if start < end and (change := verdicts[start].change):
                if change.friction:
                    learner.doubt_friction(change.size)
                else:
                    learner.doubt_arm(change.size * change.directions)
            rows = slice(*which.searchsorted([start, end]))
            if frame and rows.start < rows.stop:
                part, clean = frame.part(rows), np.array([verdict.clean for verdict in verdicts])[which[rows]]
                loads = np.array([verdict.load for verdict in verdicts])[which[rows]]
                learner.push(part._replace(effort=np.where(clean[:, None], part.effort, np.nan)), loads)
        if final:
            learner.flush()
        knowledge = learner.knowledge
        return None if knowledge is before else (knowledge, knowledge.snapshot(self._regressor))
