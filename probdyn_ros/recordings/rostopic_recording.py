"""A recording from ROS 1's `rostopic echo -p`."""

import math
import re
from collections.abc import Sequence
from itertools import takewhile

from probdyn_ros.recordings.recording import choose_topics
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.recordings.table_recording import TableRecording
from probdyn_ros.signals.sample import Sample

_FIRST_NAME = re.compile(r"field\.name0", re.IGNORECASE)
KINDS = ("position", "velocity", "effort")


def is_header(cells: Sequence[str]) -> bool:
    """Tell whether a row names the columns of such a recording."""
    return len(cells) > 1 and any(_FIRST_NAME.fullmatch(cell.strip()) for cell in cells)


class RostopicRecording(TableRecording):
    """Each row has its times in ns, its joints' names, and then their positions, velocities and efforts.

    The header is written for the first message. Another publisher's rows have another length.
    """

    def __init__(self, sheet: Sheet, topic: str | None, effort_topic: str | None) -> None:
        super().__init__(sheet, *choose_topics(sheet.path, [""], topic, effort_topic))
        header = [cell.strip().lower() for cell in sheet.header]
        self._first = header.index("field.name0")
        self._stamp = header.index("field.header.stamp") if "field.header.stamp" in header else 0
        self._count = sum(name.startswith("field.name") for name in header)
        self._kinds = [kind for kind in KINDS if f"field.{kind}0" in header]
        self._used = range(self._first, len(header))
        sheet.settle_decimal_mark(self._used)

    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]] | None:
        rest = cells[self._first :]
        while rest and not rest[-1].strip():
            rest.pop()
        names = tuple(cell.strip() for cell in takewhile(self._is_name, rest))
        if len(rest) == len(self._used):  # as long as the header, so a garbled number is no further name
            names = names[: self._count]
        count, left = divmod(len(rest) - len(names), len(names) or 1)
        if left or not (names and 0 < count <= len(KINDS)):
            faults.append(f"{len(rest) - len(names)} values for {len(names)} names: give each joint as many")
            return None
        try:
            arrival, stamp = (self._sheet.nanoseconds(cells[column], -9) for column in (0, self._stamp))
            values = [self._sheet.number(cell) for cell in rest[len(names) :]]
        except ValueError:
            faults.append("a cell that is no number: write plain numbers, and times in ns")
            return None
        kinds = self._kinds if count == len(self._kinds) else KINDS[:count]
        arrays = {kind: values[i * len(names) : (i + 1) * len(names)] for i, kind in enumerate(kinds)}
        position = arrays.get("position", [math.nan] * len(names))
        velocity, effort = arrays.get("velocity", ()), arrays.get("effort", ())
        return [("", Sample(stamp, names, position, velocity, effort, (), arrival))]

    def _is_name(self, cell: str) -> bool:
        try:
            self._sheet.number(cell)
        except ValueError:
            return True
        return False
