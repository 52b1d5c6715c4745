"""What the names in a table's header mean: `time` with `<joint>.<field>`, or PlotJuggler's series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.column_map import USUAL, Rule, Vendor, renamed, vendor_of

FIELDS = ("position", "velocity", "effort", "acceleration")

_UNIT = r"(?:\s*[(\[](?!\d+[)\]])(?P<unit>[^()\[\]]*)[)\]])?"  # a number there is an index
_TIME = re.compile(rf"(?:#\s*)?(?:__)?time(?:_(?P<suffix>[muµμn]?s))?{_UNIT}", re.IGNORECASE)
_SERIES = re.compile(rf"(?P<owner>.+)(?P<mark>[./])(?P<field>{'|'.join(FIELDS)}){_UNIT}", re.I | re.DOTALL)
_STAMP = re.compile(
    r"(?:(?P<topic>.+?)/)??/?(?:header/)+stamp(?:/(?:sec|(?P<fraction>nanosec|nsec)))?", re.IGNORECASE
)
_FIELD = re.compile(rf"(?:{'|'.join(FIELDS)}){_UNIT}", re.IGNORECASE)
_TIME_UNITS = {
    0: ("s", "sec", "seconds"),
    -3: ("ms", "msec", "milliseconds"),
    -6: ("us", "µs", "μs", "usec", "microseconds"),
    -9: ("ns", "nsec", "nanoseconds"),
}
_UNITS = {
    "position": ("rad", "m"),
    "velocity": ("rad/s", "m/s"),
    "effort": ("nm", "n"),
    "acceleration": ("rad/s2", "m/s2"),
}


@dataclass
class TopicColumns:
    """Where one topic's values stand: `joints[name][field]`, and the parts of its stamp, if exported.

    In PlotJuggler's tables, which are `is_sparse`, a row has cells only for what one message held.
    """

    joints: dict[str, dict[str, int]] = field(default_factory=dict)
    seconds: int | None = None
    nanoseconds: int | None = None
    is_sparse: bool = False

    def has(self, wanted: str) -> bool:
        """Tell whether any joint has a column for this field."""
        return any(wanted in fields for fields in self.joints.values())


class LongColumns(NamedTuple):
    """A table whose rows each have some `values` of the series that their `labels` name, and maybe a `stamp`.

    A series is called by its labels, followed by the value's key.
    """

    labels: list[int]
    values: dict[str, int]
    stamp: int | None


class ColumnNames:
    """Gives a table's columns our names: by the user's `entries`, or else by what is usual or a vendor's."""

    def __init__(self, entries: Sequence[str] = ()) -> None:
        self._rules = list(map(Rule.of, entries))

    def ours(self, header: Sequence[str]) -> list[str]:
        """Return our names for a header's cells, less padding and the apostrophe that marks one as text."""
        names = renamed([cell.strip().removeprefix("'") for cell in header], self._rules)
        if vendor := self.vendor(header):
            return renamed(names, list(map(Rule.of, vendor.entries)), keep_others=False)
        if any(map(_SERIES.fullmatch, names)):
            return names
        return renamed(names, [rule for rule in USUAL if rule.ours not in map(str.lower, names)])

    def vendor(self, header: Sequence[str]) -> Vendor | None:
        """Return the vendor whose log this is, unless the user's entries give its joints' columns."""
        names = [cell.strip() for cell in header]
        vendor = vendor_of(names)
        if vendor and any(map(_SERIES.fullmatch, renamed(names, self._rules, keep_others=False))):
            return None
        return vendor

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tell whether a row names the columns of joint states."""
        if len(cells) < 2:
            return False
        cells = list(dict.fromkeys(cells))
        if any(_SERIES.fullmatch(cell.strip()) for cell in cells):
            return True
        names = self.ours(cells)
        # Few words make another program's header, so a title must not pass for one.
        series = [name for name in names if _SERIES.fullmatch(name)]
        has_time = any(map(_TIME.fullmatch, names))
        return len(series) > 1 or (has_time and bool(series or long_columns(names)))


def long_columns(names: Sequence[str]) -> LongColumns | None:
    """Return the layout of a table that has a row for each joint or for each value, if this is one."""
    places = {name.lower(): index for index, name in enumerate(names)}
    if any(map(_SERIES.fullmatch, names)):
        return None
    labels, stamp = [places[key] for key in ("joint", "field") if key in places], places.get("header/stamp")
    if labels and "value" in places:
        return LongColumns(labels, {"": places["value"]}, stamp)
    values = {f".{name}": index for index, name in enumerate(names) if _FIELD.fullmatch(name)}
    return LongColumns(labels[:1], values, stamp) if values and "joint" in places else None


def time_column(path: Path, names: Sequence[str]) -> tuple[int, int | None]:
    """Return the index of the time, and its unit as a power of ten seconds, if the name gives one."""
    found = [(index, match) for index, name in enumerate(names) if (match := _TIME.fullmatch(name))]
    if len(found) != 1:
        raise ProbdynError(
            f"{path} has {len(found) or 'no'} columns named 'time': give one, in seconds, or rename one with "
            "the setting 'columns'"
        )
    index, match = found[0]
    if not (unit := (match["unit"] or match["suffix"] or "").strip().lower()):
        return index, None
    for exponent, spellings in _TIME_UNITS.items():
        if unit in spellings:
            return index, exponent
    raise ProbdynError(f"{path}: the column {match[0]!r} is not in s, ms, µs or ns; convert it")


def topic_columns(path: Path, names: Sequence[str], asked: Sequence[str]) -> dict[str, TopicColumns]:
    """Return the columns of each topic that has joints. Those of a plain CSV have the topic ""."""
    topics: dict[str, TopicColumns] = {}
    for index, name in enumerate(names):
        if stamp := _STAMP.fullmatch(name):
            columns = topics.setdefault(stamp["topic"] or "", TopicColumns())
            if stamp["fraction"]:
                columns.nanoseconds = index
            else:
                columns.seconds = index
    known = [*topics, *(f"/{topic.strip('/')}" for topic in asked)]
    for index, name in enumerate(names):
        if not (series := _SERIES.fullmatch(name)):
            continue
        if "\ufffd" in name:
            raise ProbdynError(f"{path}: the column {name!r} is not UTF-8; save the file as CSV UTF-8")
        quantity = series["field"].lower()
        _check_unit(path, series, quantity)
        topic, joint = _split(series["owner"], known) if series["mark"] == "/" else ("", series["owner"])
        columns = topics.setdefault(topic, TopicColumns())
        columns.is_sparse, fields = series["mark"] == "/", columns.joints.setdefault(joint, {})
        if fields.setdefault(quantity, index) != index:
            raise ProbdynError(f"{path} has the column {name!r} twice: remove one")
    return {topic: columns for topic, columns in topics.items() if columns.joints}


def _split(owner: str, known: Sequence[str]) -> tuple[str, str]:
    """Split `<topic>/<joint>`, in which both may hold slashes."""
    for topic in sorted(known, key=len, reverse=True):
        if topic and owner.startswith(f"{topic}/"):
            return topic, owner[len(topic) + 1 :]
    if "" in known:  # an export to several files leaves the topic out
        return "", owner.removeprefix("/")
    namespace, usual, joint = owner.partition("/joint_states/")
    if usual:
        return f"{namespace}/joint_states", joint
    topic, _, joint = owner.rpartition("/")
    return topic, joint


def _check_unit(path: Path, name: re.Match[str], quantity: str) -> None:
    unit = re.sub(r"[\s·⋅*.^-]", "", name["unit"] or "").replace("²", "2").lower()
    if unit and unit not in _UNITS[quantity]:
        setting = "effort_scale" if quantity == "effort" else "position_scale"
        other_way = f", or take the unit out of the name and set {setting}"
        raise ProbdynError(f"{path}: the column {name[0]!r} is not in SI units; convert it{other_way}")
