"""A recording in a CSV file."""

from collections.abc import Iterator, Sequence

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.columns import ColumnNames, time_column, topic_columns
from probdyn_ros.recordings.numbering import Numbering
from probdyn_ros.recordings.recording import Progress, choose_topics
from probdyn_ros.recordings.row_parser import RowParser
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.recordings.table_recording import TableRecording
from probdyn_ros.recordings.time_unit import check_seconds
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample


class CsvRecording(TableRecording):
    """A table with a row for each instant. Its columns get our names from `naming`."""

    def __init__(
        self, sheet: Sheet, naming: ColumnNames, topic: str | None, effort_topic: str | None
    ) -> None:
        path, names = sheet.path, naming.ours(sheet.header)
        time, exponent = time_column(path, names)
        topics = topic_columns(path, names, [name for name in (topic, effort_topic) if name])
        if not topics:
            raise ProbdynError(
                f"{path} has no series <joint>.position among {', '.join(map(repr, sheet.header[1:6]))}: "
                "rename them with the setting 'columns'"
            )
        usable = [name for name, layout in topics.items() if layout.has("position") or layout.has("effort")]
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
        numbered = [joint for name in chosen for joint in topics[name].joints]
        self._numbering = Numbering(path, list(dict.fromkeys(numbered)), naming.vendor(sheet.header))
        sheet.settle_decimal_mark(self._used)
        if exponent is None and topics[self.topic].seconds is None:
            check_seconds(sheet, time, topics[self.topic])

    def name_joints(self, settings: Settings, arms: Sequence[Sequence[str]] = ()) -> None:
        """Find the joints that the table only numbers, if the settings or the URDF's `arms` show them."""
        self._numbering.settle(settings, arms)

    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) row by row."""
        self._numbering.check()
        if not (names := self._numbering.names):
            return super().messages(progress)
        return (
            (topic, sample._replace(names=tuple(names.get(name, name) for name in sample.names)))
            for topic, sample in super().messages(progress)
        )

    def _parse(self, cells: list[str], faults: list[str]) -> list[tuple[str, Sample]]:
        if misfit := self._sheet.misfit(cells):
            faults.append(misfit)
            return []
        try:
            return [(p.topic, sample) for p in self._parsers if (sample := p.parse(cells, faults))]
        except ValueError:
            return []
