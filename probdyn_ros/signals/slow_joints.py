"""Joints that are refreshed more slowly than the others in the same samples, as a rail often is."""

import math
from operator import eq

from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Reading
from probdyn_ros.signals.repeats import COARSEST, FLICKER, LONGEST_HOLD_NS, SUDDEN, Repeats

SHORTEST_HOLD_NS = 55_000_000  # a quicker staircase does less harm than losing the other joints' samples
STAIRS = 3  # in a row; a joint that sticks and slips slides for several samples in between


class SlowJoints:
    """Finds the joints that move in stairs. While they move, it keeps only the readings that refresh them."""

    def __init__(self, faults: Faults) -> None:
        self._slow: set[int] = set()
        self._repeats = Repeats(self._distance, faults)
        self._last: Reading | None = None
        self._since: dict[int, int] = {}
        self._stairs: dict[int, int] = {}
        self._resolution: dict[int, float] = {}

    def push(self, reading: Reading) -> list[Reading]:
        """Take a reading, and return those that are known not to be stale."""
        last, self._last = self._last, reading
        is_watched = last and (self._since or self._stairs or any(map(eq, last.position, reading.position)))
        if last and is_watched and self._has_new_stair(last, reading):
            reading = reading._replace(restart=True)
        return self._repeats.push(reading) if self._slow else [reading]

    def finish(self) -> list[Reading]:
        """Decide about what is held, at the end of a stream."""
        return self._repeats.finish()

    def _has_new_stair(self, last: Reading, reading: Reading) -> bool:
        """Count the stairs. One that comes before its joint is known to be slow must not pass for motion."""
        is_new = False
        for joint, (old, new) in enumerate(zip(last.position, reading.position, strict=True)):
            if old == new:
                self._since.setdefault(joint, last.stamp)
                continue
            since, stairs = self._since.pop(joint, None), self._stairs.pop(joint, 0)
            if since is None or not SHORTEST_HOLD_NS < reading.stamp - since < LONGEST_HOLD_NS:
                continue
            resolution = self._resolution[joint] = min(self._resolution.get(joint, math.inf), abs(new - old))
            if abs(new - old) > min(COARSEST, FLICKER * resolution):
                self._stairs[joint] = stairs + 1
                is_sudden = abs(new - old) > SUDDEN * (reading.stamp - last.stamp) / 1e9
                is_new |= is_sudden and joint not in self._slow
                if stairs + 1 == STAIRS:
                    self._slow.add(joint)
        return is_new

    def _distance(self, first: Reading, second: Reading) -> float:
        return math.hypot(*(second.position[joint] - first.position[joint] for joint in self._slow))
