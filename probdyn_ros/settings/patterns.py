"""The entries `pattern=value` of the settings `joint_map`, `joint_roles` and `columns`."""

import re
from functools import cache


def split_entry(entry: str) -> tuple[str, str]:
    """Return the pattern and the value, without the spaces around them."""
    pattern, _, value = entry.rpartition("=")
    return pattern.strip(), value.strip()


@cache
def as_regex(pattern: str, star: str = ".*") -> str:
    """Return a pattern as a regular expression. Only `*` is special: it is a group that matches `star`."""
    return f"({star})".join(map(re.escape, re.split(r"\*+", pattern)))


def matches(name: str, pattern: str) -> re.Match[str] | None:
    """Match a whole name. The groups hold what each `*` stood for."""
    return re.fullmatch(as_regex(pattern), name)
