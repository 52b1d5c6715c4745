"""What the names in a CSV header mean: `time` with `<joint>.<field>`, or PlotJuggler's series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError

FIELDS = ("position", "velocity", "effort", "acceleration")

_UNIT = r"(?:\s*[(\[](?P<unit>[^()\[\]]*)[)\]])?"
_TIME = re.compile(rf"(?:#\s*)?(?:__)?time{_UNIT}", re.IGNORECASE)
_SERIES = re.compile(rf"(?P<owner>.+)(?P<mark>[./])(?P<field>{'|'.join(FIELDS)}){_UNIT}", re.I | re.DOTALL)
_STAMP = re.compile(
    r"(?P<topic>.+?)(?:/header)+/stamp(?:/(?:sec|(?P<fraction>nanosec|nsec)))?", re.IGNORECASE
)
_UNITS = {
    "time": ("s", "sec", "seconds"),
    "position": ("rad", "m"),
    "velocity": ("rad/s", "m/s"),
    "effort": ("nm", "n"),
    "acceleration": ("rad/s2", "m/s2"),
}


@dataclass
class TopicColumns:
    """Where one topic's values stand: `joints[name][field]`, and the parts of its stamp, if exported."""

    joints: dict[str, dict[str, int]] = field(default_factory=dict)
    seconds: int | None = None
    nanoseconds: int | None = None

    def has(self, wanted: str) -> bool:
        """Tell whether any joint has a column for this field."""
        return any(wanted in fields for fields in self.joints.values())


def is_header(cells: Sequence[str]) -> bool:
    """Tell whether a row names the columns of joint states."""
    return len(cells) > 1 and any(_SERIES.fullmatch(_name(cell)) for cell in cells)


def time_column(path: Path, header: Sequence[str]) -> int:
    """Return the index of the time."""
    found = [(index, match) for index, cell in enumerate(header) if (match := _TIME.fullmatch(_name(cell)))]
    if len(found) != 1:
        raise ProbdynError(f"{path} has {len(found) or 'no'} columns named 'time': give one, in seconds")
    index, match = found[0]
    _check_unit(path, match, "time")
    return index


def topic_columns(path: Path, header: Sequence[str], asked: Sequence[str]) -> dict[str, TopicColumns]:
    """Return the columns of each topic that has joints. Those of a plain CSV have the topic ""."""
    names = [_name(cell) for cell in header]
    topics: dict[str, TopicColumns] = {}
    for index, name in enumerate(names):
        if stamp := _STAMP.fullmatch(name):
            columns = topics.setdefault(stamp["topic"], TopicColumns())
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
        fields = topics.setdefault(topic, TopicColumns()).joints.setdefault(joint, {})
        if fields.setdefault(quantity, index) != index:
            raise ProbdynError(f"{path} has the column {name!r} twice: remove one")
    return {topic: columns for topic, columns in topics.items() if columns.joints}


def _name(cell: str) -> str:
    """Drop padding, and the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return cell.strip().removeprefix("'")


def _split(owner: str, known: Sequence[str]) -> tuple[str, str]:
    """Split `<topic>/<joint>`, in which both may hold slashes."""
    for topic in sorted(known, key=len, reverse=True):
        if owner.startswith(f"{topic}/"):
            return topic, owner[len(topic) + 1 :]
    namespace, usual, joint = owner.partition("/joint_states/")
    if usual:
        return f"{namespace}/joint_states", joint
    topic, _, joint = owner.rpartition("/")
    return topic, joint


def _check_unit(path: Path, name: re.Match[str], quantity: str) -> None:
    unit = re.sub(r"[\s·⋅*.^-]", "", name["unit"] or "").replace("²", "2").lower()
    if unit and unit not in _UNITS[quantity]:
        setting = "effort_scale" if quantity == "effort" else "position_scale"
        other_way = "" if quantity == "time" else f", or take the unit out of the name and set {setting}"
        raise ProbdynError(f"{path}: the column {name[0]!r} is not in SI units; convert it{other_way}")
