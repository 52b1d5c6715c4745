"""From samples as drivers send them to rows that can be trusted."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.limits import MAX_RATE_HZ
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.dead_effort import DeadEfforts
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.joints import Floats, JointReader, Reading
from probdyn_ros.signals.merging import Merger
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.spikes import SpikeFilter
from probdyn_ros.signals.track import GAP_NS, LONGEST_GAP_NS, Track
from probdyn_ros.signals.wrapping import Unwrapper

LARGEST_POSITION = 1e9
LARGEST_STAMP = 2**63 - 1
SHORTEST_TIME_STEP = 1e-7  # s; still a step in floating point after years
SLOWEST_RATE, FEWEST_FOR_RATE = 1.5, 20  # Hz, and rows
RATE_WINDOW = 2.0  # s


class Row(NamedTuple):
    """One instant of all n joints, in the robot's order and SI units. NaN means not available.

    `stamp` in ns is the sample's own, or its arrival if the driver does not stamp. `time` in s starts at zero
    and rises strictly, also over clock resets. `position` is finite and unwrapped. `restart` marks the first
    row, and the first after a gap, a reset or a jump, where filters must start afresh.
    """

    stamp: int
    time: float
    position: Floats
    velocity: Floats
    effort: Floats
    acceleration: Floats
    restart: bool


class StreamGuard:
    """Repairs what it can, drops what it must, and counts both. The rows depend on the samples alone.

    Which samples become rows is decided by stamps and positions only. `accepted` counts the rows. A `quiet`
    guard logs nothing.
    """

    def __init__(self, robot: Robot, settings: Settings, quiet: bool = False) -> None:
        self.accepted = 0
        self._joints = joints = robot.joints
        self._continuous: list[int] = np.flatnonzero(robot.continuous).tolist()
        self._top_speed = 2 * float(np.linalg.norm(np.clip(robot.velocity_limit, 2.0, 10.0)))
        self._faults, roles = Faults(quiet), Roles(robot.description, settings)
        self._reader = JointReader(joints, settings, self._faults, roles.ignored(joints))
        revolute = ~(robot.prismatic | robot.continuous)
        self._unwrapper = Unwrapper(revolute, robot.lower, robot.upper, self._faults)
        self._track = self._new_track(range(len(joints)))
        self._merger = Merger(joints, self._continuous, self._new_track, self._faults)
        effort_scale = np.clip(robot.effort_limit, 1.0, 100.0).tolist()  # limits may be absent or made up
        self._spikes = SpikeFilter(joints, effort_scale, self._reader.absent, self._faults)
        self._efforts = DeadEfforts(joints, effort_scale, ~np.array(roles.optional(joints)), self._faults)
        self._weighed = robot.copy() if settings.effort_without_gravity else None
        self._last: Row | None = None
        self._elapsed = 0
        self._turns: list[int] = []
        self._marks = [(0.0, 0), (0.0, 0)]

    @property
    def dropped(self) -> Counter[str]:
        """By cause, the samples that gave no row."""
        return self._faults.dropped

    @property
    def handled(self) -> Counter[str]:
        """By cause, the samples that were irregular and still used."""
        return self._faults.handled

    @property
    def dead(self) -> Array:
        """Whose effort should measure and does not, shape (n,)."""
        return self._efforts.failed

    @property
    def rate(self) -> float:
        """Rows per second of stamps over the last few seconds; 0 until there are two."""
        time, accepted = self._marks[0]
        now = self._faults.time
        return (self.accepted - accepted) / (now - time) if now > time else 0.0

    def expect_efforts(self, joints: Array) -> None:
        """Take it for a fault if one of these joints (n,) has no effort, wherever it stands."""
        self._efforts.expect(joints)

    def push(self, sample: Sample) -> list[Row]:
        """Take a sample, and return the rows that are now certain: usually its own, at once."""
        reading = self._reader.read(sample)
        if not reading:
            return []
        if abs(reading.stamp) > LARGEST_STAMP:
            self._faults.drop("absurd stamp", "a stamp does not fit into 64 bits of nanoseconds")
            return []
        reading = self._unwrapper.take(reading)
        if math.hypot(*reading.position) < LARGEST_POSITION:
            if self._merger.publishers:
                self._merger.forget()
            return self._rows(self._track.push(reading, sample.arrival))
        present = tuple(joint for joint, q in enumerate(reading.position) if q == q)
        if not present:
            self._faults.drop("unreadable row", "every position is NaN, near %.6f s", reading.stamp / 1e9)
        elif not math.hypot(*(reading.position[joint] for joint in present)) < LARGEST_POSITION:
            detail = "the sample at %.6f s has the positions %.200s"
            self._faults.drop("absurd position", detail, reading.stamp / 1e9, reading.position)
        else:
            return self._rows(self._merger.push(reading, present, sample.arrival))
        return []

    def flush(self) -> list[Row]:
        """Return the rows still held, as at the end of a stream. More samples may follow."""
        rows = self._rows(self._track.flush() + self._merger.flush())
        return rows + [self._row(reading) for reading in self._spikes.flush()]

    def check_stamps(self) -> None:
        """Raise `ProbdynError` if the stamps have kept a large part of the samples from use."""
        if self.dropped["too fast"] > 0.1 * self.accepted:
            raise ProbdynError(
                f"the samples come at over {MAX_RATE_HZ // 1000} kHz, the limit: "
                "check the unit of their time, or record less often"
            )
        if self.dropped["two clocks"] > self.accepted:
            raise ProbdynError(self._merger.clocks)

    def check_effort(self) -> None:
        """Raise `ProbdynError` if the samples so far gave nothing to learn from."""
        self.check_stamps()
        if self.accepted > FEWEST_FOR_RATE and 0 < self.rate < SLOWEST_RATE:
            raise ProbdynError(
                f"the samples come {1 / self.rate:.3g} s apart, too slowly to learn from: "
                "check the unit of their time, or record more often"
            )
        if not self.accepted:
            causes = ", ".join(f"{cause} ({count})" for cause, count in self.dropped.most_common(3))
            raise ProbdynError(
                f"no sample is usable{f', because of: {causes}' if causes else ''}: each needs a rising time "
                f"and a position for {', '.join(self._joints)}; see the settings 'joints' and 'joint_map'"
            )
        if not self._efforts.measured:
            raise ProbdynError(
                "every effort is zero, NaN or missing, so there is nothing to learn from: "
                "make the driver report torque or current, or name the topic that carries it"
            )

    def _new_track(self, joints: Sequence[int]) -> Track:
        return Track(
            joints, self._continuous, self._top_speed, self._faults, len(joints) == len(self._joints)
        )

    def _rows(self, readings: list[Reading]) -> list[Row]:
        rows = []
        for reading in readings:
            for checked in self._spikes.push(reading):
                rows.append(self._row(checked))
        return rows

    def _row(self, reading: Reading) -> Row:
        stamp, position, velocity, effort, acceleration, restart = reading
        last, time = self._last, 0.0
        if last:
            step = stamp - last.stamp
            if not 0 < step < LONGEST_GAP_NS:
                step, restart = GAP_NS, True
            self._elapsed += step
            time = self._elapsed / 1e9
            if time <= last.time:
                time = last.time + SHORTEST_TIME_STEP
        if restart or not last:
            self._turns = [0] * len(self._continuous)
        elif self._continuous:
            position = self._unwrapped(position, last.position)
        self.accepted += 1
        self._faults.time = time
        if restart:
            self._marks = [(time, self.accepted)] * 2
        elif time > self._marks[1][0] + RATE_WINDOW:
            self._marks = [self._marks[1], (time, self.accepted)]
        effort = self._efforts.check(time, position, effort)
        if self._weighed:
            effort = (effort + self._weighed.gravity_torque(position)).tolist()
        self._last = Row(stamp, time, position, velocity, effort, acceleration, restart)
        return self._last

    def _unwrapped(self, position: Floats, last: Floats) -> Floats:
        unwrapped = list(position)
        turns = [round((last[joint] - position[joint]) / math.tau) for joint in self._continuous]
        if turns != self._turns:
            self._turns = turns
            self._faults.note("wrapped angle", "a continuous joint steps by a whole turn")
        for joint, count in zip(self._continuous, turns, strict=True):
            unwrapped[joint] += math.tau * count
        return unwrapped
