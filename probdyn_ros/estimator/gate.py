"""The one gate between what has been learned and what may reach a motor."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.diagnosis.coverage import LEAST_COVERAGE, Coverage
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.estimator.holding import COMMISSIONING
from probdyn_ros.estimator.model import Model
from probdyn_ros.learning.knowledge import Knowledge

CHECK_SECONDS = 2.0  # s of motion without contact, in which a saved model must predict the efforts


class Standing(IntEnum):
    """How far a served model has been borne out. More is better."""

    UNPROVEN = 0  # the URDF serves
    YOUNG = 1  # proven in this run, but on little motion so far
    SAVED = 2  # proven when it was saved, but not yet checked against the arm in this run
    CHECKED = 3  # proven, and has predicted this run's measurements

    def check_replaces(self, other: "Standing") -> None:
        """Raise if a controller that has a model of the other standing must keep it."""
        if self < other:
            lacks = "is not yet proven", "has seen little motion yet", "is not yet checked against the arm"
            raise ProbdynError(f"the estimator's model {lacks[self]}")


@dataclass(frozen=True)
class Served:
    """What may reach a motor. `declared` counts this run's declared loads, each once `model` carries it."""

    model: Model
    standing: Standing
    declared: int

    def is_news_after(self, last: "Served") -> bool:
        """Whether a controller should hear of it at once, however little the torque has changed."""
        mine, theirs = (
            (each.standing, each.declared, each.model.robot.joints, *each.model.arm.gravity)
            for each in (self, last)
        )
        return mine != theirs


class Gate:
    """Serves the newest proven model that it was offered, and before any, the URDF.

    A model that has been left behind takes declared loads, but no weighed ones: they were weighed by a model
    that is in doubt. `served` is replaced only when it changes, so any thread may read it.
    """

    def __init__(self, model: Model, declared: int = 0) -> None:
        self._moved = 0.0
        if model.proven:
            self.served = Served(model, Standing.SAVED, declared)
        else:
            prior = Model.of(model.regressor, model.settings, Knowledge.of_urdf(model.regressor))
            self.served = Served(prior, Standing.UNPROVEN, declared)

    def offer(self, model: Model, declared: tuple[tuple[int, Load], ...] = ()) -> None:
        """Take the present model, and the loads that have just been `declared`, by the tool's index."""
        standing, count = self.served.standing, self.served.declared + len(declared)
        if not model.proven:
            model = _carrying(self.served.model, declared)
        elif standing < Standing.SAVED:
            standing = Standing.CHECKED if model.moving_seconds >= COMMISSIONING else Standing.YOUNG
        if model is not self.served.model or declared:
            self.served = Served(model, standing, count)

    def check(self, seconds: float, coverage: Coverage) -> None:
        """Take some seconds of motion without contact, and the recent `coverage` of its intervals."""
        if self.served.standing != Standing.SAVED:
            return
        self._moved += seconds
        if self._moved >= CHECK_SECONDS and np.mean(coverage.own) >= LEAST_COVERAGE:
            self.served = replace(self.served, standing=Standing.CHECKED)


def _carrying(model: Model, declared: tuple[tuple[int, Load], ...]) -> Model:
    if not declared:
        return model
    loads = dict(enumerate(model.loads)) | dict(declared)
    return replace(model, loads=tuple(loads.values()))
