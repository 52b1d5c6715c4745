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
        for line, cells, ended in self._sheet.rows(progress):
            faults: list[str] = []
            found = self._parse(cells, faults)
            open_ended = not ended and len(cells) - 1 in self._used and found != []
            if (faults and not ended) or (open_ended and not cells[-1].strip()):
                log.warning("%s: the last row, line %d, is cut off and is left out", self.path, line)
                break
            if open_ended:
                log.warning("%s: line %d has no line end, so its last value may be cut off", self.path, line)
            if found == []:
                continue
            count += 1
            if faults:
                damage.add(f"line {line} has {faults[0]}", count)
            names = self._names or latest.names
            for topic, sample in found or [
                (self.topic, Sample(latest.stamp, names, [math.nan] * len(names)))
            ]:
                latest = sample if topic == self.topic else latest
                yield topic, sample
        damage.conclude(count)

    @abstractmethod
    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]] | None:
        """Return the row's samples, or None if not even its time can be trusted."""
