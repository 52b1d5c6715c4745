"""From a template to one self-contained HTML file, in which all that a user wrote stays text."""

import math
import re
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import require
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.inference.gaussian import Z_95

COMMAND = re.compile(r"`(probdyn [a-z]+|--[a-z]+)`")
COLOURS = {
    "measured": "#2b3440",
    "model": "#1673d1",
    "band": "#b9d8f7",
    "urdf": "#e08a1e",
    "contact": "#f6c4c0",
    "alarm": "#b3261e",
}


def write_page(template: str, out: PathLike, **values: Any) -> None:
    """Fill in one of this folder's templates, and write it."""
    jinja2 = require("jinja2", "a page")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, within=_within, percent=percent)
    environment.filters.update(commands=COMMAND.split, interval=_interval)
    page = environment.get_template(template).render(colours=COLOURS, **values)
    with atomic_write(out, binary=True) as file:
        file.write(page.encode(errors="replace"))


def percent(share: float, digits: int = 0) -> str:
    """Return a share as text, such as "95 %"."""
    return f"{100 * share:.{digits}f} %" if math.isfinite(share) else "–"


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}" if math.isfinite(value) else "–"


def _within(value: float, std: float) -> str:
    """The value to as many decimals as its std has when given to two digits."""
    decimals = min(max(1 - math.floor(math.log10(std)), 0), 8) if std > 0 else 2
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")


def _interval(entry: dict[str, Any]) -> str:
    """The style that places a posterior's 95 % interval in a track whose middle third is the prior's."""
    unit = 100 / (6 * Z_95 * entry["prior_std"]) if entry["prior_std"] else 0.0
    middle, half = 50 + (entry["mean"] - entry["prior_mean"]) * unit, Z_95 * entry["std"] * unit
    left, right = (min(max(edge, 0.0), 99.0) for edge in (middle - half, middle + half))
    return f"left:{left:.1f}%;width:{right - left:.1f}%"
