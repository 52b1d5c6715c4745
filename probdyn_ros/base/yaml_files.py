"""Reading YAML within the limits."""

import yaml

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_DEPTH, MAX_YAML_BYTES, MAX_YAML_VALUES


def read_yaml(path: PathLike, what: str) -> yaml.Node | None:
    """Return a file's nodes, in which every scalar is text. `what` names its kind in messages."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
        if len(content) > MAX_YAML_BYTES:
            raise ProbdynError(f"{path} is over the limit of {MAX_YAML_BYTES // 1000} kB: give {what} alone")
        root = yaml.compose(content, yaml.BaseLoader)
    except OSError as error:
        raise ProbdynError(f"cannot read {what} {path}: {error.strerror}; check the path") from error
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise ProbdynError(f"{path} is not valid YAML: {reason}; repair the file there") from error
    nodes = [(root, 0)]
    for node, depth in nodes:
        if isinstance(node, yaml.MappingNode):
            nodes += [(each, depth + 1) for pair in node.value for each in pair]
        elif isinstance(node, yaml.SequenceNode):
            nodes += [(each, depth + 1) for each in node.value]
        if len(nodes) > MAX_YAML_VALUES or depth > MAX_DEPTH:
            raise ProbdynError(
                f"{path} is over the limit of {MAX_YAML_VALUES:,} values or {MAX_DEPTH} levels of nesting, "
                "with its aliases written out: use fewer"
            )
    return root
