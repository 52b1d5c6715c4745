"""The search for mistakes in the settings. It keeps step with the learner, so no model outruns its hints."""

from concurrent.futures import Executor, Future
from dataclasses import replace

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.advice import Diagnosis
from probdyn_ros.diagnosis.mistakes import Findings
from probdyn_ros.estimator.learning_queue import started
from probdyn_ros.estimator.model import Model


class Screening:
    """Judges each new record of the `diagnosis`, on any `executor`. `findings` are the last collected."""

    def __init__(self, model: Model, executor: Executor | None) -> None:
        self.diagnosis, self.findings = Diagnosis(model.robot, model.settings), Findings()
        self._earlier, self._executor = model.mistakes, executor
        self._judged: Array | None = None
        self._running: Future[Findings] | None = None

    def submit(self, gravity: Array, withheld: Array) -> None:
        """Start on a new record, with the learned `gravity` and without the `withheld` efforts (n,)."""
        if (record := self.diagnosis.record) is not self._judged and record is not None:
            self._judged, record = record, record.copy()
            record[3][:, withheld] = float("nan")
            self._running = started(self._executor, self.diagnosis.judge, record, gravity)

    def collect(self) -> None:
        """Wait for the findings that were started."""
        if running := self._running:
            self.findings, self._running = running.result(), None

    def marked(self, model: Model) -> Model:
        """Return a model that has learned from this stream, with the findings. Its earlier mistakes stay."""
        hints, is_clear = self.findings
        mistakes, screened = hints or self._earlier, is_clear or (model.screened and not hints)
        if (mistakes, screened) == (model.mistakes, model.screened):
            return model
        return replace(model, mistakes=mistakes, screened=screened)
