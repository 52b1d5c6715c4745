"""Between the stream and the learner: frames wait here for the monitor's labels."""

from collections.abc import Iterable

from probdyn_ros.monitor.probation import Label
from probdyn_ros.signals.smoother import Frame


class LearningQueue:
    """Keeps frames and labels until the learner can take them."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._labels: list[Label] = []

    def put(self, frame: Frame) -> None:
        """Take the next frame."""
        self._frames.append(frame)

    def label(self, labels: Iterable[Label]) -> None:
        """Take the next labels."""
        self._labels += labels

    def take(self, final: bool) -> tuple[Frame | None, list[Label]]:
        """Return the rows that have labels, and those. If they are `final`, the last covers all the rest."""
        labels, self._labels = self._labels, []
        if not (labels and self._frames):
            return None, labels
        whole = Frame.join(self._frames)
        end = len(whole.time) if final else whole.time.searchsorted(labels[-1].time, "right")
        rest = whole.part(slice(end, None))
        self._frames = [rest] if len(rest.time) else []
        return whole.part(slice(end)), labels
