"""`probdyn report` as a library call."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from probdyn_ros.analysis.inspection import inspect
from probdyn_ros.base.errors import require
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.joints import check_joints
from probdyn_ros.recordings.recording import Progress, Recording
from probdyn_ros.recordings.summary import Z_95
from probdyn_ros.report.review import Review
from probdyn_ros.report.verdict import SOUND_COVERAGE, WORSE, Verdict, judge
from probdyn_ros.signals.sample import Motion, Sample

REPLAYING = 0.8  # of the work
COMMAND = re.compile(r"`(probdyn [a-z]+|--[a-z]+)`")


def write_report(
    recording: Recording | Motion, model: Model, out: PathLike, progress: Progress | None = None
) -> Verdict:
    """Write one self-contained HTML file on how `model` explains `recording`, and return its verdict.

    The model is not changed. The verdict is a test only if the model has not learned from this recording.
    """
    jinja2 = require("jinja2", "a report")
    require("matplotlib", "a report")
    from probdyn_ros.report.plots import COLOURS, Plots

    tell = progress or (lambda fraction: None)
    samples: Iterable[Sample]
    if isinstance(recording, Motion):
        source, samples = "a motion", recording.samples()
    else:
        check_joints(recording, model.robot, model.settings, efforts=True)
        source, samples = recording.path.name, recording.samples(lambda fraction: tell(REPLAYING * fraction))
    review, known = Review(model, samples), inspect(model)
    verdict = judge(review, known["base_parameters"]["identified"], known["base_parameters"]["count"])

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number, within=_within, commands=COMMAND.split, percent=_percent, interval=_interval
    )
    page = environment.get_template("page.html").render(
        source=source,
        model=model,
        review=review,
        verdict=verdict,
        known=known,
        plots=Plots(review),
        colours=COLOURS,
        least_coverage=SOUND_COVERAGE[1],
        worse=WORSE,
    )
    with atomic_write(out, binary=True) as file:
        file.write(page.encode(errors="replace"))
    tell(1.0)
    return verdict


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}" if math.isfinite(value) else "–"


def _within(value: float, std: float) -> str:
    """The value to as many decimals as its std has when given to two digits."""
    decimals = min(max(1 - math.floor(math.log10(std)), 0), 8) if std > 0 else 2
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")


def _percent(share: float, digits: int = 0) -> str:
    return f"{100 * share:.{digits}f} %" if math.isfinite(share) else "–"


def _interval(entry: dict[str, Any]) -> str:
    """The style that places a posterior's 95 % interval in a track whose middle third is the prior's."""
    unit = 100 / (6 * Z_95 * entry["prior_std"]) if entry["prior_std"] else 0.0
    middle, half = 50 + (entry["mean"] - entry["prior_mean"]) * unit, Z_95 * entry["std"] * unit
    left, right = (min(max(edge, 0.0), 99.0) for edge in (middle - half, middle + half))
    return f"left:{left:.1f}%;width:{right - left:.1f}%"
