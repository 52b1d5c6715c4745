"""`probdyn report` as a library call."""

from collections.abc import Iterable

from probdyn_ros.analysis.inspection.summary import inspect
from probdyn_ros.base.errors import require
from probdyn_ros.base.files import PathLike
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.joints import check_joints
from probdyn_ros.recordings.recording import Progress, Recording
from probdyn_ros.report.rendering import write_page
from probdyn_ros.report.review import Review
from probdyn_ros.report.verdict import SOUND_COVERAGE, WORSE, Verdict, judge
from probdyn_ros.signals.sample import Motion, Sample

REPLAYING = 0.8  # of the work


def write_report(
    recording: Recording | Motion, model: Model, out: PathLike, progress: Progress | None = None
) -> Verdict:
    """Write one self-contained HTML file on how `model` explains `recording`, and return its verdict.

    The model is not changed. It is never good on a recording that it has learned from.
    """
    require("jinja2", "a report")
    require("matplotlib", "a report")
    from probdyn_ros.report.plots import Plots

    tell = progress or (lambda fraction: None)
    samples: Iterable[Sample]
    if isinstance(recording, Motion):
        source, samples = "a motion", recording.samples()
    else:
        check_joints(recording, model.robot, model.settings, efforts=True)
        source, samples = recording.path.name, recording.samples(lambda fraction: tell(REPLAYING * fraction))
    review, known = Review(model, samples), inspect(model)
    verdict = judge(review, known["base_parameters"]["identified"], known["base_parameters"]["count"])

    limits = {"least_coverage": SOUND_COVERAGE.worst, "worse": WORSE}
    shown = {"model": model, "review": review, "verdict": verdict, "known": known, "plots": Plots(review)}
    write_page("page.html", out, source=source, **shown, **limits)
    tell(1.0)
    return verdict
