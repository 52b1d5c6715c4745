"""Settings from an ordinary ROS parameter file, read as ROS reads it."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import yaml

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.yaml_files import read_yaml
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.node import NodeSettings

NODE = "probdyn"
PARAMETERS = "ros__parameters"
LAYOUT = f"put the settings under `{NODE}:` or `/**:`, and then `{PARAMETERS}:`"
WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
TRUE, FALSE = ("y", "yes", "true", "on"), ("n", "no", "false", "off")

log = logging.getLogger(__name__)


class _Section(NamedTuple):
    """The parameters for the nodes whose full name, split at its slashes, matches `parts`."""

    parts: tuple[str, ...]
    values: dict[str, Any]

    @property
    def name(self) -> str:
        return "/" + "/".join(self.parts)

    def applies_to(self, node: str) -> bool:
        pattern = "".join(WILDCARDS.get(part, f"/{re.escape(part)}") for part in self.parts)
        return re.fullmatch(pattern, node) is not None


def read_settings(path: PathLike, base: Settings | None = None, tree: Sequence[str] = ()) -> Settings:
    """Return `base`, or the defaults, with what the file sets for the node `probdyn` in any one namespace.

    `tree` is the order of the lists in a `base` that names no joints.
    """
    names = [declared.name for declared in Settings.declarations()]
    values = {name: value for name, value in read_parameters(path).items() if name in names}
    try:
        return (base or Settings()).updated(values, tree)
    except ProbdynError as error:
        raise ProbdynError(f"{path}: {error}") from error


def read_parameters(path: PathLike) -> dict[str, Any]:
    """Return every parameter that the file gives the node. Of two sections that set one, the later wins."""
    root = read_yaml(path, "the settings")
    try:
        return _merge(list(_sections(root, ())))
    except ProbdynError as error:
        raise ProbdynError(f"{path}: {error}") from error


def _merge(sections: list[_Section]) -> dict[str, Any]:
    ours = [section for section in sections if section.parts[-1] in (NODE, *WILDCARDS)]
    if not ours:
        found = f", only for {', '.join(section.name for section in sections)}" if sections else ""
        raise ProbdynError(f"there is no section for the node {NODE}{found}: {LAYOUT}")
    # A command has no namespace, so take the node that the file is most specific about.
    placed = [section for section in ours if section.parts[0] != "**"]
    named = [section for section in placed if section.parts[-1] == NODE]
    nodes = {_node_meant(section) for section in named or placed} or {f"/{NODE}"}
    choices = [
        {key: value for section in ours if section.applies_to(node) for key, value in section.values.items()}
        for node in sorted(nodes)
    ]
    if any(choice != choices[0] for choice in choices):
        raise ProbdynError(
            f"{' and '.join(sorted(nodes))} have different settings: give a file with one of them"
        )
    for section in ours:
        _check_names(section, shared=section.parts[-1] != NODE and len(ours) < len(sections))
    return choices[0]


def _node_meant(section: _Section) -> str:
    return "/".join(["", *(part for part in section.parts[:-1] if part != "**"), NODE])


def _check_names(section: _Section, shared: bool) -> None:
    """Refuse an unknown name, unless the section is `shared` with other nodes, which may know it."""
    known = [declared.name for group in (Settings, NodeSettings) for declared in group.declarations()]
    for name in section.values:
        if name not in known and name.partition(".")[0] not in ROS_OWN:
            if not shared:
                raise unknown_name("setting", name, known)
            log.warning(
                "%r under %s is no setting of %s, and is left to the other nodes", name, section.name, NODE
            )


def _sections(node: yaml.Node | None, parts: tuple[str, ...]) -> Iterator[_Section]:
    """Walk down through the namespaces, which may be nested keys or parts of one key."""
    if node is None:
        return
    if not isinstance(node, yaml.MappingNode):
        raise ProbdynError(f"line {node.start_mark.line + 1} is outside any node's parameters: {LAYOUT}")
    for key, child in node.value:
        if key.value != PARAMETERS:
            yield from _sections(child, (*parts, *filter(None, str(key.value).split("/"))))
        elif parts and isinstance(child, yaml.MappingNode):
            yield _Section(parts, _parameters(child, ""))
        elif not parts or child.value:
            raise ProbdynError(f"line {key.start_mark.line + 1} starts no node's parameters: {LAYOUT}")
        else:
            yield _Section(parts, {})


def _parameters(mapping: yaml.MappingNode, prefix: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, child in mapping.value:
        name = f"{prefix}{key.value}"
        if name in values:
            log.warning("%r is set again on line %d; the later value counts", name, key.start_mark.line + 1)
        if isinstance(child, yaml.MappingNode):
            values.update(_parameters(child, f"{name}."))
        elif isinstance(child, yaml.SequenceNode):
            values[name] = [_scalar(name, item) for item in child.value]
        else:
            values[name] = _scalar(name, child)
    return values


def _scalar(name: str, node: yaml.Node) -> Any:
    """Type a value by the rules of ROS. In YAML 1.1, which PyYAML follows, 1e-4 would be text."""
    if not isinstance(node, yaml.ScalarNode) or not (node.value or node.style):
        line = node.start_mark.line + 1
        raise ProbdynError(f"{name!r} on line {line} needs one value or a flat list, such as [1.0, 2.0]")
    text = node.value
    if node.style in ("'", '"') or "_" in text:
        return text
    if text.lower() in TRUE + FALSE:
        return text.lower() in TRUE
    if re.fullmatch(r"[-+]?(0[0-7]*|[1-9]\d{0,18}|0[xX][\da-fA-F]+)", text):
        return int(text, 8 if re.fullmatch(r"[-+]?0[0-7]+", text) else 0)
    try:
        return float(re.sub(r"(?i)\.(inf|nan)$", r"\1", text))
    except ValueError:
        return text
