"""A recording in a CSV file."""

import csv
import gzip
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from probdyn_ros.recordings.recording import Progress
from probdyn_ros.signals.sample import Sample

FIELDS = ("position", "velocity", "effort", "acceleration")


class CsvRecording:
    """Columns `time` and `<joint>.<field>`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def samples(self, progress: Progress | None = None) -> Iterator[Sample]:
        """Yield one sample per row."""
        with (gzip.open if self.path.suffix == ".gz" else open)(self.path, "rt") as file:
            rows = csv.reader(file)
            header = next(rows)
            time = header.index("time")
            names = tuple(name[:-9] for name in header if name.endswith(".position"))
            columns = [[header.index(f"{n}.{f}") for n in names if f"{n}.{f}" in header] for f in FIELDS]
            for row in rows:
                stamp = round(Decimal(row[time]).scaleb(9))
                q, v, effort, a = ([float(row[index]) for index in field] for field in columns)
                yield Sample(stamp, names, q, v, effort, a)
