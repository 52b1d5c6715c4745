"""Messages that were echoed as text, each row with its own joints' names."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from itertools import groupby, takewhile

from probdyn_ros.recordings.recording import choose_topics
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.recordings.table_recording import TableRecording
from probdyn_ros.signals.interfaces import from_interfaces
from probdyn_ros.signals.sample import Sample

_FIRST_NAME = re.compile(r"field\.name0", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+−]?(nan|inf|[\d.,]+(e[-+]?\d+)?)\s*", re.IGNORECASE)
_WHOLE = re.compile(r"\s*\d+([.,]0*)?\s*")
KINDS = ("position", "velocity", "effort")


def is_rostopic_header(cells: Sequence[str]) -> bool:
    """Tell whether a row names the columns of ROS 1's `rostopic echo -p`."""
    return len(cells) > 1 and any(_FIRST_NAME.fullmatch(cell.strip()) for cell in cells)


def is_ros2_row(cells: Sequence[str]) -> bool:
    """Tell whether a row is one of `ros2 topic echo --csv`: a stamp in two parts, a frame, names, numbers."""
    if len(cells) < 5 or not all(_WHOLE.fullmatch(cell) for cell in cells[:2]):
        return False
    has_name = bool(cells[3].strip()) and not _NUMBER.fullmatch(cells[3])
    return has_name and any(map(_NUMBER.fullmatch, cells[4:]))


class _EchoRecording(TableRecording):
    def __init__(self, sheet: Sheet, topic: str | None, effort_topic: str | None, first: int) -> None:
        super().__init__(sheet, *choose_topics(sheet.path, [""], topic, effort_topic))
        self._first, self._used = first, range(first, len(sheet.header))
        sheet.settle_decimal_mark(self._used)

    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]]:
        rest = [cell.strip() for cell in cells[self._first :]]
        while rest and not rest[-1]:
            rest.pop()
        try:
            sample = self._sample(cells, rest)
        except (ValueError, IndexError):
            faults.append("a cell that is no number: write plain numbers, and times as they were echoed")
            return []
        if sample is None:
            names = sum(1 for _ in takewhile(self._is_name, rest))
            faults.append(f"{len(rest) - names} values for {names} names: give each joint as many")
            return []
        return [("", sample)]

    @abstractmethod
    def _sample(self, cells: list[str], rest: list[str]) -> Sample | None:
        """Return the message, or None if values and names do not match. `rest` starts at the first name."""

    def _is_name(self, cell: str) -> bool:
        try:
            self._sheet.number(cell)
        except ValueError:
            return True
        return False


class RostopicRecording(_EchoRecording):
    """Each row has its times in ns, its joints' names, and then their positions, velocities and efforts.

    The header is written for the first message. Another publisher's rows have another length.
    """

    def __init__(self, sheet: Sheet, topic: str | None, effort_topic: str | None) -> None:
        header = [cell.strip().lower() for cell in sheet.header]
        super().__init__(sheet, topic, effort_topic, header.index("field.name0"))
        self._stamp = header.index("field.header.stamp") if "field.header.stamp" in header else 0
        self._count = sum(name.startswith("field.name") for name in header)
        self._kinds = [kind for kind in KINDS if f"field.{kind}0" in header]

    def _sample(self, cells: list[str], rest: list[str]) -> Sample | None:
        names = tuple(takewhile(self._is_name, rest))
        if len(rest) == len(self._used):  # as long as the header, so a garbled number is no further name
            names = names[: self._count]
        count, left = divmod(len(rest) - len(names), len(names) or 1)
        if left or not (names and 0 < count <= len(KINDS)):
            return None
        arrival, stamp = (self._sheet.nanoseconds(cells[column], -9) for column in (0, self._stamp))
        values = [self._sheet.number(cell) for cell in rest[len(names) :]]
        kinds = self._kinds if count == len(self._kinds) else KINDS[:count]
        arrays = {kind: values[i * len(names) : (i + 1) * len(names)] for i, kind in enumerate(kinds)}
        arrays.setdefault("position", [math.nan] * len(names))
        position, velocity, effort = (arrays.get(kind, ()) for kind in KINDS)
        return Sample(stamp, names, position, velocity, effort, arrival=arrival)


class Ros2EchoRecording(_EchoRecording):
    """There is no header. An empty array is one empty cell, and a `DynamicJointState` names its values."""

    def __init__(self, sheet: Sheet, topic: str | None, effort_topic: str | None) -> None:
        sheet.read_header_as_row()
        super().__init__(sheet, topic, effort_topic, 3)

    def _sample(self, cells: list[str], rest: list[str]) -> Sample | None:
        stamp = self._sheet.nanoseconds(cells[0]) + self._sheet.nanoseconds(cells[1], -9)
        names = tuple(takewhile(self._is_name, rest))
        if "position" in names:
            return self._dynamic(stamp, rest)
        arrays, place = [], len(names)
        for _ in KINDS:
            length = len(names) if place < len(rest) and rest[place] else 0
            arrays.append([self._sheet.number(cell) for cell in rest[place : place + length]])
            if place < len(rest):
                place += max(length, 1)
        position, velocity, effort = arrays
        return Sample(stamp, names, position, velocity, effort) if names and place == len(rest) else None

    def _dynamic(self, stamp: int, rest: list[str]) -> Sample | None:
        runs = [list(run) for _, run in groupby(rest, self._is_name)]
        names, runs[0] = runs[0][: len(runs) // 2], runs[0][len(runs) // 2 :]
        if len(runs) % 2 or list(map(len, runs[::2])) != list(map(len, runs[1::2])):
            return None
        values = ([self._sheet.number(cell) for cell in run] for run in runs[1::2])
        return from_interfaces(stamp, names, zip(runs[::2], values, strict=True))
