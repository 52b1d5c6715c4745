"""What every recording in a text table shares: reading it row by row, past garbled rows and a cut-off end."""

import logging
import math
from abc import abstractmethod
from collections.abc import Collection, Iterator

from probdyn_ros.recordings.recording import Damage, Progress, Recording
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.signals.sample import Sample

log = logging.getLogger(__name__)


class TableRecording(Recording):
    """What cannot be read in a row becomes NaN, for the stream guard to count."""

    _used: Collection[int]  # the columns that are read
    _names: tuple[str, ...] = ()  # the joints, if the header names them

    def __init__(self, sheet: Sheet, topic: str, effort_topic: str | None) -> None:
        super().__init__(sheet.path, topic, effort_topic)
        self._sheet = sheet

    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) row by row."""
        damage, count = Damage(self.path, "rows"), 0
        latest = Sample(0, self._names, ())
        for line, cells, has_line_end in self._sheet.rows(progress):
            faults: list[str] = []
            found = self._parse(cells, faults)
            if not (found or faults):
                continue  # it is another topic's
            if not has_line_end and self._is_cut_off(line, cells, faults):
                break
            count += 1
            if faults:
                damage.add(f"line {line} has {faults[0]}", count)
            if not found:
                names = self._names or latest.names
                found = [(self.topic, Sample(latest.stamp, names, [math.nan] * len(names)))]
            for topic, sample in found:
                if topic == self.topic:
                    latest = sample
                yield topic, sample
        damage.conclude(count)

    @abstractmethod
    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]]:
        """Return the row's samples, if it has a time, and describe in `faults` what cannot be read."""

    def _is_cut_off(self, line: int, cells: list[str], faults: list[str]) -> bool:
        """Judge a last row that has no line end, and warn if a value that we read may be missing or short."""
        ends_in_a_value = len(cells) - 1 in self._used
        if faults or (ends_in_a_value and not cells[-1].strip()):
            log.warning("%s: the last row, line %d, is cut off and is left out", self.path, line)
            return True
        if ends_in_a_value:
            log.warning("%s: line %d has no line end, so its last value may be cut off", self.path, line)
        return False
