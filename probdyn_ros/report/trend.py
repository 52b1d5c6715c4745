"""The page of `probdyn compare`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from probdyn_ros.analysis.change.comparison import Comparison
from probdyn_ros.base.errors import require
from probdyn_ros.base.files import PathLike
from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.report.rendering import COLOURS, write_page

NOTHING = "Nothing has changed by more than it does from day to day, or than the models can tell."
DAY = 86400.0  # s


def write_trend(labels: Sequence[dict[str, Any]], comparisons: Sequence[Comparison], out: PathLike) -> None:
    """Write one self-contained HTML file. The first model has a label, and so has each comparison."""
    require("matplotlib", "a page")
    from probdyn_ros.report.drawing import SMALL, Canvas

    stamps = np.array(
        [datetime.fromisoformat(x["changed"]).timestamp() if x["changed"] else np.nan for x in labels]
    )
    is_dated = (np.diff(stamps) > 0).all() and stamps[-1] - stamps[0] > DAY
    across = (stamps - stamps[0]) / DAY if is_dated else np.arange(1, len(labels) + 1)
    canvas = Canvas()

    def plot(kind: str, index: int, label: str, start: float = 0.0) -> str:
        value, std, changed = np.array(
            [(0, 0, 0), *(np.array(getattr(x, kind))[:, index] for x in comparisons)]
        ).T
        with canvas.axes(SMALL, "days since the first" if is_dated else "model", label) as axes:
            low, high = start + value - Z_95 * std, start + value + Z_95 * std
            axes.fill_between(across, low, high, color=COLOURS["band"], linewidth=0)
            axes.plot(across, start + value, color=COLOURS["model"], marker="o", markersize=3, clip_on=False)
            axes.plot(
                across[changed > 0], start + value[changed > 0], "o", color=COLOURS["alarm"], clip_on=False
            )
            axes.locator_params("x", integer=True)
        return canvas.url

    last = comparisons[-1]
    findings = list(last.findings())
    write_page("trend.html", out, labels=labels, last=last, findings=findings, nothing=NOTHING, plot=plot)
