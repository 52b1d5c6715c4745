"""One arm's joints, from several publishers, joined at common stamps."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Floats, Reading
from probdyn_ros.signals.track import LONELY_NS, Track

MOST_PUBLISHERS = 32
MOST_WAITING = 2000  # samples of one publisher; one that is silent for as many is forgotten
PATIENCE = 50  # samples with too few joints before they are reported


@dataclass
class _Publisher:
    track: Track
    heard: int = 0
    stamp: int = 0
    queue: deque[Reading] = field(default_factory=lambda: deque(maxlen=MOST_WAITING))

    def extend(self, readings: list[Reading]) -> None:
        for reading in readings:
            if self.queue and reading.stamp <= self.queue[-1].stamp:
                self.queue.clear()
            self.queue.append(reading)


class Merger:
    """Takes readings that lack some joints. A publisher is known by the joints that it has positions for.

    Rows follow one publisher's stamps, and the others are interpolated to them, never across a gap. `clocks`
    says what was wrong when they last had no stamps in common.
    """

    def __init__(
        self,
        joints: Sequence[str],
        continuous: Sequence[int],
        new_track: Callable[[Sequence[int]], Track],
        faults: Faults,
    ) -> None:
        self.publishers: dict[tuple[int, ...], _Publisher] = {}
        self._joints, self._continuous, self._new_track, self._faults = joints, continuous, new_track, faults
        self._count = self._unmatched = 0
        self._lacking: list[str] = []
        self._restart = True
        self.clocks = ""

    def push(self, reading: Reading, present: tuple[int, ...], arrival: int | None) -> list[Reading]:
        """Take a reading that has the joints `present`, and return whole ones."""
        self._count += 1
        publisher = self.publishers.pop(present, None) or _Publisher(self._new_track(present))
        self.publishers[present], publisher.heard, publisher.stamp = publisher, self._count, reading.stamp
        oldest = next(iter(self.publishers))
        if (
            len(self.publishers) > MOST_PUBLISHERS
            or self._count - self.publishers[oldest].heard > MOST_WAITING
        ):
            del self.publishers[oldest]
        publisher.extend(publisher.track.push(reading, arrival))
        merged = self._merge()
        self._unmatched = 0 if merged else self._unmatched + 1
        self._lacking = [name for joint, name in enumerate(self._joints) if joint not in present]
        if merged:
            self._faults.note("split over publishers", "%.200s come in other samples", self._lacking)
        elif self._unmatched >= (MOST_WAITING // 4 if self._owners() else PATIENCE):
            self._report()
        return merged

    def flush(self) -> list[Reading]:
        """Return what can still be joined, and forget the publishers."""
        for joints in set(self._owners()):
            self.publishers[joints].extend(self.publishers[joints].track.flush())
        merged = self._merge()
        if self._owners() and self._unmatched < PATIENCE:  # one publisher had to be the last
            self._unmatched = 0
        self.forget()
        return merged

    def forget(self) -> None:
        """Drop what is waiting, as when a sample with all the joints has overtaken it."""
        self._report()
        self.publishers.clear()
        self._restart = True

    def _report(self) -> None:
        owners = sorted(set(self._owners()), key=lambda joints: self.publishers[joints].stamp)
        stamps = [self.publishers[joints].stamp for joints in owners]
        heard = [self.publishers[joints].heard for joints in owners]
        if (
            self._unmatched
            and owners
            and stamps[-1] - stamps[0] > LONELY_NS
            and max(heard) - min(heard) < PATIENCE
        ):
            early, late = (", ".join(repr(self._joints[joint]) for joint in owners[end]) for end in (0, -1))
            self.clocks = (
                f"{early} and {late} are stamped by different clocks, at {stamps[0] / 1e9:.0f} s and "
                f"{stamps[-1] / 1e9:.0f} s, as with simulated and wall time: "
                "give their publishers one use_sim_time"
            )
            self._faults.drop("two clocks", "%s", self.clocks, samples=self._unmatched)
        elif self._unmatched:
            detail = "no finite position for %.200s at the others' time: check the driver, or set 'joints'"
            self._faults.drop("missing position", detail, self._lacking, samples=self._unmatched)
        self._unmatched = 0

    def _owners(self) -> list[tuple[int, ...]]:
        """Each joint's publisher, the one with most joints; empty if some joint has none."""
        owners = {joint: joints for joints in sorted(self.publishers, key=_rank) for joint in joints}
        return [owners[joint] for joint in sorted(owners)] if len(owners) == len(self._joints) else []

    def _merge(self) -> list[Reading]:
        owners = self._owners()
        queues = {joints: self.publishers[joints].queue for joints in owners}
        merged: list[Reading] = []
        while queues and all(queues.values()):
            stamp = max(queue[0].stamp for queue in queues.values())
            for queue in queues.values():
                while len(queue) > 1 and queue[1].stamp <= stamp:
                    self._restart |= queue.popleft().restart
            if any(queue[-1].stamp < stamp for queue in queues.values()):
                break
            if any(queue[0].stamp < stamp and queue[1].restart for queue in queues.values()):
                self._restart = True
            else:
                parts = {joints: self._at(queue, stamp) for joints, queue in queues.items()}
                fields = zip(*(parts[joints] for joints in owners), strict=True)
                position, velocity, effort, acceleration = (
                    [values[joint] for joint, values in enumerate(kind)] for kind in fields
                )
                restart = self._restart or any(queue[0].restart for queue in queues.values())
                merged.append(Reading(stamp, position, velocity, effort, acceleration, restart))
                self._restart = False
            for queue in queues.values():
                if queue[0].stamp == stamp:
                    queue.popleft()
                elif queue[0].restart:
                    queue[0] = queue[0]._replace(restart=False)
        return merged

    def _at(self, queue: deque[Reading], stamp: int) -> Sequence[Floats]:
        """Position, velocity, effort and acceleration. Only the position is interpolated, since the others
        have not been checked yet, and one garbled value must not spread."""
        if queue[0].stamp == stamp:
            return queue[0][1:5]
        before, after = queue[0], queue[1]
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        steps = [b - a for a, b in zip(before.position, after.position, strict=True)]
        for joint in self._continuous:
            steps[joint] = math.remainder(steps[joint], math.tau)
        position = [start + share * step for start, step in zip(before.position, steps, strict=True)]
        return position, *(before if share <= 0.5 else after)[2:5]


def _rank(joints: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    return len(joints), joints
