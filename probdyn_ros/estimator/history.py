"""The earlier models that are kept in a folder beside a running estimator's file."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

DATE = "%Y-%m-%dT%H%M%S.%fZ"
NAME = re.compile(r"(?:no(\d+)_)?(.+)\.npz")


class Copy(NamedTuple):
    """One kept model. Copies compare in the order in which they were kept, whatever the clock said.

    `date` is when the model last changed. Files that are named by a date alone have the `number` zero.
    """

    number: int
    date: datetime
    path: Path


class History:
    """At most `size` numbered copies of a model file, due `period` seconds apart. Other files are left alone.

    The first and the newest always stay. Of the others, old ones are thinned more than recent ones.
    """

    def __init__(self, model_path: Path, size: int, period: float) -> None:
        self.folder = model_path.with_name(f"{model_path.stem}.history")
        self._size, self._period = size, period

    def copies(self) -> list[Copy]:
        """Return what is kept, oldest first."""
        found = []
        for file in self.folder.glob("*.npz"):
            if name := NAME.fullmatch(file.name):
                with suppress(ValueError):
                    date = datetime.strptime(name[2], DATE).replace(tzinfo=timezone.utc)
                    found.append(Copy(int(name[1] or 0), date, file))
        return sorted(found)

    def find(self, date: datetime | None) -> Copy | None:
        """Return the copy of the model that last changed at that date."""
        return next((copy for copy in self.copies() if copy.date == date), None)

    def is_due(self, date: datetime) -> bool:
        """Whether a period lies between that date and the newest copy's, either way."""
        copies = self.copies()
        return not copies or abs((date - copies[-1].date).total_seconds()) >= self._period

    def keep(self, date: datetime, write: Callable[[Path], None]) -> None:
        """Have a model written as the newest copy, unless it is there already."""
        if self.find(date):
            return
        copies = self.copies()
        number = copies[-1].number + 1 if copies else 1
        copies.append(Copy(number, date, self.folder / f"no{number:06d}_{date.strftime(DATE)}.npz"))
        self.folder.mkdir(exist_ok=True)
        write(copies[-1].path)
        times = [0.0, *accumulate(self._periods_between(*pair) for pair in pairwise(copies))]
        while len(copies) > self._size:
            gaps = [
                (after - before) / (times[-1] - before)
                for before, after in zip(times, times[2:], strict=False)
            ]
            densest = 1 + gaps.index(min(gaps))
            del times[densest]
            copies.pop(densest).path.unlink()

    def _periods_between(self, earlier: Copy, later: Copy) -> float:
        """A running node keeps a copy in each period, so the numbers bound what a leap of the clock adds."""
        by_clock = abs((later.date - earlier.date).total_seconds()) / max(self._period, 1e-6)
        return min(max(by_clock, 1e-6), later.number - earlier.number or math.inf)
