"""The learner's steps, taken in the worker's process."""

import logging
import time
from concurrent.futures import Executor, Future, wait

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.estimator.learning_steps import STEP, Batch, LocalSteps, Outcome
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.monitor.probation import Label
from probdyn_ros.nodes.common import WARNING_PERIOD
from probdyn_ros.nodes.estimator.worker import Lane, Process, ProcessLost, Worker
from probdyn_ros.settings.estimator import Settings

LIVE = 0.9  # a stream is live if a step's stamps take at least this share of their time to come
PATIENCE = 3.0  # s for which a faster stream waits for a step

Start = tuple[Regressor, Settings, Knowledge]

log = logging.getLogger(__name__)


class RemoteSteps:
    """A live stream never waits for a step, since the wrench would be late too. A replayed one does.

    `thread` talks to the worker. A lost process costs the rows that it held, and the next one starts from the
    last outcome.
    """

    def __init__(
        self, worker: Worker, thread: Executor, regressor: Regressor, settings: Settings, knowledge: Knowledge
    ) -> None:
        self._worker, self._thread = worker, thread
        self._start: Start = regressor, settings, knowledge
        self._host: Process | None = None
        self._lost_labels: list[Label] = []
        self._lost_record: Array | None = None
        self._running: Future[Outcome] | None = None
        self._submitted, self._late_at = 0.0, -float("inf")

    def submit(self, batch: Batch) -> None:
        """Start a step."""
        self._running, self._submitted = self._thread.submit(self._take, batch), time.monotonic()

    def collect(self, final: bool) -> Outcome | None:
        """Return the last step's outcome, once, or None if it is late."""
        if not self._running:
            return Outcome()
        is_live = time.monotonic() > self._submitted + LIVE * STEP
        if not (final or wait([self._running], 0 if is_live else PATIENCE).done):
            self._late_at = time.monotonic()
            return None
        running, self._running = self._running, None
        return running.result()

    def warnings(self) -> tuple[str, ...]:
        """Return a line if a step has lately been late."""
        line = "the learner is behind, so an older model serves: leave it more CPU time"
        return (line,) if time.monotonic() < self._late_at + WARNING_PERIOD else ()

    def _take(self, batch: Batch) -> Outcome:
        process = self._worker.process
        record = self._lost_record if batch.record is None else batch.record
        batch = batch._replace(labels=[*self._lost_labels, *batch.labels], record=record)
        try:
            outcome = process.call(Lane.LEARNER, _step, None if process is self._host else self._start, batch)
        except Exception as error:
            if not isinstance(error, ProcessLost):
                log.error("the learner has failed: %r", error)
                process.kill()
            # The monitor tells of a change of the arm only once, so the next learner must still hear of it.
            self._lost_labels, self._lost_record = [label for label in batch.labels if label.changes], record
            return Outcome()
        self._host, self._lost_labels, self._lost_record = process, [], None
        if outcome.learned:
            self._start = *self._start[:2], outcome.learned[0]
        return outcome


_hosted: list[LocalSteps] = []  # in the worker's process


def _step(start: Start | None, batch: Batch) -> Outcome:
    if start:
        _hosted[:] = [LocalSteps(*start)]
    (steps,) = _hosted
    steps.submit(batch)
    outcome = steps.collect(batch.final)
    if outcome.learned:
        _ = outcome.learned[0].evidence.information  # cached here, so that the node need not work it out
    return outcome
