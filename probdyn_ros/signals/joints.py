"""Which joints a stream has, and their values in the robot's order and in SI units."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter, mul
from typing import Any, NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.faults import Faults
from probdyn_ros.signals.sample import Sample

LISTEN_NS = 500_000_000  # long enough to hear a slow second publisher
MOST_FIRST_SAMPLES = 3000
MOST_LAYOUTS = 256
LARGEST = 1e7  # velocity, acceleration or effort, in any unit that a driver may use

Floats = Sequence[float]
Pick = Callable[[Any], Floats]


class Reading(NamedTuple):
    """A sample's values for all n joints, NaN where it has none. `restart`: it does not continue the last."""

    stamp: int
    position: Floats
    velocity: Floats
    effort: Floats
    acceleration: Floats
    restart: bool = False


def enough_samples(samples: Sequence[Sample]) -> bool:
    """Whether a stream's first samples suffice to choose its joints: half a second of them."""
    if len(samples) < 6:
        return False
    first, last = (sorted(s.stamp or s.arrival or 0 for s in end)[1] for end in (samples[:3], samples[-3:]))
    return abs(last - first) >= LISTEN_NS or len(samples) >= MOST_FIRST_SAMPLES


def first_samples(samples: Iterator[Sample]) -> list[Sample]:
    """Take just enough samples for `choose_joints`."""
    taken = []
    for sample in samples:
        taken.append(sample)
        if enough_samples(taken):
            break
    return taken


def choose_joints(candidates: Sequence[str], samples: Iterable[Sample], settings: Settings) -> list[str]:
    """Return the setting `joints`, or else the `candidates` for which `samples` have a finite position."""
    named: dict[str, None] = {}
    placed: set[str] = set()
    for sample in samples:
        named.update(dict.fromkeys(sample.names))
        if len(sample.position) == len(sample.names):
            placed.update(n for n, q in zip(sample.names, sample.position, strict=True) if math.isfinite(q))
    wanted = settings.joints or candidates
    if named and set(wanted).isdisjoint(settings.urdf_names(list(named), wanted)):
        raise ProbdynError(
            f"the data's joints ({_listed(named)}) are not the URDF's ({_listed(wanted)}): "
            "rename them with the setting 'joint_map', such as ['recorded_*=urdf_*'], or give the arm's URDF"
        )
    found = set(settings.urdf_names(list(placed), wanted))
    chosen = list(settings.joints) or [name for name in candidates if name in found]
    if not chosen:
        raise ProbdynError(
            f"the first samples have no position for any of {_listed(wanted)}: "
            "check that the data has joint names, and one finite position per name"
        )
    return chosen


def _listed(names: Iterable[str]) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:12]) + (", …" if len(shown) > 12 else "")


class _Layout(NamedTuple):
    pick: Pick | None  # from a sample's array with NaN appended; None if that has just the robot's joints
    shared: tuple[int, ...]  # the robot's joints, in the sample's order
    extra: list[str]


class JointReader:
    """Matches samples to `joints` by name, and applies the settings' scales. `ignored` efforts read NaN."""

    def __init__(
        self,
        joints: Sequence[str],
        settings: Settings | None = None,
        faults: Faults | None = None,
        ignored: Sequence[bool] | bool = False,
    ) -> None:
        settings, faults = settings or Settings(), faults or Faults()
        self._index = {name: index for index, name in enumerate(joints)}
        self._settings, self._faults = settings, faults
        effort_scale = np.where(ignored, math.nan, settings.per_joint("effort_scale", joints))
        scales = settings.per_joint("position_scale", joints), effort_scale
        self._position_scale, self._effort_scale = (s.tolist() if (s != 1).any() else None for s in scales)
        self.absent = (math.nan,) * len(joints)
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._order: tuple[int, ...] = ()

    def read(self, sample: Sample) -> Reading | None:
        """Return the sample's values, unless it says nothing about where these joints are."""
        stamp, names, position, velocity, effort, acceleration, _ = sample
        names, count = tuple(names), len(names)
        pick, shared, extra = self._layouts.get(names) or self._layout(names)
        if not shared:
            self._faults.note("other joints only", "a sample names only %.200s, and is left aside", extra)
            return None
        if len(position) != count:
            self._faults.drop("wrong length of position", "%d values for %d names", len(position), count)
            return None
        if extra:
            self._faults.note("extra joints", "%.200s are not learned", extra)
        if shared != self._order and len(shared) == len(self._index):
            if self._order:
                self._faults.note("changing order", "the names came as %.200s", names)
            self._order = shared
        return Reading(
            int(stamp),
            self._values("position", position, count, pick, self._position_scale),
            self._values("velocity", velocity, count, pick, self._position_scale),
            self._values("effort", effort, count, pick, self._effort_scale),
            self._acceleration(acceleration, count, pick) if len(acceleration) else self.absent,
        )

    def named(self, names: Sequence[str]) -> list[int]:
        """Return the indices of the joints that are among a sample's names."""
        return list(self._layout(tuple(names)).shared)

    def ordered(self, names: Sequence[str], values: Any) -> Array:
        """Return one of a sample's arrays for all the joints (n,), unscaled, with NaN where it has none."""
        return np.array(self._values("values", values, len(names), self._layout(tuple(names)).pick, None))

    def _acceleration(self, values: Any, count: int, pick: Pick | None) -> Floats:
        acceleration = self._values("acceleration", values, count, pick, self._position_scale)
        if any(abs(value) >= LARGEST for value in acceleration):
            self._faults.repair("absurd acceleration", "%.200s is left out", acceleration)
            return self.absent
        return acceleration

    def _values(self, kind: str, values: Any, count: int, pick: Pick | None, scale: Floats | None) -> Floats:
        if len(values) != count:
            if len(values):
                detail = "%d values for %d names, so they are left out"
                self._faults.repair(f"wrong length of {kind}", detail, len(values), count)
            else:
                self._faults.note(f"no {kind}", "the array is empty")
            return self.absent
        values = values.tolist() if isinstance(values, np.ndarray) else values
        picked = pick([*values, math.nan]) if pick else tuple(values)
        return tuple(map(mul, picked, scale)) if scale else picked

    def _layout(self, names: tuple[str, ...]) -> _Layout:
        if names in self._layouts:
            return self._layouts[names]
        columns: dict[int, int] = {}
        extra = []
        known = self._settings.urdf_names(names, self._index)
        for column, name in enumerate(names):
            joint = self._index.get(known[column])
            if joint is None or columns.setdefault(joint, column) != column:
                extra.append(name)
        order = [columns.get(joint, -1) for joint in range(len(self._index))]
        pick = itemgetter(*order) if len(order) > 1 else lambda values: (values[order[0]],)
        if len(self._layouts) >= MOST_LAYOUTS:
            self._layouts.clear()
        is_in_order = order == list(range(len(names)))
        self._layouts[names] = _Layout(None if is_in_order else pick, tuple(columns), extra)
        return self._layouts[names]
