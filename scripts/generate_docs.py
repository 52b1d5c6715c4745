"""Write the manual's tables of settings and config/default.yaml from the declarations. `make docs` runs this.

A page gets a table between `<!-- generated: SOURCE ... -->` and `<!-- end -->`. A source is a class of
settings, or a schema in probdyn_controllers/src.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from probdyn_ros.base.files import atomic_write
from probdyn_ros.settings.controller import ControllerNodeSettings, ControllerSettings
from probdyn_ros.settings.declaration import Declaration, Declared
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.node import NodeSettings, PlayerSettings
from probdyn_ros.settings.simulation import GazeboSettings, SimulationSettings, SimulatorNodeSettings

ROOT = Path(__file__).resolve().parents[1]
NODES = {
    "probdyn": (Settings, NodeSettings),
    "probdyn_controller": (ControllerSettings, ControllerNodeSettings),
}
GROUPS: dict[str, type[Declared]] = {
    group.__name__: group
    for groups in (
        *NODES.values(),
        (PlayerSettings, SimulationSettings, SimulatorNodeSettings, GazeboSettings),
    )
    for group in groups
}
UNCOMMENTED = ("save_period", "law")  # ROS refuses a section without a parameter
GENERATED = re.compile(r"(<!-- generated: (.*) -->\n)(?s:.*?)(<!-- end -->)")

FILE = """\
# Every setting of the estimator and the controller, at its default. Copy this file, and uncomment what
# you change. It serves `ros2 launch ... config:=FILE` and `probdyn ... --config FILE` alike.
# Written by `make docs` from probdyn_ros/settings/.
"""


def table(sources: list[str]) -> str:
    """Return one table with the settings of all the sources."""
    rows = [("name", "default", "meaning"), ("---",) * 3]
    for source in sources:
        rows += _schema_rows(source) if source.endswith(".yaml") else _setting_rows(GROUPS[source])
    return "".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in dict.fromkeys(rows)
    )


def _setting_rows(group: type[Declared]) -> Iterator[tuple[str, str, str]]:
    for item in group.declarations():
        choices = f" One of {', '.join(f'`{each}`' for each in item.choices)}." if item.choices else ""
        yield f"`{item.name}`", f"`{_value(item.default)}` {item.unit}".strip(), item.description + choices


def _schema_rows(name: str) -> Iterator[tuple[str, str, str]]:
    (schema,) = yaml.safe_load((ROOT / "probdyn_controllers" / "src" / name).read_text("utf-8")).values()
    for parameter, entry in schema.items():
        default = f"`{_value(entry['default_value'])}`" if "default_value" in entry else "Required"
        yield f"`{parameter}`", default, entry["description"]


def parameter_file() -> str:
    """Return the parameter file. Its lines are comments, since a value given overrides a saved model's."""
    lines = [FILE]
    for node, node_groups in NODES.items():
        lines += [f"/**/{node}:", "  ros__parameters:"]
        items = [item for group in node_groups for item in group.declarations()]
        for item in sorted(items, key=lambda item: item.name.startswith("driver_")):
            notes = "; ".join(filter(None, (item.unit, _range(item))))
            about = item.description + (f" ({notes})" if notes else "")
            lines += textwrap.wrap(about, 110, initial_indent="    ## ", subsequent_indent="    ## ")
            mark = "" if item.name in UNCOMMENTED else "# "
            lines.append(f"    {mark}{item.name}: {_value(item.default)}\n")
    return "\n".join(lines)


def _value(value: Any) -> str:
    plain = list(value) if isinstance(value, tuple) else value
    return yaml.safe_dump([plain], default_flow_style=True, width=1000).strip()[1:-1]


def _range(item: Declaration) -> str:
    if item.choices:
        return ", ".join(item.choices)
    if item.low is not None and item.high is not None:
        return f"{item.low:g} to {item.high:g}"
    if item.low is not None:
        return f"at least {item.low:g}"
    return "" if item.high is None else f"at most {item.high:g}"


def outputs() -> dict[Path, str]:
    """Return each generated file's text, as it should be."""
    pages = {page: page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md")}
    return {ROOT / "config" / "default.yaml": parameter_file()} | {
        page: GENERATED.sub(lambda found: found[1] + table(found[2].split()) + found[3], text)
        for page, text in pages.items()
        if GENERATED.search(text)
    }


if __name__ == "__main__":
    for path, text in outputs().items():
        with atomic_write(path) as file:
            file.write(text)
