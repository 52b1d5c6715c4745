"""One publisher's samples, sorted into those that continue the motion and those that are garbled."""

import math
from collections.abc import Sequence
from itertools import combinations

from probdyn_ros.base.limits import MAX_RATE_HZ
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Reading
from probdyn_ros.signals.repeats import Repeats
from probdyn_ros.signals.slow_joints import SlowJoints

WITNESSES = 3  # later samples that decide about a surprising one
GAP_NS = 250_000_000  # a longer silence is a gap, and a longer step back may be a clock reset
LONELY_NS = 10 * 10**9  # a sample further than this from all others has a garbled stamp
LONGEST_GAP_NS = 3600 * 10**9  # beyond this the clock was set
SHORTEST_STEP_NS = 10**9 // MAX_RATE_HZ
LONGEST_BURST = 100  # samples closer together than the rate limit allows
SMALL_STEP = 0.03  # rad; never a surprise
SMALLEST_JUMP = 0.2  # rad


class Track:
    """Passes on at once a sample that is about where and when the last ones lead one to expect it.

    Any other is held. It was garbled if the stream goes on as before, and real if later samples agree with
    it. What is expected comes from the stream itself, so wrong units or URDF limits cost no samples.
    `joints` and `continuous` are indices; `top_speed` in rad/s only tells fast motion from a jump.
    """

    def __init__(
        self, joints: Sequence[int], continuous: Sequence[int], top_speed: float, faults: Faults, whole: bool
    ) -> None:
        self._joints, self._continuous = joints, set(continuous)
        self._top_speed, self._faults, self._whole = top_speed, faults, whole
        self._last: Reading | None = None
        self._held: list[Reading] = []
        self._period = 1e9  # ns, a running mean
        self._stride = 0.0  # rad, a fading peak of the steps
        self._busy_until = 0
        self._zero: tuple[Reading, int] | None = None
        self._unstamped = False
        self._repeats = Repeats(self._distance, faults)
        self._slow_joints = SlowJoints(faults)

    def push(self, reading: Reading, arrival: int | None) -> list[Reading]:
        """Take a reading with a finite position, and return those now known to be sound."""
        if (reading.stamp and not self._zero) or arrival is None:
            self._unstamped = False
            return self._take(reading)
        # One zero may be a clock that starts; only the next sample tells if the driver does not stamp.
        waiting, self._zero = self._zero, None
        if reading.stamp:
            return self._take(waiting[0]) + self._take(reading) if waiting else []
        if not (waiting or self._unstamped):
            self._zero = reading, arrival
            return []
        self._unstamped, sound = True, []
        for unstamped, stamp in filter(None, (waiting, (reading, arrival))):
            self._faults.repair("no stamp", "the stamps are zero, so the time of arrival stands in")
            sound += self._take(unstamped._replace(stamp=stamp))
        return sound

    def flush(self) -> list[Reading]:
        """Decide about what is held, with no more witnesses to come."""
        waiting, self._zero = self._zero, None
        sound = self._take(waiting[0]) if waiting else []
        held = [fresh for reading in self._repeats.finish() for fresh in self._slow_joints.push(reading)]
        for reading in held + self._slow_joints.finish():
            sound += self._judge(reading)
        while self._held:
            sound += self._decide()
        return sound

    def _take(self, reading: Reading) -> list[Reading]:
        sound = []
        for renewed in self._repeats.push(reading):
            for fresh in self._slow_joints.push(renewed):
                sound += self._judge(fresh)
        return sound

    def _judge(self, reading: Reading) -> list[Reading]:
        last, held = self._last, self._held
        if last:
            step, distance = reading.stamp - last.stamp, self._distance(last, reading)
            if -GAP_NS < step <= 0:
                return self._drop_stale(last, reading)
            if 0 < step < (4 + len(held)) * self._period + 2e6 and distance < _reach(
                step, self._stride, self._period
            ):
                if not held:
                    return self._accept(reading, step, distance)
                return self._resume(last, reading)
        if held and reading.stamp == held[-1].stamp:
            return self._drop_stale(held[-1], reading)
        held.append(reading)
        return self._decide() if len(held) > WITNESSES else []

    def _distance(self, first: Reading, second: Reading) -> float:
        if self._whole:
            distance = math.dist(first.position, second.position)
            if distance < math.pi or not self._continuous:
                return distance
        steps = ((j, second.position[j] - first.position[j]) for j in self._joints)
        return math.hypot(*(math.remainder(s, math.tau) if j in self._continuous else s for j, s in steps))

    def _accept(self, reading: Reading, step: int, distance: float) -> list[Reading]:
        if 4 * step < self._period:
            self._faults.note("burst", "%.3g ms between stamps, against %.3g", step / 1e6, self._period / 1e6)
        if step < SHORTEST_STEP_NS or reading.stamp < self._busy_until:
            if self._busy_until - reading.stamp > LONGEST_BURST * SHORTEST_STEP_NS:
                detail = "the stamps come at over %d Hz, the limit: check their unit, or publish less often"
                self._faults.drop("too fast", detail, MAX_RATE_HZ)
                return []
            self._busy_until = max(self._busy_until, reading.stamp) + SHORTEST_STEP_NS
        self._last = reading
        self._period += 0.05 * (step - self._period)
        self._stride = distance if distance > self._stride else 0.98 * self._stride
        return [reading]

    def _resume(self, last: Reading, reading: Reading) -> list[Reading]:
        """The stream goes on as before, so of the held samples only those on the way were real."""
        held, self._held, sound = self._held, [], []
        reach = max(2 * self._distance(last, reading), _reach(0, self._stride, self._period))
        for suspect in (*held, reading):
            step, distance = suspect.stamp - last.stamp, self._distance(last, suspect)
            if suspect is reading or (last.stamp < suspect.stamp < reading.stamp and distance <= reach):
                sound += self._accept(suspect, step, distance)
                last = suspect
            else:
                self._drop_garbled(suspect, reading, last.stamp < suspect.stamp < reading.stamp)
        return sound

    def _decide(self) -> list[Reading]:
        """Keep the oldest held sample if a later one agrees with it."""
        (suspect, *later), last = self._held, self._last
        steps, distances = self._paces(later)
        pace = _largest_alike(steps, GAP_NS) or self._period
        stride = max(_largest_alike(distances, 1.0), self._stride)
        in_order = not last or suspect.stamp > last.stamp
        patience = 5 * max(pace, self._period if last else 0) + (LONELY_NS if in_order else GAP_NS)
        timely = [other for other in later if 0 < other.stamp - suspect.stamp < patience]
        if last and not later:
            agreed = 0 < suspect.stamp - last.stamp < patience and not self._jumps(last, suspect, stride)
        elif last and all(last.stamp < other.stamp < suspect.stamp for other in later[:2]):
            agreed = False
        elif len(later) < 2:  # the stream ends too soon to show its pace
            agreed = not later or any(not self._jumps(suspect, other, stride) for other in timely)
        else:
            agreed = any(
                self._distance(suspect, other) < _reach(other.stamp - suspect.stamp, stride, pace)
                for other in timely
            )
        if not (last or agreed) and timely:  # the witnesses may only be repeating one value
            agreed = not self._jumps(suspect, timely[0], 0.0)
        if not agreed:
            self._held = later
            self._drop_garbled(suspect, later[0] if later else last or suspect, bool(timely) or not later)
            return []

        if last and not self._breaks(last, suspect, pace, stride):
            sound = self._accept(suspect, suspect.stamp - last.stamp, self._distance(last, suspect))
        else:
            steps, distances = self._paces(self._held)
            self._period, self._stride = min(steps, default=self._period), min(distances, default=0.0)
            self._last, self._busy_until = suspect, suspect.stamp
            sound = [suspect._replace(restart=True)]
        self._held = []
        for other in later:
            sound += self._judge(other)
        return sound

    def _paces(self, readings: list[Reading]) -> tuple[list[float], list[float]]:
        """The time and distance per sample between any two, so that some pair is clear of a garbled one."""
        pairs = [
            (a, b, j - i) for (i, a), (j, b) in combinations(enumerate(readings), 2) if b.stamp > a.stamp
        ]
        steps = [(b.stamp - a.stamp) / apart for a, b, apart in pairs]
        return steps, [self._distance(a, b) / apart for a, b, apart in pairs]

    def _jumps(self, last: Reading, reading: Reading, stride: float) -> bool:
        step = reading.stamp - last.stamp
        return self._distance(last, reading) > max(
            SMALLEST_JUMP + self._top_speed * step / 1e9, 3 * _reach(step, stride, self._period)
        )

    def _breaks(self, last: Reading, reading: Reading, pace: float, stride: float) -> bool:
        step, when = reading.stamp - last.stamp, (last.stamp / 1e9, reading.stamp / 1e9)
        if not 0 < step < LONGEST_GAP_NS:
            self._faults.repair(
                "clock reset", "the stamps go from %.3f s to %.3f s, and on from there", *when
            )
        elif step > max(GAP_NS, 5 * pace, 5 * self._period):
            self._faults.repair("gap", "no samples between %.3f s and %.3f s", *when)
        elif self._jumps(last, reading, stride):
            distance = self._distance(last, reading)
            self._faults.repair("position jump", "the arm leaps by %.3g rad at %.3f s", distance, when[1])
        else:
            return False
        return True

    def _drop_stale(self, last: Reading, reading: Reading) -> list[Reading]:
        if reading.stamp == last.stamp and not self._distance(last, reading):
            self._faults.drop("repeated row", "the sample at %.6f s came again", last.stamp / 1e9)
        elif reading.stamp == last.stamp != 0:
            detail = "new positions carry the old stamp %.6f s: stamp each sample, with enough digits"
            self._faults.drop("repeated stamp", detail, last.stamp / 1e9)
        else:
            self._drop_garbled(reading, last, False)
        return []

    def _drop_garbled(self, reading: Reading, neighbour: Reading, timely: bool) -> None:
        when, last = reading.stamp / 1e9, self._last
        if timely and abs(reading.stamp - neighbour.stamp) < LONELY_NS:
            detail = "the sample at %.6f s is %.3g rad away from its neighbours"
            self._faults.drop("absurd position", detail, when, self._distance(neighbour, reading))
        elif not reading.stamp:
            self._faults.drop("zero stamp", "a sample has no time: stamp each one")
        elif last and -LONGEST_GAP_NS < reading.stamp - last.stamp < 0:
            self._faults.drop("backward stamp", "%.6f s came after %.6f s", when, last.stamp / 1e9)
        else:
            self._faults.drop("absurd stamp", "%.6f s came beside %.6f s", when, neighbour.stamp / 1e9)


def _largest_alike(steps: Sequence[float], margin: float) -> float:
    """The largest step, leaving out any that dwarfs the smallest."""
    return max((step for step in steps if step <= 10 * min(steps) + margin), default=0.0)


def _reach(step: float, stride: float, period: float) -> float:
    """How far the arm may get in `step` ns without surprise: on at its pace, or faster by 20 rad/s²."""
    return SMALL_STEP + 3 * stride * (step / period if step > period else 1) + 1e-17 * step * step
