"""Writing CSV files that spreadsheets, NumPy and this package all read back."""

import csv
import gzip
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.signals.sample import Motion

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "'")
CELLS_AT_ONCE = 20_000


def write_motion(path: PathLike, motion: Motion) -> None:
    """Write `time`, then position, velocity, acceleration and any effort of each joint."""
    fields = [f for f in ("position", "velocity", "acceleration", "effort") if getattr(motion, f) is not None]
    names = ["time", *(f"{joint}.{field}" for field in fields for joint in motion.joints)]
    write_table(path, names, np.column_stack([motion.time, *(getattr(motion, field) for field in fields)]))


def write_table(path: PathLike, names: Sequence[str], table: Array) -> None:
    """Write a table of shape (rows, len(names)). The first column, the time, is kept exactly."""
    with table_writer(path, names) as write:
        write([repr(float(time)) for time in table[:, 0]], table[:, 1:])


@contextmanager
def table_writer(path: PathLike, names: Sequence[str]) -> Iterator[Callable[[Sequence[str], Array], None]]:
    """Yield a function that appends rows, given their times as text (N,) and their other values (N, k).

    The file appears once the block ends without an error. A name ending in .gz is compressed.
    """
    header = io.StringIO()
    csv.writer(header).writerow(map(_as_text, names))
    layout = "%s" + ",%.12g" * (len(names) - 1) + "\n"
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path, binary=True))
        if Path(path).suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0))  # type: ignore[arg-type]

        def write(times: Sequence[str], values: Array) -> None:
            step = 1 + CELLS_AT_ONCE // len(names)
            for start in range(0, len(times), step):
                part = slice(start, start + step)
                rows = zip(times[part], values[part].tolist(), strict=True)
                file.write("".join([layout % (time, *row) for time, row in rows]).encode())

        file.write((header.getvalue().removesuffix("\r\n") + "\n").encode())
        yield write


def seconds_text(stamp: int) -> str:
    """Return nanoseconds as seconds, to the last digit: a float loses that for a time since 1970."""
    whole, part = divmod(abs(stamp), 10**9)
    return f"{'-' if stamp < 0 else ''}{whole}.{part:09d}".rstrip("0").removesuffix(".")


def _as_text(name: str) -> str:
    """Mark with an apostrophe what a spreadsheet would run as a formula. The reader takes it off."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name
