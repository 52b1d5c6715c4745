"""How far to trust a model, in plain words, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.errors import quoted
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.report.advice import EXCITE, advice
from probdyn_ros.report.rendering import percent
from probdyn_ros.report.review import MOSTLY_TOUCHED, Review


class Coverage(NamedTuple):
    """Shares of the efforts inside the 95 % interval: over all joints, and on the worst."""

    overall: float
    worst: float


GOOD, CAUTION, BAD = LEVELS = ("good", "caution", "bad")
HEADLINES = {
    GOOD: "The model can be trusted for motion like this.",
    CAUTION: "Use this model with care.",
    BAD: "Do not rely on this model.",
}
SOUND_COVERAGE = Coverage(0.90, 0.85)
LEAST_COVERAGE = Coverage(0.80, 0.60)
WIDE_COVERAGE = 0.998
BETTER, WORSE = 0.9, 1.2  # times the URDF's error
LEAST_MOTION = 5.0  # s
LEAST_JOINT_MOTION = 1.0  # s
MOST_DROPPED = 0.05
MOST_CONTACT = 0.02
MOST_LEARNED = 0.1  # of the recording

UNPROVEN = "It is not proven, so controllers do not get it:"
RECORD_MORE = "Record a longer motion in which every joint moves, and make the report again."
CHANGED = (
    "Find out why the arm has changed. If that is to stay, learn it: `probdyn replay` this recording with "
    "`--model` and `--save`, and keep the old model for `probdyn compare`."
)


class _Finding(NamedTuple):
    level: str
    text: str
    step: str = ""


@dataclass(frozen=True)
class Verdict:
    """`level` is "good", "caution" or "bad". `error_ratio` is the model's RMS error over the URDF's, as a
    geometric mean of the joints, and `coverage` the share of efforts inside the 95 % interval."""

    level: str
    headline: str
    reasons: tuple[str, ...]
    steps: tuple[str, ...]
    error_ratio: float
    coverage: float

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {reason}" for reason in self.reasons)])


def judge(review: Review, identified: int, count: int) -> Verdict:
    """Return the verdict of the worst finding. The model has identified some of `count` base parameters."""
    tally = review.judged
    measured = np.isfinite(tally.error)
    ratio = coverage = float("nan")
    if measured.any():
        ratios = (tally.error + 1e-9) / (tally.urdf_error + 1e-9)
        ratio = float(np.exp(np.log(ratios[measured]).mean()))
        coverage = float(tally.coverage[measured].mean())
        findings = [*_causes(review), *_changes(review), *_accuracy(review, ratio)]
        findings += [*_intervals(review, coverage), *_unchecked(review), *_left_out(review)]
    else:
        text = "No effort in the recording changes, so nothing could be checked."
        findings = [_Finding(BAD, text, RECORD_MORE)]
    findings.sort(key=lambda finding: -LEVELS.index(finding.level))
    level = findings[0].level
    steps = [finding.step for finding in findings if finding.step]
    if level == GOOD:
        steps.append("Use it: start the node from it, or write a calibrated URDF with `probdyn export`.")
    if identified < count and level != BAD and not any(EXCITE in step for step in steps):
        steps.append(
            f"The data identifies {identified} of the {count} base parameters. Before motion unlike this, "
            "teach it more with an experiment from `probdyn excite`."
        )
    reasons = tuple(finding.text for finding in findings)
    return Verdict(level, HEADLINES[level], reasons, tuple(dict.fromkeys(steps)), ratio, coverage)


def _causes(review: Review) -> Iterator[_Finding]:
    """Likely mistakes, whether the model is proven, and what it allows for."""
    model = review.model
    for hint in dict.fromkeys([*review.health.hints, *model.mistakes]):
        cause, _, fix = hint.rpartition(": ")
        yield _Finding(BAD, f"Something may be wrong: {cause}.", f"{_sentence(fix)} Then try again.")
    if model.proven:
        yield _Finding(GOOD, "It is proven, so controllers may use it.")
    elif model.mistakes:
        yield _Finding(BAD, f"{UNPROVEN} it was learned under a likely mistake.", "Fit a new model.")
    else:
        cause, _, fix = model.doubts[0].rpartition(": ")
        level = BAD if model.knowledge.validation.unexplained >= TUNING.most_unexplained else CAUTION
        yield _Finding(level, f"{UNPROVEN} {cause}.", f"{_sentence(fix)} {EXCITE}")
    if any(lag := review.model.arm.lag):
        text = f"The efforts lag the motion by about {1000 * sum(lag):.0f} ms, and the model allows for that."
        yield _Finding(GOOD, text)
    if model.tilt:
        text = f"The base is tilted by {np.degrees(model.tilt):.1f}°, and the model allows for that."
        yield _Finding(GOOD, text)


def _changes(review: Review) -> Iterator[_Finding]:
    """How the arm differs from the one that was learned, unless a likely mistake may explain that."""
    if review.health.hints:
        return
    for change in review.changes:
        text = f"The arm has changed since it was learned: {change[0].lower()}{change[1:]}"
        yield _Finding(CAUTION, text, CHANGED)
    if review.load_change:
        change = f"{abs(review.load_change):.2g} kg {'more' if review.load_change > 0 else 'less'}"
        yield _Finding(
            CAUTION,
            f"The tool carries about {change} than the model knows of, for at least part of the time. "
            "The running node follows such a change; the saved model does not.",
            "If the load is to stay, learn it: `probdyn replay` this recording with `--model` and `--save`.",
        )


def _accuracy(review: Review, ratio: float) -> Iterator[_Finding]:
    tally = review.judged
    step = "" if _is_explained(review) else advice(review, tally.error >= BETTER * tally.urdf_error)
    if ratio < BETTER:
        yield _Finding(GOOD, f"Its torque error is {percent(ratio)} of the URDF's.")
    elif ratio <= WORSE:
        text = f"It predicts about as well as the URDF alone: its error is {percent(ratio)} of the URDF's."
        yield _Finding(CAUTION, text, step)
    else:
        yield _Finding(BAD, f"It predicts worse than the URDF alone, with {ratio:.1f} times the error.", step)
    if ratio <= WORSE and (worse := quoted(review.joints, tally.error > WORSE * tally.urdf_error)):
        yield _Finding(CAUTION, f"On {worse}, the URDF alone predicts better.", step)


def _intervals(review: Review, coverage: float) -> Iterator[_Finding]:
    each = review.judged.coverage
    worst = int(np.nanargmin(each))
    text = f"Its 95 % intervals hold {percent(coverage, 1)} of the measured efforts"
    if len(each) > 1:
        text += f", and {percent(each[worst], 1)} on the worst joint, {review.joints[worst]!r}"
    step = "" if _is_explained(review) else advice(review, each < SOUND_COVERAGE.overall)
    if coverage < LEAST_COVERAGE.overall or each[worst] < LEAST_COVERAGE.worst:
        yield _Finding(BAD, f"{text}: it is far too sure of itself.", step)
    elif coverage < SOUND_COVERAGE.overall or each[worst] < SOUND_COVERAGE.worst:
        yield _Finding(CAUTION, f"{text}: it is somewhat too sure of itself.", step)
    elif coverage > WIDE_COVERAGE:
        yield _Finding(GOOD, f"{text}: they are wider than needed.")
    else:
        yield _Finding(GOOD, f"{text}.")


def _unchecked(review: Review) -> Iterator[_Finding]:
    """What this recording cannot vouch for."""
    if review.learned_share > MOST_LEARNED:
        text = f"It has learned from {percent(review.learned_share)} of this recording, so this is no test."
        yield _Finding(CAUTION, text, "Make the report again on a motion that it has not learned.")
    elif review.model.seconds and not len(review.model.fingerprint.hashes):
        text = "Its file does not record what it has learned from, which may be this recording."
        yield _Finding(GOOD, text, "If the model was learned from this recording, report on another motion.")
    for warning in review.held_joints.warnings():
        cause, _, fix = warning.rpartition(": ")
        yield _Finding(CAUTION, _sentence(cause), _sentence(fix))
    # A rail, a lift or a gripper that has never had a usable effort is not what the model is judged by.
    matters = review.model.learned_from | ~np.array(review.model.regressor.roles.optional(review.joints))
    if aside := quoted(review.joints, ~matters & np.isnan(review.judged.error)):
        text = f"The motion of {aside} counts, but the torque there is neither learned nor checked."
        yield _Finding(GOOD, text)
    if (moving := review.moving_seconds.max()) < LEAST_MOTION:
        text = f"The recording has only {moving:.1f} s of motion, too little to judge by."
        yield _Finding(CAUTION, text, RECORD_MORE)
    elif still := quoted(review.joints, matters & (review.moving_seconds < LEAST_JOINT_MOTION)):
        yield _Finding(CAUTION, f"The recording has next to no motion of {still}.", RECORD_MORE)
    outside = np.any(review.beyond_learned(), axis=0)
    if beyond := quoted(review.joints, outside):
        text = f"The recording takes {beyond} beyond the poses or speeds that were learned."
        yield _Finding(GOOD, text, advice(review, outside))
    unmeasured = np.isnan(review.judged.error) | np.isin(review.joints, review.health.dead)
    if dead := quoted(review.joints, matters & unmeasured):
        text = f"The effort of {dead} is dead or missing, so the torque there is unchecked."
        yield _Finding(CAUTION, text, f"Find out why the driver reports no effort for {dead}.")


def _left_out(review: Review) -> Iterator[_Finding]:
    """The samples that were flagged as contact, or dropped."""
    share = review.contact_share
    if share > MOSTLY_TOUCHED:
        text = f"{percent(share)} of the samples look like contact, but count: it may be the model's error."
        yield _Finding(CAUTION, text, "Make the report on a recording in which nothing touches the arm.")
    elif share:
        left_out = percent(share, 1 if share > 0.001 else 3)
        overall = float(np.nanmean(review.everything.coverage))
        text = (
            f"These figures leave out {left_out} of the samples, which look like contact; "
            f"with them, the intervals hold {percent(overall, 1)}."
        )
        step = "Check that something did touch the arm at the marked times: if not, the model is wrong there."
        yield _Finding(CAUTION, text, step) if share > MOST_CONTACT else _Finding(GOOD, text)
    dropped = sum(review.dropped.values())
    if (lost := dropped / (dropped + review.health.accepted)) > MOST_DROPPED:
        text = f"{percent(lost)} of the recording's samples were unusable."
        yield _Finding(CAUTION, text, "Mend the causes of the dropped samples, which the last table lists.")


def _is_explained(review: Review) -> bool:
    """Whether a cause of the error has been named, so that a richer motion would not help."""
    return bool(review.load_change or review.changes or review.health.hints)


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."
