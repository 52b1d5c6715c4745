"""What an arm reports, and a motion held in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from probdyn_ros.base.arrays import Array

Values = Sequence[float] | Array


class Sample(NamedTuple):
    """One `JointState` or one recorded row, as it came: any array may be empty, short or not finite.

    `stamp` is in nanoseconds. `arrival` is when the sample was received, also in nanoseconds; it stands
    in where a driver leaves its stamps at zero. Only motions carry an `acceleration`.
    """

    stamp: int
    names: Sequence[str]
    position: Values
    velocity: Values = ()
    effort: Values = ()
    acceleration: Values = ()
    arrival: int | None = None


@dataclass(frozen=True)
class Motion:
    """N rows for n joints: `time` (N,) in s, and the other arrays (N, n) in SI units."""

    joints: tuple[str, ...]
    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array | None = None

    def samples(self) -> Iterator[Sample]:
        """Yield the rows as a driver would report them, so without acceleration."""
        for row, time in enumerate(self.time):
            effort = () if self.effort is None else self.effort[row]
            yield Sample(round(time * 1e9), self.joints, self.position[row], self.velocity[row], effort)
