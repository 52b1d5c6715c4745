"""The text of a CSV file, as programs and spreadsheets save it: its header, its cells and their numbers."""

import csv
import gzip
import io
import logging
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.limits import MAX_LINE, MAX_NULS
from probdyn_ros.recordings.recording import Progress

DELIMITERS = ",;\t| "
HEAD_LINES = 200
HEAD_LETTERS = 4 * MAX_LINE
MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none"})
EXACT_SECONDS = 1e6  # up to here a float holds nanoseconds
LATEST_SECONDS = 2**63 / 1e9  # what 64 bits of nanoseconds hold

_FRACTION = re.compile(r"[-+−]?\d*([.,])\d+(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

log = logging.getLogger(__name__)


class Row(NamedTuple):
    """The `cells` of a file's `line`. Only the last can lack a line end, and may then be cut off."""

    line: int
    cells: list[str]
    has_line_end: bool = True


class Sheet:
    """A table under its header, which is the first row that `is_header` accepts; a title may stand above.

    `header` is empty if there is no such row.
    """

    def __init__(self, path: Path, is_header: Callable[[Sequence[str]], bool]) -> None:
        self.path = path
        self._head: list[str] = []
        letters = 0
        for line in islice(self._lines(), HEAD_LINES):
            self._head.append(line)
            if (letters := letters + len(line)) > HEAD_LETTERS:
                break
        self.header, self._delimiter, self._header_end = _find_header(self._head, is_header)
        self._named = max((index + 1 for index, name in enumerate(self.header) if name.strip()), default=0)
        self.decimal_comma = False

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each row that is neither blank nor a comment.

        A row is one line, so that a stray quote cannot swallow the rows after it.
        """
        blank = f" \t\n{self._delimiter}"
        for number, line in islice(enumerate(self._lines(progress), start=1), self._header_end, None):
            text = line.lstrip(blank)
            if text and text[:2].rstrip() != "#":  # a comment, unlike #VALUE!
                yield Row(number, self._cells(line), line[-1] == "\n")

    def read_header_as_row(self) -> None:
        """Take the row that was found for the first of the data."""
        self._header_end -= 1

    def misfit(self, cells: Sequence[str]) -> str:
        """Say what is wrong, unless a row has a cell for each name and nothing beyond the header."""
        width = len(self.header)
        if len(cells) == width or (len(cells) >= self._named and not "".join(cells[width:]).strip()):
            return ""
        return f"{len(cells)} cells under {width} names: give one for each"

    def settle_decimal_mark(self, columns: Sequence[int]) -> None:
        """Learn from the first rows of these columns whether numbers have a decimal point or a comma."""
        votes, doubtful = {".": 0, ",": 0}, ""
        for number, line in enumerate(self._head[self._header_end :], start=self._header_end + 1):
            cells = self._cells(line)
            for cell in (cells[column].strip() for column in columns if column < len(cells)):
                if _MAYBE_THOUSANDS.fullmatch(cell):
                    if "," in cell and not doubtful:
                        doubtful = f"line {number} has {cell!r}"
                elif fraction := _FRACTION.fullmatch(cell):
                    votes[fraction[1]] += 1
        if doubtful and not any(votes.values()):
            raise ProbdynError(
                f"{self.path}: {doubtful}, where the comma may mark decimals or thousands; "
                "save the file with decimal points and no thousands separators"
            )
        self.decimal_comma = votes[","] > votes["."]

    def number(self, cell: str) -> float:
        """Return a cell's value, NaN if it is marked as missing. Raise ValueError for other text."""
        return math.nan if cell.strip().lower() in MISSING else float(self._plain(cell))

    @cached_property
    def first_rows(self) -> list[list[str]]:
        """The cells of the first rows under the header."""
        return [self._cells(line) for line in self._head[self._header_end :] if line.strip()]

    def number_or_nan(self, cells: Sequence[str], column: int) -> float:
        """Return the value in a row's column, or NaN if it has none."""
        try:
            return self.number(cells[column])
        except (ValueError, IndexError):
            return math.nan

    def nanoseconds(self, cell: str, exponent: int = 0) -> int:
        """Return a time in 10 ** `exponent` s as ns, without the rounding of a float, or raise ValueError."""
        text = self._plain(cell)
        seconds = float(text) * 10.0**exponent
        if abs(seconds) < EXACT_SECONDS:
            return round(seconds * 1e9)
        if not abs(seconds) < LATEST_SECONDS:
            raise ValueError(cell)
        return round(Decimal(text).scaleb(9 + exponent))

    def _plain(self, cell: str) -> str:
        # Swapped, so that the point in 1.234,5 makes it unreadable instead of something else.
        swapped = cell.replace(".", "?").replace(",", ".") if self.decimal_comma else cell
        return swapped.replace("−", "-")

    def _cells(self, line: str) -> list[str]:
        if '"' in line:
            try:
                return next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
            except csv.Error:
                return [line]
        return line.split() if self._delimiter == " " else line.removesuffix("\n").split(self._delimiter)

    def _lines(self, progress: Progress | None = None) -> Iterator[str]:
        try:
            with open(self.path, "rb") as raw:
                size = self.path.stat().st_size
                data = gzip.GzipFile(fileobj=raw) if self.path.suffix.lower() == ".gz" else raw
                with io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace") as file:
                    for count, line in enumerate(self._whole_lines(file)):
                        if progress and count % 256 == 0:
                            progress(raw.tell() / size)
                        yield line
        except EOFError:
            log.warning("%s is cut off: only the rows before the cut are used", self.path)
        except (gzip.BadGzipFile, zlib.error) as error:
            raise ProbdynError(
                f"{self.path} is damaged or is not gzip ({error}): copy it again, or drop .gz from its name"
            ) from error
        except OSError as error:
            raise ProbdynError(f"cannot read {self.path}: {error.strerror}; check the path") from error

    def _whole_lines(self, file: io.TextIOWrapper) -> Iterator[str]:
        """A power cut leaves a block of NULs. With any row that it has cut, it comes as one garbled line."""
        nuls = 0
        while line := file.readline(MAX_LINE):
            if not nuls and "\0\0" not in line:
                if len(line) == MAX_LINE:
                    raise ProbdynError(
                        f"{self.path} has a line over the limit of {MAX_LINE / 1e6:g} MB: give a table"
                    )
                yield line
            elif (nuls := nuls + line.count("\0")) > MAX_NULS:
                raise ProbdynError(
                    f"{self.path} is over the limit of {MAX_NULS / 1e6:g} MB of NULs: cut them out"
                )
            elif after := line.rpartition("\0")[2]:
                if not after.endswith("\n"):
                    after += file.readline(MAX_LINE)
                yield "\0\n"
                if after.strip():
                    yield after
                nuls = 0
        if nuls:
            yield "\0"


def _find_header(lines: list[str], is_header: Callable[[Sequence[str]], bool]) -> tuple[list[str], str, int]:
    """Return the header's cells, the delimiter, and the number of the header's last line."""
    for start in range(len(lines)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error:
                continue
            if is_header(cells):
                return cells, delimiter, start + reader.line_num
    return [], ",", 0
