"""States that a driver publishes again under new stamps, since its controller refreshes them slowly."""

import math
from collections.abc import Callable

from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Reading

SHORTEST_HOLD_NS = 18_000_000  # the smoother takes shorter steps out, so such repeats do no harm
LONGEST_HOLD_NS = 700_000_000  # a state that stays for longer is a rest: nothing is learned below 1.5 Hz
MISSED = 2.5  # times the last hold, which allows for a refresh that is missed
COARSEST = 0.005  # rad; a step of all joints that no encoder's flicker gives
FLICKER = 10  # times the least step that was seen, likewise
LEAST_SPEED = 0.02  # rad/s, from which an arm does not stop dead
SUDDEN = 2.0  # rad/s, which it does not reach from rest within one sample


class Repeats:
    """Uses each state once, at its first stamp. An arm at rest repeats its positions too, and keeps those.

    So positions that repeat right after a real step are held. They were stale if the next step is real too.
    After that, so are all that last no longer, since that is the time between two refreshes.
    """

    def __init__(self, distance: Callable[[Reading, Reading], float], faults: Faults) -> None:
        self._distance, self._faults = distance, faults
        self._before: Reading | None = None
        self._fresh: Reading | None = None
        self._held: list[Reading] = []
        self._stamp, self._refresh, self._resolution = 0, 0.0, math.inf
        self._is_judged = self._was_repeated = False

    def push(self, reading: Reading) -> list[Reading]:
        """Take a reading, and return those that are known not to be stale."""
        fresh, last, self._stamp = self._fresh, self._stamp, reading.stamp
        if fresh and not self._distance(fresh, reading):
            return self._repeat(fresh, reading, last) if reading.stamp != fresh.stamp else [reading]
        self._before, self._fresh, self._is_judged = fresh, reading, False
        if not fresh or last == fresh.stamp:
            self._refresh, self._was_repeated = 0.0, False
            return [reading]
        self._was_repeated = True
        return self._after_repeats(fresh, reading, last)

    def _release(self) -> list[Reading]:
        """Return what is held, as a rest."""
        held, self._held, self._refresh = self._held, [], 0.0
        return held

    def finish(self) -> list[Reading]:
        """Return what is held at the end of a stream, unless the driver is known to repeat."""
        if self._refresh:
            self._drop()
        return self._release()

    def _repeat(self, fresh: Reading, reading: Reading, last: int) -> list[Reading]:
        age, is_held = reading.stamp - fresh.stamp, bool(self._held or self._refresh)
        is_slip = last == fresh.stamp and not self._was_repeated  # healthy drivers repeat one now and then
        if not (is_held or self._is_judged or is_slip) and age > SHORTEST_HOLD_NS:
            self._is_judged, is_held = True, self._is_real(self._before, fresh)
        if self._held and reading.stamp == last:
            self._faults.drop("repeated row", "the sample at %.6f s came again", last / 1e9)
            return []
        if is_held and reading.stamp > last and 0 < age < (self._refresh or LONGEST_HOLD_NS):
            self._held.append(reading)
            return []
        self._is_judged |= is_held
        return [*self._release(), reading]

    def _after_repeats(self, fresh: Reading, reading: Reading, last: int) -> list[Reading]:
        age = reading.stamp - fresh.stamp
        if not self._held:  # they have passed as a rest, as at the very start
            step = reading.stamp - last
            is_sudden = self._distance(fresh, reading) > max(SUDDEN * step / 1e9, COARSEST)
            was_long = max(SHORTEST_HOLD_NS, 1.5 * step) < age - step < LONGEST_HOLD_NS
            return [reading._replace(restart=True) if is_sudden and was_long else reading]
        if not (self._refresh or self._is_real(fresh, reading)):
            return [*self._release(), reading]
        self._drop()
        self._refresh = min(MISSED * age, LONGEST_HOLD_NS) if age > SHORTEST_HOLD_NS else 0.0
        return [reading]

    def _is_real(self, first: Reading | None, second: Reading) -> bool:
        if not first:
            return False
        steps = (abs(b - a) for a, b in zip(first.position, second.position, strict=True))
        self._resolution = min([self._resolution, *(step for step in steps if step > 0)])
        least = max(
            min(COARSEST, FLICKER * self._resolution), LEAST_SPEED * (second.stamp - first.stamp) / 1e9
        )
        return self._distance(first, second) > least

    def _drop(self) -> None:
        detail = "the driver publishes each state several times, so only its first stamp is used"
        for _ in self._held:
            self._faults.note("repeated state", detail)
        self._held = []
