"""From the cells of one CSV row to a sample."""

import math
from collections.abc import Sequence

from probdyn_ros.recordings.columns import FIELDS, TopicColumns
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.signals.sample import Sample


class RowParser:
    """Takes one topic's sample from each row. `columns` lists the cells that hold its values.

    The column `time` counts in 10 ** `exponent` seconds.
    """

    def __init__(self, sheet: Sheet, topic: str, layout: TopicColumns, time: int, exponent: int) -> None:
        self.topic, self._exponent = topic, exponent
        self._sheet, self._layout, self._time = sheet, layout, time
        self._names = tuple(layout.joints)
        self._sources: list[int | None] = []
        self._fields: list[slice] = []
        for field in FIELDS:
            start = len(self._sources)
            if layout.has(field):
                self._sources += [columns.get(field) for columns in layout.joints.values()]
            self._fields.append(slice(start, len(self._sources)))
        self.columns = [column for column in self._sources if column is not None]

    def parse(self, cells: Sequence[str], faults: list[str]) -> Sample | None:
        """Return the sample, or None if the row belongs to another topic.

        What cannot be read is described in `faults`. A value then becomes NaN, and a time raises ValueError.
        """
        sent = self._joints_sent(cells) if self._layout.is_sparse else None
        if sent == []:
            return None
        time = self._nanoseconds(cells, self._time, faults, self._exponent)
        values = self._values(cells, faults)
        names, fields = self._names, [values[field] for field in self._fields]
        if sent and len(sent) < len(names):
            names = tuple(names[joint] for joint in sent)
            fields = [field and [field[joint] for joint in sent] for field in fields]
        position, velocity, effort, acceleration = fields
        seconds, nanoseconds = self._layout.seconds, self._layout.nanoseconds
        if seconds is None or not cells[seconds].strip():
            return Sample(time, names, position, velocity, effort, acceleration)
        stamp = self._nanoseconds(cells, seconds, faults)
        if nanoseconds is not None:
            stamp += self._nanoseconds(cells, nanoseconds, faults, -9)
        return Sample(stamp, names, position, velocity, effort, acceleration, arrival=time)

    def _joints_sent(self, cells: Sequence[str]) -> list[int]:
        """PlotJuggler leaves empty whatever was not in the message, such as another publisher's joints."""
        joints = enumerate(self._layout.joints.values())
        return [joint for joint, columns in joints if any(cells[c].strip() for c in columns.values())]

    def _nanoseconds(self, cells: Sequence[str], column: int, faults: list[str], exponent: int = 0) -> int:
        try:
            return self._sheet.nanoseconds(cells[column], exponent)
        except ValueError:
            faults.append(f"{self._locate(cells, column)}: write times as plain numbers of seconds")
            raise

    def _values(self, cells: Sequence[str], faults: list[str]) -> list[float]:
        if len(self.columns) == len(self._sources) and not self._sheet.decimal_comma:
            try:
                return [float(cells[column]) for column in self.columns]
            except ValueError:
                pass
        return [
            math.nan if column is None else self._value(cells, column, faults) for column in self._sources
        ]

    def _value(self, cells: Sequence[str], column: int, faults: list[str]) -> float:
        try:
            return self._sheet.number(cells[column])
        except ValueError:
            faults.append(f"{self._locate(cells, column)}: write plain numbers, all with one decimal mark")
            return math.nan

    def _locate(self, cells: Sequence[str], column: int) -> str:
        return f"{cells[column][:40]!r} under {self._sheet.header[column].strip()!r}"
