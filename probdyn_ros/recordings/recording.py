"""What every kind of recording offers."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from probdyn_ros.signals.sample import Sample

Progress = Callable[[float], None]


class Recording(Protocol):
    """A file of joint states."""

    path: Path

    def samples(self, progress: Progress | None = None) -> Iterator[Sample]:
        """Yield the samples from the start, under their recorded names, holding few in memory."""
