"""The page of `probdyn compare`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from probdyn_ros.analysis.change.comparison import Comparison
from probdyn_ros.base.errors import require
from probdyn_ros.base.files import PathLike
from probdyn_ros.report.rendering import COLOURS, write_page

NOTHING = "Nothing has changed by more than it does from day to day, or than the models can tell."
DAY = 86400.0  # s


def write_trend(labels: Sequence[dict[str, Any]], comparisons: Sequence[Comparison], out: PathLike) -> None:
    """Write one self-contained HTML file. The first model has a label, and so has each comparison."""
    require("matplotlib", "a page")
    from probdyn_ros.report.drawing import SMALL, Canvas, draw_interval

    dates = [label["changed"] for label in labels]
    stamps = np.array([datetime.fromisoformat(date).timestamp() if date else np.nan for date in dates])
    is_dated = (np.diff(stamps) > 0).all() and stamps[-1] - stamps[0] > DAY
    across = (stamps - stamps[0]) / DAY if is_dated else np.arange(1, len(labels) + 1)
    canvas = Canvas()

    def plot(kind: str, index: int, label: str, start: float = 0.0) -> str:
        differences = [getattr(comparison, kind) for comparison in comparisons]
        value = start + np.array([0.0, *(each.value[index] for each in differences)])
        std = np.array([0.0, *(each.std[index] for each in differences)])
        changed = np.array([False, *(each.changed[index] for each in differences)])
        with canvas.axes(SMALL, "days since the first" if is_dated else "model", label) as axes:
            draw_interval(axes, across, value, std)
            axes.plot(across, value, color=COLOURS["model"], marker="o", markersize=3, clip_on=False)
            axes.plot(across[changed], value[changed], "o", color=COLOURS["alarm"], clip_on=False)
            axes.locator_params("x", integer=True)
        return canvas.url

    last = comparisons[-1]
    findings = list(last.findings())
    write_page("trend.html", out, labels=labels, last=last, findings=findings, nothing=NOTHING, plot=plot)
