"""A recording in a CSV file."""

import logging
from collections.abc import Iterator
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.columns import is_header, time_column, topic_columns
from probdyn_ros.recordings.recording import Damage, Progress, Recording, choose_topics
from probdyn_ros.recordings.row_parser import RowParser
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.signals.sample import Sample

log = logging.getLogger(__name__)


class CsvRecording(Recording):
    """A table of `time` and `<joint>.<field>`, or PlotJuggler's export of `JointState` topics.

    What cannot be read in a row becomes NaN, for the stream guard to count.
    """

    def __init__(self, path: Path, topic: str | None = None, effort_topic: str | None = None) -> None:
        self._sheet = Sheet(path, is_header)
        if not self._sheet.header:
            raise ProbdynError(
                f"{path} has no header with the columns time and <joint>.position: "
                "give such a file, saved as CSV UTF-8, or a ROS bag"
            )
        time = time_column(path, self._sheet.header)
        topics = topic_columns(path, self._sheet.header, [name for name in (topic, effort_topic) if name])
        usable = [
            name for name, columns in topics.items() if columns.has("position") or columns.has("effort")
        ]
        super().__init__(path, *choose_topics(path, usable or list(topics), topic, effort_topic))
        for joint, fields in topics[self.topic].joints.items():
            if "position" not in fields:
                column = f"{self.topic}/{joint}/position" if self.topic else f"{joint}.position"
                raise ProbdynError(
                    f"{path} lacks the column {column!r}: add it, or remove that joint's others"
                )
            if "effort" not in fields and not self.topic:
                self.without_effort += (joint,)
        chosen = [name for name in (self.topic, self.effort_topic) if name is not None]
        self._parsers = [RowParser(self._sheet, name, topics[name], time) for name in chosen]
        self._used = [time, *(column for parser in self._parsers for column in parser.columns)]
        self._sheet.settle_decimal_mark(self._used)

    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) row by row."""
        damage, count = Damage(self.path, "rows"), 0
        stamp = 0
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
            for topic, sample in found or [(self.topic, self._parsers[0].blank(stamp))]:
                stamp = sample.stamp if topic == self.topic else stamp
                yield topic, sample
        damage.conclude(count)

    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]] | None:
        """Return the row's samples, or None if not even its time can be trusted."""
        if not self._sheet.fits(cells):
            faults.append(f"{len(cells)} cells under {len(self._sheet.header)} names: give one for each")
            return None
        try:
            return [(p.topic, sample) for p in self._parsers if (sample := p.parse(cells, faults))]
        except ValueError:
            return None
