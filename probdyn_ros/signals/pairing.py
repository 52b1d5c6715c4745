"""Efforts that come on a topic of their own, paired with the joint states by nearest stamp."""

import logging
import math
from bisect import bisect_left
from collections import deque
from operator import itemgetter

from probdyn_ros.signals.sample import Sample

MAX_DISTANCE_NS = 20_000_000
MAX_WAIT_NS = 250_000_000
MAX_HELD = 8192
MAX_PUBLISHERS = 32

log = logging.getLogger(__name__)


class EffortPairing:
    """Give it both topics in the order they arrive, and it returns the states, in order, with efforts.

    A state is held until an effort as late as it has come, or for 0.25 s of states. With no effort within
    20 ms it gets none, and is counted in `unpaired`. Several publishers may each carry some of the joints.
    """

    def __init__(self) -> None:
        self.unpaired = 0
        self.clock_gap = 0.0  # s from the last unpaired state to the newest effort
        self._states: deque[Sample] = deque()
        self._sources: dict[frozenset[str], deque[tuple[int, Sample]]] = {}
        self._next_warning = 100

    def push_state(self, sample: Sample) -> list[Sample]:
        """Take a joint state, and return those that are now complete."""
        self._states.append(sample)
        return self._release()

    def push_effort(self, sample: Sample) -> list[Sample]:
        """Take a message of the effort topic, and return the states that are now complete."""
        if len(sample.effort) != len(sample.names) or not len(sample.effort):
            return []
        stamp, names = _stamp(sample), frozenset(sample.names)
        efforts = self._sources.pop(names, None) or deque(maxlen=MAX_HELD)
        while efforts and efforts[-1][0] >= stamp:  # a repeat, a clock reset, or an absurd stamp before
            efforts.pop()
        efforts.append((stamp, sample))
        self._sources[names] = efforts
        if len(self._sources) > MAX_PUBLISHERS:
            del self._sources[next(iter(self._sources))]
        return self._release()

    def flush(self) -> list[Sample]:
        """Return the states that are still held."""
        return [self._pair(self._states.popleft()) for _ in range(len(self._states))]

    def _release(self) -> list[Sample]:
        released = []
        while self._states and self._is_due(_stamp(self._states[0])):
            released.append(self._pair(self._states.popleft()))
        return released

    def _is_due(self, stamp: int) -> bool:
        if abs(_stamp(self._states[-1]) - stamp) > MAX_WAIT_NS or len(self._states) > MAX_HELD:
            return True
        latest = (efforts[-1][0] for efforts in self._sources.values())
        return min((last for last in latest if last > stamp - MAX_WAIT_NS), default=stamp - 1) >= stamp

    def _pair(self, state: Sample) -> Sample:
        stamp = _stamp(state)
        nearest = []
        for efforts in self._sources.values():
            after = bisect_left(efforts, stamp, key=itemgetter(0))
            around = [efforts[index] for index in (after - 1, after) if 0 <= index < len(efforts)]
            time, sample = min(around, key=lambda entry: abs(entry[0] - stamp))
            if abs(time - stamp) <= MAX_DISTANCE_NS:
                nearest.append((abs(time - stamp), sample))
        found: dict[str, float] = {}
        for _, sample in sorted(nearest, key=itemgetter(0), reverse=True):
            found.update(zip(sample.names, sample.effort, strict=True))
        if found.keys().isdisjoint(state.names):
            self.clock_gap = min((abs(e[-1][0] - stamp) for e in self._sources.values()), default=0) / 1e9
            self._count_unpaired()
            return state._replace(effort=())
        return state._replace(effort=[found.get(name, math.nan) for name in state.names])

    def _count_unpaired(self) -> None:
        self.unpaired += 1
        if self.unpaired == self._next_warning:
            self._next_warning *= 10
            log.warning(
                "%d joint states had no effort within 20 ms on the effort topic: "
                "check that it is published, with the same joint names and stamps from the same clock",
                self.unpaired,
            )


def _stamp(sample: Sample) -> int:
    return sample.stamp or sample.arrival or 0
