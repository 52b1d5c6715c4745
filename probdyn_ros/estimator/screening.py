"""The search for mistakes in the settings. It keeps step with the learner, so no model outruns its hints."""

from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.excerpt import Excerpt
from probdyn_ros.diagnosis.mistakes import Findings
from probdyn_ros.estimator.model import Model


class Screening:
    """Hands out each new record of the stream's `excerpt` to be judged. `findings` are the last verdict."""

    def __init__(self, model: Model) -> None:
        self.excerpt, self.findings = Excerpt(len(model.robot.joints), model.settings), Findings()
        self._earlier = model.mistakes
        self._judged: Array | None = None

    def new_record(self, withheld: Array) -> Array | None:
        """Return the record if it is new, without the `withheld` efforts (n,)."""
        if (record := self.excerpt.record) is self._judged or record is None:
            return None
        self._judged, record = record, record.copy()
        record[3][:, withheld] = np.nan
        return record

    def marked(self, model: Model) -> Model:
        """Return a model that has learned from this stream, with the findings. Its earlier mistakes stay."""
        hints, is_clear = self.findings
        mistakes, screened = hints or self._earlier, is_clear or (model.screened and not hints)
        if (mistakes, screened) == (model.mistakes, model.screened):
            return model
        return replace(model, mistakes=mistakes, screened=screened)
