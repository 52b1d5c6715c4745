"""A candidate correction mends a record for one mistake, and says what the user should do.

None decides anything: `mistakes.py` judges them all by the same evidence.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import quoted
from probdyn_ros.diagnosis.evidence import Fit, Judge, Record
from probdyn_ros.settings.estimator import Settings

POORLY = 0.1  # the share of a joint's effort that is left unexplained, from which it is a suspect
MOST_SUSPECTS = 6


class Correction(NamedTuple):
    """No explanation has two of one `subject`, so none undoes another.

    `price` is the evidence that it needs beyond the usual, as one of many like it, or for being rare.
    `settings` are those that it advises. Its `remedy` is words, or the names of the scales to set. After one
    that `is_final`, the record cannot tell any more. One that `uncovers` a mistake makes the fit worse until
    that is mended too.
    """

    subject: str
    record: Record
    cause: str
    remedy: str | tuple[str, ...]
    price: float = 0.0
    settings: Settings | None = None
    is_final: bool = False
    uncovers: bool = False

    def hint(self, end: "Case") -> str:
        """Return the line for the user, with the scales that the whole explanation has in the `end`."""
        if isinstance(self.remedy, str):
            return f"{self.cause}: {self.remedy}"
        joints = end.record.robot.joints
        steps = (f"{name} to {end.settings.written(name, np.ones(1), joints, 7)}" for name in self.remedy)
        return f"{self.cause}: set {' and '.join(steps)}"


class Case(NamedTuple):
    """A record as it stands, with its fit."""

    record: Record
    fit: Fit
    judge: Judge
    settings: Settings

    @property
    def suspects(self) -> list[int]:
        """The few joints that are explained worst, if any is explained poorly."""
        worst = np.argsort(-self.fit.cost)
        return [int(joint) for joint in worst if self.fit.unexplained[joint] > POORLY][:MOST_SUSPECTS]

    def after(self, correction: Correction) -> "Case":
        """Return the case once it is corrected."""
        record = correction.record
        return Case(record, self.judge.fit(record), self.judge, correction.settings or self.settings)

    def names(self, chosen: Iterable[bool]) -> str:
        """Return the chosen joints' names."""
        return quoted(self.record.robot.joints, chosen)

    def scaled(
        self, subject: str, cause: str, digits: int, price: float = 0.0, **factors: Array
    ) -> Correction:
        """Return the correction that multiplies `position_scale` or `effort_scale`, each by a factor (n,)."""
        record, settings, joints = self.record, self.settings, self.record.robot.joints
        reported = record.effort - self._gravity_put_back(record)
        if (factor := factors.get("position_scale")) is not None:
            rows = record.rows
            rows[:3] *= factor
            wraps = ((rows[0] >= 0) & (rows[0] < 1.02 * math.tau)).all(axis=0) & ~record.robot.prismatic
            rows[0] -= math.tau * wraps * (rows[0] > record.robot.upper + 0.1)
            record = Record.of(record.robot, rows, record.scale)
        factor = factors.get("effort_scale", np.ones(1))
        record = replace(
            record, effort=reported * factor + self._gravity_put_back(record), scale=record.scale * factor
        )
        advised = {
            name: json.loads(settings.written(name, each, joints, digits)) for name, each in factors.items()
        }
        return Correction(subject, record, cause, tuple(factors), price, replace(settings, **advised))

    def _gravity_put_back(self, record: Record) -> Array | float:
        return record.weight if self.settings.effort_without_gravity else 0.0
