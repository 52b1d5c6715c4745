"""The dated models that are kept in a folder beside a running estimator's file."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

NAME = "%Y-%m-%dT%H%M%S.%fZ.npz"


class History:
    """At most `size` copies of a model file, named for when each last changed. Other files are left alone.

    The first and the newest always stay. Of the others, old ones are thinned more than recent ones.
    """

    def __init__(self, model_path: Path, size: int) -> None:
        self.folder = model_path.with_name(f"{model_path.stem}.history")
        self._size = size

    def dates(self) -> list[datetime]:
        """Return the dates that are kept, oldest first."""
        found = []
        for file in self.folder.glob("*.npz"):
            with suppress(ValueError):
                found.append(datetime.strptime(file.name, NAME).replace(tzinfo=timezone.utc))
        return sorted(found)

    def path(self, date: datetime) -> Path:
        """Return where the model of that date is."""
        return self.folder / date.strftime(NAME)

    def keep(self, date: datetime, write: Callable[[Path], None]) -> None:
        """Have a model written into the history. If the clock has gone back, it still follows the first."""
        dates = self.dates()
        if date in dates:
            return
        if dates and date < dates[0]:
            date = dates[-1] + datetime.resolution
        self.folder.mkdir(exist_ok=True)
        write(self.path(date))
        dates = sorted([*dates, date])
        while len(dates) > self._size:
            gaps = [
                (after - before) / (dates[-1] - before)
                for before, after in zip(dates, dates[2:], strict=False)
            ]
            self.path(dates.pop(1 + gaps.index(min(gaps)))).unlink()
