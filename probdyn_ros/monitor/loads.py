"""The loads that follow from the bank's hypotheses."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.monitor.bank import FilterBank
from probdyn_ros.monitor.causes import Cause, DeadWeight
from probdyn_ros.monitor.state_space import Layout, Step
from probdyn_ros.monitor.tuning import TUNING


class Loads:
    """The model has the `carried` ones, which no force can account for. The `likely` ones may be ahead.

    Both are replaced only when they change. At the start of a run, `unchecked` kg may have come unseen.
    """

    def __init__(self, layout: Layout, loads: Sequence[Load], unchecked: float) -> None:
        self._layout, self.unchecked = layout, unchecked
        self.carried = self.likely = tuple(loads)
        self._moved: float | None = None

    def check(self, step: Step) -> None:
        """Lower `unchecked` to what the run's first step could hide, and end it once the arm has moved."""
        if self._moved is None:
            precision = np.square(step.columns[:, 0]) @ (1 / (step.sliding + step.band**2 / 3 + step.white))
            self.unchecked = min(TUNING.outlier / float(np.sqrt(precision + 1e-12)), self.unchecked)
        self._moved = (self._moved or 0.0) + step.seconds * step.moving
        if self._moved > TUNING.horizon:
            self.unchecked = 0.0

    def update(self, bank: FilterBank, now: float, announced: Sequence[Cause], keep: bool) -> None:
        """Follow the leader. An `announced` change needs no proof, and `keep` holds the carried loads."""
        unproven = [event for event in bank.history if event.cause.mimic and not event.proven]
        is_old = bool(unproven) and now > unproven[-1].time + TUNING.margin
        rivals = (history for history in bank.suspects(TUNING.decisive) if bank.event not in history[:-1])
        is_announced = all(event.cause in announced for event in unproven)
        if unproven and (is_announced or (is_old and not any(rivals))):
            for event in unproven:
                event.proven = True
            unproven, self.unchecked = [], 0.0
        if not keep:
            proven = (unproven[0].mean, unproven[0].covariance) if unproven else bank.parameters
            self.carried = self._loads(*proven)
        self.likely = self._loads(*bank.parameters) if unproven else self.carried
        cause = bank.event.cause
        if isinstance(cause, DeadWeight) and (added := cause.load(bank.disturbance))[0] > 0:
            loads = list(self.likely)
            loads[cause.index] = Load(loads[cause.index].mean + added, loads[cause.index].covariance)
            self.likely = tuple(loads)

    def _loads(self, mean: Array, covariance: Array) -> tuple[Load, ...]:
        loads = tuple(Load(mean[place], covariance[place, place]) for place in self._layout.tools)
        pairs = zip(chain(*loads), chain(*self.carried), strict=True)
        is_same = not any(np.count_nonzero(new != old) for new, old in pairs)
        return self.carried if is_same else loads
