"""Is a column of times that names no unit really in seconds?"""

import math
from itertools import pairwise
from statistics import median

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.columns import TopicColumns
from probdyn_ros.recordings.sheet import LATEST_SECONDS, Sheet

SLOWEST = 0.15  # s between a driver's samples; as milliseconds, that is 7 kHz
FEWEST_ROWS = (10, 100)  # to judge by, with velocities or efforts and without
UNITS = (("milliseconds", "ms", 1e-3), ("microseconds", "us", 1e-6), ("nanoseconds", "ns", 1e-9))


def check_seconds(sheet: Sheet, time: int, layout: TopicColumns) -> None:
    """Raise if the first rows are too far apart for seconds, unless their velocities bear that out.

    A motion's waypoints may be far apart, so rows of positions alone must be many.
    """

    def column(index: int | None) -> list[float]:
        return [
            math.nan if index is None else sheet.number_or_nan(cells, index) for cells in sheet.first_rows
        ]

    times = column(time)
    spans = [later - earlier for earlier, later in pairwise(times)]
    steps = [span for span in spans if span > 0]
    too_late = bool(steps) and median(t for t in times if t == t) > LATEST_SECONDS
    enough = len(steps) >= FEWEST_ROWS[not (layout.has("velocity") or layout.has("effort"))]
    if not (too_late or (enough and median(steps) >= SLOWEST)):
        return
    travel = claimed = 0.0
    for fields in layout.joints.values():
        position, velocity = column(fields.get("position")), column(fields.get("velocity"))
        for row, span in enumerate(spans):
            moved, said = position[row + 1] - position[row], (velocity[row] + velocity[row + 1]) / 2 * span
            if math.isfinite(moved + said):
                travel, claimed = travel + abs(moved), claimed + abs(said)
    if not too_late and (
        0 < claimed < 30 * travel or not (claimed or layout.has("effort") or median(steps) >= 2)
    ):
        return
    words, unit, _ = next((each for each in UNITS if median(steps) * each[2] < SLOWEST), UNITS[-1])
    name = sheet.header[time].strip()
    raise ProbdynError(
        f"{sheet.path}: the column {name!r} looks like {words}, with rows {median(steps):g} apart: "
        f"say so by naming it 'time [{unit}]', or name it 'time [s]' if it really is in seconds"
    )
