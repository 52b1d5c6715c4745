"""Is a column of times that names no unit really in seconds?"""

import math
from itertools import pairwise
from statistics import median

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.columns import TopicColumns
from probdyn_ros.recordings.sheet import LATEST_SECONDS, Sheet

SLOWEST = 0.15  # s between a driver's samples; as milliseconds, that is 7 kHz
FEWEST_ROWS = 10  # to judge by
FEWEST_WAYPOINTS = 100  # rows of positions alone, which may well be far apart
UNITS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
WORDS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def check_seconds(sheet: Sheet, time: int, layout: TopicColumns) -> None:
    """Raise if the first rows are too late for seconds, or too far apart for their velocities."""
    times = _column(sheet, time)
    spans = [later - earlier for earlier, later in pairwise(times)]
    if not (steps := [span for span in spans if span > 0]):
        return
    step = median(steps)
    fewest = FEWEST_ROWS if layout.has("velocity") or layout.has("effort") else FEWEST_WAYPOINTS
    too_late = median(t for t in times if not math.isnan(t)) > LATEST_SECONDS
    is_sparse = len(steps) >= fewest and step >= SLOWEST
    if too_late or (is_sparse and not _is_slow_motion(sheet, layout, spans, step)):
        unit = next((unit for unit, size in UNITS.items() if step * size < SLOWEST), "ns")
        words = WORDS[unit]
        raise ProbdynError(
            f"{sheet.path}: the column {sheet.header[time].strip()!r} looks like {words}, with rows {step:g} "
            f"apart: say so by naming it 'time [{unit}]', or name it 'time [s]' if it really is in seconds"
        )


def _is_slow_motion(sheet: Sheet, layout: TopicColumns, spans: list[float], step: float) -> bool:
    """Tell whether the velocities explain the travel, or the rows are waypoints under 2 s apart."""
    travel = claimed = 0.0
    for fields in layout.joints.values():
        position, velocity = _column(sheet, fields.get("position")), _column(sheet, fields.get("velocity"))
        for row, span in enumerate(spans):
            moved, said = position[row + 1] - position[row], (velocity[row] + velocity[row + 1]) / 2 * span
            if math.isfinite(moved + said):
                travel, claimed = travel + abs(moved), claimed + abs(said)
    if claimed:
        return claimed < 30 * travel  # milliseconds would make it a thousand times
    return step < 2 and not layout.has("effort")


def _column(sheet: Sheet, index: int | None) -> list[float]:
    return [math.nan if index is None else sheet.number_or_nan(cells, index) for cells in sheet.first_rows]
