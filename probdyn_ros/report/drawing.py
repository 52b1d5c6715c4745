"""Pictures in the pages' style, as SVG in data URLs. They hold no names from a user's files: captions do."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.report.rendering import COLOURS

STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "probdyn",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff3",
    "lines.linewidth": 1.0,
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], "#5a6573"),
}
WIDE, SMALL = (5.8, 1.75), (2.85, 2.0)  # inches
MARGINS = (0.62, 0.42, 0.12, 0.08)  # left, bottom, right and top, in inches


class Canvas:
    """After each `axes` block, `url` holds its picture."""

    url = ""

    @contextmanager
    def axes(self, size: tuple[float, float], across: str, up: str) -> Iterator[Axes]:
        """Yield empty axes of that size in inches, with their labels."""
        with matplotlib.style.context(["default", STYLE]):
            figure = Figure(figsize=size)
            left, bottom, right, top = np.array(MARGINS) / (size * 2)
            place = left, bottom, 1 - left - right, 1 - bottom - top
            axes = figure.add_axes(place, xlabel=across, ylabel=up)
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            yield axes
            file = io.BytesIO()
            figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
        self.url = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def draw_interval(axes: Axes, across: Array, mean: Array | float, std: Array) -> None:
    """Shade the 95 % interval about `mean`."""
    axes.fill_between(across, mean - Z_95 * std, mean + Z_95 * std, color=COLOURS["band"], linewidth=0)
