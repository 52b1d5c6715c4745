"""Other programs' column names, and the user's, as ours. This is all that we know of any vendor's log."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from probdyn_ros.settings.patterns import as_regex, split_entry

NUMBERED = re.compile(r"#(\d+)")  # a joint that a table gives by its number alone


class Rule(NamedTuple):
    """A column that `pattern` matches gets the name `ours`, with the pattern's groups put in."""

    pattern: re.Pattern[str]
    ours: str

    @classmethod
    def of(cls, entry: str) -> "Rule":
        """Return the rule of an entry `theirs=ours`, in which one `*` on both sides matches any text."""
        theirs, ours = split_entry(entry)
        pattern = re.compile(as_regex(theirs, r"\d+" if "#*" in ours else ".+"), re.IGNORECASE)
        return cls(pattern, ours.replace("\\", r"\\").replace("*", r"\g<1>"))


class Vendor(NamedTuple):
    """A log that has all the `marks`. It numbers an arm's joints from its base, and calls them `joints`."""

    marks: tuple[str, ...]
    entries: tuple[str, ...]
    joints: tuple[str, ...] = ()


_UR_PARTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
VENDORS = (
    Vendor(  # Universal Robots' RTDE recorder, with the joints of ur_description
        ("actual_q_0",),
        (
            "timestamp=time [s]",
            "actual_q_*=#*.position",
            "actual_qd_*=#*.velocity",
            "actual_current_*=#*.effort",
            "actual_current_as_torque_*=#*.effort",
        ),
        tuple(f"{part}_joint" for part in _UR_PARTS),
    ),
    Vendor(  # libfranka's logToCSV
        ("state.q[0]", "state.tau_j[0]"),
        ("time=time [ms]", "state.q[*]=#*.position", "state.dq[*]=#*.velocity", "state.tau_J[*]=#*.effort"),
    ),
)
_WORDS = {"position": "position|pos|q", "velocity": "velocity|vel|dq", "effort": "effort|torque|tau"}
_INDEX = r"[_ .]?\[?(\d+)\]?"
# Names that mean the same in any program. They are tried only in a table that has none of ours.
USUAL = (
    *(
        Rule(re.compile(pattern, re.IGNORECASE), ours)
        for field, words in _WORDS.items()
        for pattern, ours in (
            (rf"(/.+)[./]{field}{_INDEX}", rf"\1/#\2/{field}"),
            (f"(?:{words}){_INDEX}", rf"#\1.{field}"),
            (f"(?:{words})", field),
            (f"(.+)[_ ]{field}", rf"\1.{field}"),
        )
    ),
    *map(Rule.of, ("receive time=time [s]", "header.stamp=header/stamp", "name=joint", "joint_name=joint")),
    *(Rule.of(f"{word}=field") for word in ("topic", "series", "signal", "variable", "interface")),
)


def vendor_of(names: Sequence[str]) -> Vendor | None:
    """Return the vendor whose log has these columns, if any."""
    lower = {name.lower() for name in names}
    return next((vendor for vendor in VENDORS if lower.issuperset(vendor.marks)), None)


def renamed(names: Sequence[str], rules: Sequence[Rule], keep_others: bool = True) -> list[str]:
    """Return the names after the first rule that matches each. Of two ways to one name, the first counts."""
    found = [name if keep_others else "" for name in names]
    any_rule = re.compile("|".join(rule.pattern.pattern for rule in rules), re.IGNORECASE)
    left = {index: name for index, name in enumerate(names) if any_rule.fullmatch(name)}
    taken: set[str] = set()
    for rule in rules:
        matches = {index: rule.pattern.fullmatch(name) for index, name in left.items()}
        new = {index: match.expand(rule.ours) for index, match in matches.items() if match}
        for index, name in new.items():
            found[index] = "" if name in taken else name
            del left[index]
        taken.update(new.values())
    return found
