"""A table with a row for each joint or for each value, seen as one with a row for each instant."""

import json
import logging
import math
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.limits import MAX_SERIES
from probdyn_ros.recordings.columns import LongColumns, time_column
from probdyn_ros.recordings.recording import Progress
from probdyn_ros.recordings.sheet import HEAD_LINES, Row, Sheet

MOST_LATE = 0.1  # of the rows, that may be earlier than one before them in their series

log = logging.getLogger(__name__)


class _Misfit(list[str]):
    """The cells of a row that does not fit the file's own header."""


class _Survey(NamedTuple):
    """The `labels` in the order that they appear, and whether the file has one series after another."""

    labels: dict[str, int]
    is_by_series: bool


class LongSheet(Sheet):
    """Its `header` is the time and then each series. `names` is the header of `source` in our words."""

    def __init__(self, source: Sheet, names: Sequence[str], columns: LongColumns) -> None:
        self.path, self._source, self._columns = source.path, source, columns
        self._time = time_column(source.path, names)[0]
        source.settle_decimal_mark([self._time, *columns.values.values()])
        self.decimal_comma, time_name = source.decimal_comma, names[self._time]
        stamp = columns.stamp
        if stamp is not None and any(source.number_or_nan(cells, stamp) > 0 for cells in source.first_rows):
            self._time, time_name = stamp, "time [s]"
        self._labels, is_by_series = self._survey()
        self._sorted = self._sort() if is_by_series else None
        first = islice(self._in_order(None), HEAD_LINES)
        times = [row.cells[self._time] for row in first if not source.misfit(row.cells)]
        self._shares_time = 2 * sum(a == b for a, b in pairwise(times)) >= len(times) - 1
        self.header = [time_name, *(label + suffix for label in self._labels for suffix in columns.values)]

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each instant as a row. It ends where a series repeats, or the time changes.

        If a logger reads its clock for each row, an instant ends where the series begin anew.
        """
        width, values = len(self._columns.values), list(self._columns.values.values())
        instant: Row | None = None
        seen: set[int] = set()
        for line, cells, has_line_end in self._in_order(progress):
            if self._source.misfit(cells):
                if instant and not has_line_end:  # a reader stops at a row that is cut off
                    yield instant
                    instant = None
                yield Row(line, _Misfit(cells), has_line_end)
                continue
            rank, time = self._labels.get(self._label(cells), 0), cells[self._time]
            if instant:
                has_moved_on = time != instant.cells[0] if self._shares_time else rank < max(seen)
                if has_moved_on or rank in seen:
                    yield instant
                    instant = None
            if not instant:
                instant, seen = Row(line, [time, *[""] * (len(self.header) - 1)]), set()
            seen.add(rank)
            instant.cells[1 + rank * width : 1 + (rank + 1) * width] = (cells[place] for place in values)
            if not has_line_end:
                instant = Row(line, instant.cells, has_line_end)
        if instant:
            yield instant

    def misfit(self, cells: Sequence[str]) -> str:
        """Say what is wrong with a row of the file, if `cells` are one."""
        return self._source.misfit(cells) if isinstance(cells, _Misfit) else ""

    def settle_decimal_mark(self, columns: Sequence[int]) -> None:
        """Do nothing: it was settled on the file's own rows."""

    @cached_property
    def first_rows(self) -> list[list[str]]:
        """The cells of the first instants."""
        return [row.cells for row in islice(self.rows(), HEAD_LINES) if not self.misfit(row.cells)]

    def _label(self, cells: Sequence[str]) -> str:
        return ".".join(cells[place].strip() for place in self._columns.labels)

    def _survey(self) -> _Survey:
        labels: dict[str, int] = {}
        latest: dict[str, float] = {}
        rows = repeats = late = first_late = 0
        last = None
        for line, cells, _ in self._source.rows():
            if self._source.misfit(cells):
                continue
            label, time = self._label(cells), self._source.number_or_nan(cells, self._time)
            if labels.setdefault(label, len(labels)) >= MAX_SERIES:
                raise ProbdynError(
                    f"{self.path} is over the limit of {MAX_SERIES:,} series: keep the joints' only"
                )
            rows, repeats, last = rows + 1, repeats + (label == last), label
            if time < latest.get(label, -math.inf):
                late, first_late = late + 1, first_late or line
            else:
                latest[label] = time
        if not any(labels):
            raise ProbdynError(f"{self.path} has no rows that name a joint: record some")
        is_by_series = len(labels) > 1 and repeats > 0.9 * (rows - len(labels))
        if is_by_series and late > MOST_LATE * rows:
            raise ProbdynError(
                f"{self.path} has one series after another, and its time goes back at line {first_late}, so "
                "they cannot be lined up: sort the rows by time, or split the file there"
            )
        return _Survey(labels, is_by_series)

    def _sort(self) -> sqlite3.Connection:
        """Return a database in a temporary file, which sorts in little memory."""
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        try:
            database.execute("create table rows (time real, line integer, cells text)")
            database.executemany("insert into rows values (?, ?, ?)", self._timed_rows())
            database.execute("create index by_time on rows (time, line)")
        except sqlite3.Error as error:
            raise ProbdynError(f"cannot sort {self.path}: {error}; make room for temporary files") from error
        return database

    def _timed_rows(self) -> Iterator[tuple[float, int, str]]:
        for line, cells, has_line_end in self._source.rows():
            if not has_line_end:
                log.warning("%s: line %d has no line end, so its last value may be cut off", self.path, line)
            yield self._source.number_or_nan(cells, self._time), line, json.dumps(cells)

    def _in_order(self, progress: Progress | None) -> Iterator[Row]:
        if not self._sorted:
            yield from self._source.rows(progress)
            return
        ((total,),) = self._sorted.execute("select max(rowid) from rows")
        ordered = self._sorted.execute("select line, cells from rows order by time, line")
        for count, (line, cells) in enumerate(ordered):
            if progress and count % 256 == 0:
                progress(count / total)
            yield Row(line, json.loads(cells))
