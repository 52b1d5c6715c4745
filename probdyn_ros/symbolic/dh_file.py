"""A DH table in YAML. Every scalar is read as text, and numbers are left to `parsing`."""

import dataclasses
from typing import Any

import yaml

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_JOINTS
from probdyn_ros.base.yaml_files import read_yaml
from probdyn_ros.symbolic.chain import DRIVE, LABELS, Chain, checked
from probdyn_ros.symbolic.dh import DH, dh_chain

KEYS = ("name", "convention", "gravity", "joints")
PROPERTIES = (*LABELS, *DRIVE)
NULL = ("", "~", "null", "Null", "NULL")


def read_dh(path: PathLike) -> Chain:
    """Return the chain that the file describes."""
    root = read_yaml(path, "the DH table")
    try:
        return _chain(root)
    except ProbdynError as error:
        raise ProbdynError(f"{path}: {error}") from error


def _chain(root: yaml.Node | None) -> Chain:
    top = _mapping(root, KEYS)
    joints = top.pop("joints", None)
    if not isinstance(joints, yaml.SequenceNode) or not 1 <= len(joints.value) <= MAX_JOINTS:
        raise ProbdynError(f"`joints:` must list the table's rows: give from 1 to {MAX_JOINTS}")
    settings = {key: _value(node) for key, node in top.items()}
    rows = [
        {key: _value(node) for key, node in _mapping(row, (*DH._fields, *PROPERTIES)).items()}
        for row in joints.value
    ]
    table = [{key: value for key, value in row.items() if key in DH._fields} for row in rows]
    chain = dh_chain(table, settings.get("convention"), settings.get("name") or "robot")
    bodies = tuple(
        body.having(**{kind: checked(kind, row.get(kind), f"joint {number}") for kind in PROPERTIES})
        for number, (body, row) in enumerate(zip(chain.bodies, rows, strict=True), start=1)
    )
    gravity = checked("gravity", settings.get("gravity"), "the robot")
    return dataclasses.replace(chain, bodies=bodies, gravity=gravity)


def _mapping(node: yaml.Node | None, keys: tuple[str, ...]) -> dict[str, yaml.Node]:
    """Return the entries, with those that `<<: *anchor` merges in."""
    if node is None:
        raise ProbdynError(f"the file is empty: use the keys {', '.join(keys)}")
    if not isinstance(node, yaml.MappingNode):
        line = node.start_mark.line + 1
        raise ProbdynError(f"line {line} has no `key: value`: use the keys {', '.join(keys)}")
    merged = [pair for key, child in node.value if _merges(key, child) for pair in child.value]
    own = [(key, child) for key, child in node.value if not _merges(key, child)]
    found: dict[str, yaml.Node] = {}
    for pairs in (merged, own):
        seen = set()
        for key, child in pairs:
            name, line = key.value if isinstance(key, yaml.ScalarNode) else "?", key.start_mark.line + 1
            if name not in keys:
                raise ProbdynError(f"line {line}: {unknown_name('key', name, keys)}")
            if name in seen:
                raise ProbdynError(f"line {line} sets {name!r} a second time: keep one")
            seen.add(name)
            found[name] = child
    return found


def _merges(key: yaml.Node, child: yaml.Node) -> bool:
    return key.value == "<<" and isinstance(child, yaml.MappingNode)


def _value(node: yaml.Node, depth: int = 2) -> Any:
    """Return text, None, or short lists of them. The bounds keep aliases from multiplying."""
    line = node.start_mark.line + 1
    if not node.tag.endswith((":str", ":seq", ":map", ":float", ":int", ":null")):
        raise ProbdynError(f"line {line} has the tag {node.tag!r}, which is not read: write a plain value")
    if isinstance(node, yaml.ScalarNode):
        return None if node.value in NULL and not node.style else node.value
    if not isinstance(node, yaml.SequenceNode) or not depth or len(node.value) > 3:
        raise ProbdynError(
            f"line {line} has the wrong shape: give a value, up to 3 in a list, or 3 rows of 3"
        )
    return [_value(item, depth - 1) for item in node.value]
