"""Joints whose publisher starts after those of the others."""

from collections.abc import Iterable, Sequence

from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.joints import enough_samples
from probdyn_ros.signals.other_joints import PositionReader
from probdyn_ros.signals.sample import Sample


class LateJoints:
    """Listens for the `candidates` that are not among the `joints`, unless the settings name the joints.

    They are `late` once they have been heard for as long as the first ones were.
    """

    def __init__(self, joints: Sequence[str], candidates: Sequence[str], settings: Settings) -> None:
        self.late: list[str] = []
        self.awaited: dict[str, list[Sample]] = {
            name: [] for name in candidates if not settings.joints and name not in joints
        }
        self._reader = PositionReader(set(self.awaited).__contains__, candidates, settings)

    def push(self, sample: Sample) -> bool:
        """Take a sample, and return whether `late` has grown."""
        count = len(self.late)
        for name, _ in self._reader.read(sample) if self.awaited else ():
            if name in self.awaited:
                self.awaited[name].append(sample)
                if enough_samples(self.awaited[name]):
                    del self.awaited[name]
                    self.late.append(name)
        return len(self.late) > count

    def listen(self, samples: Iterable[Sample], seconds: float) -> list[str]:
        """Return those that join within the next `seconds` of a stream."""
        start = None
        for sample in samples:
            stamp = sample.stamp or sample.arrival or 0
            start = stamp if start is None else start
            if not self.awaited or abs(stamp - start) > seconds * 1e9:
                break
            self.push(sample)
        return self.late
