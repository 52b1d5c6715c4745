"""Likely mistakes: the few corrections under which the URDF explains a record far better."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probdyn_ros.diagnosis.corrections import CORRECTIONS, Case, Correction
from probdyn_ros.diagnosis.evidence import Judge, Record
from probdyn_ros.settings.estimator import Settings

MOST_MISTAKES = 3
CLEARLY = 1.5  # the fall in the cost that a correction must bring, on a long motion


class Findings(NamedTuple):
    """A line per likely mistake. No `hints` may only mean too little motion, unless the record `is_clear`."""

    hints: tuple[str, ...] = ()
    is_clear: bool = False


def find_mistakes(record: Record, settings: Settings) -> Findings:
    """Judge each mistake with those before it mended."""
    hints: list[str] = []
    for _ in range(MOST_MISTAKES):
        lead, best = max(leads(record, settings), key=lambda pair: pair[0], default=(0.0, None))
        if best is None or lead < CLEARLY:
            break
        hints.append(best.message)
        if best.is_final:
            break
        record, settings = best.record, best.settings or settings
    return Findings(tuple(hints), not hints and record.trust == 1)


def leads(record: Record, settings: Settings) -> Iterator[tuple[float, Correction]]:
    """Yield each correction that is worth a try, with the evidence for it."""
    judge = Judge(record)
    case = Case(record, judge.fit(record), judge, settings)
    for propose in CORRECTIONS:
        for correction in propose(case):
            fall = float(np.sum(case.fit.cost - judge.fit(correction.record).cost))
            # Positions outside the limits are wrong even at rest.
            returns = np.sum(record.outside) > np.sum(correction.record.outside)
            yield (fall if returns else record.trust * fall) - correction.price, correction
