"""What was wrong with a stream: counted by cause, and logged once in a while."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

REMIND_AFTER = 60.0  # s of stamps between two warnings about one cause

log = logging.getLogger(__name__)


class Faults:
    """Counts samples by cause: `dropped` ones gave no row, and `handled` ones did.

    A cause is logged at its 1st, 10th, 100th… sample, and a warning also once a minute while it lasts. The
    detail is a %-format with its arguments, so a fault that is not logged costs no formatting. If
    `quiet`, none is.
    """

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self.dropped: Counter[str] = Counter()
        self.handled: Counter[str] = Counter()
        self.time = 0.0
        self._due: dict[str, tuple[int, float]] = {}

    def drop(self, cause: str, detail: str, *arguments: object, samples: int = 1) -> None:
        """Record samples that cannot be used."""
        self.dropped[cause] += samples
        self._tell(logging.WARNING, cause, self.dropped[cause], "dropped", detail, arguments)

    def repair(self, cause: str, detail: str, *arguments: object) -> None:
        """Record a sample that is used in spite of a fault."""
        self.handled[cause] += 1
        self._tell(logging.WARNING, cause, self.handled[cause], "handled", detail, arguments)

    def note(self, cause: str, detail: str, *arguments: object) -> None:
        """Record something that healthy drivers do too."""
        self.handled[cause] += 1
        self._tell(logging.INFO, cause, self.handled[cause], "handled", detail, arguments)

    def _tell(
        self, level: int, cause: str, count: int, verb: str, detail: str, arguments: tuple[object, ...]
    ) -> None:
        if self._quiet:
            return
        due_count, due_time = self._due.get(cause, (1, 0.0))
        if count >= due_count or (level == logging.WARNING and self.time >= due_time):
            self._due[cause] = 10 ** len(str(count)), self.time + REMIND_AFTER
            log.log(level, "%s: %s (%d %s so far)", cause, detail % arguments, count, verb)


@contextmanager
def told_once() -> Iterator[None]:
    """Log each line only once, while two guards read the same stream."""
    told: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        told.symmetric_difference_update({record.getMessage()})
        return record.getMessage() in told

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
