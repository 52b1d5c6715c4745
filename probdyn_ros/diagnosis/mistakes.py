"""Likely mistakes: the set of corrections under which the URDF explains a record best, if far better.

Corrections are judged together, by a beam search. The best single one may only stand in for two others.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.diagnosis import efforts, geometry
from probdyn_ros.diagnosis.correction import Case, Correction
from probdyn_ros.diagnosis.evidence import Judge, Record
from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.settings.estimator import Settings

MOST_MISTAKES = 3
BEAM = 3  # explanations of each length that are extended
CLEARLY = 1.5  # the fall in the cost that each correction must bring, on a long motion
PROPOSERS = (*geometry.PROPOSERS, *efforts.PROPOSERS)


class Findings(NamedTuple):
    """A line per likely mistake. No `hints` may only mean too little motion, unless the record `is_clear`."""

    hints: tuple[str, ...] = ()
    is_clear: bool = False


class Explanation(NamedTuple):
    """The `case` as it is after some `corrections`, and the `evidence` for them beyond what they need."""

    case: Case
    corrections: tuple[Correction, ...] = ()
    evidence: float = 0.0

    def extended(self) -> Iterator["Explanation"]:
        """Yield it with one more correction, which helps and has a subject of its own."""
        case, subjects = self.case, {correction.subject for correction in self.corrections}
        for correction in (each for propose in PROPOSERS for each in propose(case)):
            if correction.subject in subjects:
                continue
            mended = case.after(correction)
            fall = float(np.sum(case.fit.cost - mended.fit.cost))
            # Positions outside the limits are wrong even at rest.
            returns = np.sum(case.record.outside) > np.sum(mended.record.outside)
            lead = (fall if returns else case.record.trust * fall) - correction.price
            if lead > 0 or correction.uncovers:
                yield Explanation(mended, (*self.corrections, correction), self.evidence + lead - CLEARLY)


def find_mistakes(record: Record, settings: Settings, tools: Sequence[Tool]) -> Findings:
    """Return the hints of the best explanation. Where two name one setting, they give it the same value."""
    judge = Judge(record, tools)
    best = Explanation(Case(record, judge.fit(record), judge, settings))
    beam = [best]
    for _ in range(MOST_MISTAKES):
        longer = sorted((new for each in beam for new in each.extended()), key=lambda each: -each.evidence)
        best = max([best, *longer[:1]], key=lambda each: each.evidence)
        beam = [each for each in longer if not each.corrections[-1].is_final]
        beam[BEAM:] = [each for each in beam[BEAM:] if each.corrections[-1].uncovers]
    # The efforts' scale is the roughest guess, and rests on all the others.
    ordered = sorted(best.corrections, key=lambda correction: correction.subject == "effort_scale")
    hints = tuple(correction.hint(best.case) for correction in ordered)
    return Findings(hints, not hints and record.trust == 1)
