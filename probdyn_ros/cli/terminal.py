"""Lines, tables and a progress bar for a terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from probdyn_ros.base.errors import printable

LOG_PERIOD = 10.0  # s between lines of progress


def say(text: str = "") -> None:
    """Print a line. Names come from users' files, so nothing in it may steer the terminal."""
    print(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Print aligned columns: text to the left, and numbers to the right."""
    values = [list(row) for row in rows]
    cells = [[printable(x) if isinstance(x, str) else f"{x:.4g}" for x in row] for row in [header, *values]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [all(isinstance(row[place], str) for row in values) for place in range(len(header))]
    for row in cells:
        parts = zip(row, widths, is_text, strict=True)
        padded = [cell.ljust(width) if left else cell.rjust(width) for cell, width, left in parts]
        say("  ".join(padded).rstrip())


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a callable that takes the fraction done: a bar in a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        due = time.monotonic() + LOG_PERIOD

        def tell(fraction: float) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + LOG_PERIOD
                print(f"{label} {fraction:.0%}", file=sys.stderr)

        yield tell
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(desc=label, total=1.0, bar_format=layout, delay=1.0, leave=False, miniters=0) as bar:

        def show(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
