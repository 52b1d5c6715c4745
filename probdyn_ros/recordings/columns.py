"""What the names in a CSV header mean: `time` with `<joint>.<field>`, PlotJuggler's series, or RTDE's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError

FIELDS = ("position", "velocity", "effort", "acceleration")

_UNIT = r"(?:\s*[(\[](?P<unit>[^()\[\]]*)[)\]])?"
_TIME = re.compile(rf"(?:#\s*)?(?:__)?time(?:_(?P<suffix>[muµμn]?s))?{_UNIT}", re.IGNORECASE)
_SERIES = re.compile(rf"(?P<owner>.+)(?P<mark>[./])(?P<field>{'|'.join(FIELDS)}){_UNIT}", re.I | re.DOTALL)
_STAMP = re.compile(
    r"(?:(?P<topic>.+?)/)??/?(?:header/)+stamp(?:/(?:sec|(?P<fraction>nanosec|nsec)))?", re.IGNORECASE
)
_RTDE = re.compile(r"actual_(?P<kind>q|qd|current|current_as_torque)_(?P<joint>[0-5])", re.IGNORECASE)
_RTDE_FIELDS = {"q": "position", "qd": "velocity", "current": "effort", "current_as_torque": "effort"}
_RTDE_JOINTS = (
    "shoulder_pan",
    "shoulder_lift",
    "elbow",
    "wrist_1",
    "wrist_2",
    "wrist_3",
)  # as in ur_description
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


def is_header(cells: Sequence[str]) -> bool:
    """Tell whether a row names the columns of joint states."""
    return len(cells) > 1 and any(map(_SERIES.fullmatch, _names(cells)))


def time_column(path: Path, header: Sequence[str]) -> tuple[int, int | None]:
    """Return the index of the time, and its unit as a power of ten seconds, if the name gives one."""
    found = [(index, match) for index, name in enumerate(_names(header)) if (match := _TIME.fullmatch(name))]
    if len(found) != 1:
        raise ProbdynError(f"{path} has {len(found) or 'no'} columns named 'time': give one, in seconds")
    index, match = found[0]
    if not (unit := (match["unit"] or match["suffix"] or "").strip().lower()):
        return index, None
    for exponent, names in _TIME_UNITS.items():
        if unit in names:
            return index, exponent
    raise ProbdynError(f"{path}: the column {match[0]!r} is not in s, ms, µs or ns; convert it")


def topic_columns(path: Path, header: Sequence[str], asked: Sequence[str]) -> dict[str, TopicColumns]:
    """Return the columns of each topic that has joints. Those of a plain CSV have the topic ""."""
    names = _names(header)
    topics: dict[str, TopicColumns] = {}
    for index, name in enumerate(names):
        if stamp := _STAMP.fullmatch(name):
            columns = topics.setdefault(stamp["topic"] or "", TopicColumns())
            setattr(columns, "nanoseconds" if stamp["fraction"] else "seconds", index)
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


def _names(header: Sequence[str]) -> list[str]:
    """Return the columns' names, with those of the RTDE recorder as ours. Its currents come before torques.

    Padding is dropped, and the apostrophe that keeps a spreadsheet from running a name as a formula.
    """
    names = [cell.strip().removeprefix("'") for cell in header]
    lower = [name.lower() for name in names]
    if "actual_q_0" not in lower:
        return names
    ours = {"timestamp": "time [s]"}
    for found in filter(None, map(_RTDE.fullmatch, lower)):
        if found["kind"] != "current_as_torque" or "actual_current_0" not in lower:
            ours[found[0]] = f"{_RTDE_JOINTS[int(found['joint'])]}_joint.{_RTDE_FIELDS[found['kind']]}"
    return [ours.get(name, "") for name in lower]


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
