"""A recording in a CSV file."""

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.columns import time_column, topic_columns
from probdyn_ros.recordings.recording import choose_topics
from probdyn_ros.recordings.row_parser import RowParser
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.recordings.table_recording import TableRecording
from probdyn_ros.recordings.time_unit import check_seconds
from probdyn_ros.signals.sample import Sample


class CsvRecording(TableRecording):
    """A table of `time` and `<joint>.<field>`, PlotJuggler's export, or that of UR's RTDE recorder."""

    def __init__(self, sheet: Sheet, topic: str | None = None, effort_topic: str | None = None) -> None:
        path = sheet.path
        if not sheet.header:
            raise ProbdynError(
                f"{path} has no header with the columns time and <joint>.position: "
                "give such a file, saved as CSV UTF-8, or a ROS bag"
            )
        time, exponent = time_column(path, sheet.header)
        topics = topic_columns(path, sheet.header, [name for name in (topic, effort_topic) if name])
        usable = [
            name for name, columns in topics.items() if columns.has("position") or columns.has("effort")
        ]
        super().__init__(sheet, *choose_topics(path, usable or list(topics), topic, effort_topic))
        for joint, fields in topics[self.topic].joints.items():
            if "position" not in fields:
                column = f"{self.topic}/{joint}/position" if self.topic else f"{joint}.position"
                raise ProbdynError(
                    f"{path} lacks the column {column!r}: add it, or remove that joint's others"
                )
        chosen = [name for name in (self.topic, self.effort_topic) if name is not None]
        self._parsers = [RowParser(sheet, name, topics[name], time, exponent or 0) for name in chosen]
        self._used = [time, *(column for parser in self._parsers for column in parser.columns)]
        self._names = tuple(topics[self.topic].joints)
        sheet.settle_decimal_mark(self._used)
        if exponent is None and topics[self.topic].seconds is None:
            check_seconds(sheet, time, topics[self.topic])

    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]] | None:
        if not self._sheet.fits(cells):
            faults.append(f"{len(cells)} cells under {len(self._sheet.header)} names: give one for each")
            return None
        try:
            return [(p.topic, sample) for p in self._parsers if (sample := p.parse(cells, faults))]
        except ValueError:
            return None
