"""Write docs/settings.md and config/default.yaml from the declared settings. `make settings` runs this."""

import importlib
import inspect
import pkgutil
import textwrap
from pathlib import Path
from typing import Any

import yaml

import probdyn_ros.settings
from probdyn_ros.base.files import atomic_write
from probdyn_ros.settings.controller import ControllerNodeSettings, ControllerSettings
from probdyn_ros.settings.declaration import Declaration, Declared
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.node import NodeSettings

ROOT = Path(__file__).resolve().parents[1]
NODES = {
    "probdyn": (Settings, NodeSettings),
    "probdyn_controller": (ControllerSettings, ControllerNodeSettings),
}
# In the order of the page. A group that is not listed comes last, under its class's name.
TITLES = {
    "Settings": "Estimator",
    "NodeSettings": "Estimator node",
    "ControllerSettings": "Controller",
    "ControllerNodeSettings": "Controller node",
    "DescriptionSettings": "Description",
    "DriverSettings": "Driver",
    "PlayerSettings": "Player node",
    "SimulationSettings": "Simulated arm",
    "SimulatorNodeSettings": "Simulator nodes",
    "GazeboSettings": "Gazebo node",
}
UNCOMMENTED = ("save_period", "law")  # ROS refuses a section without a parameter

PAGE = """\
# Settings

<!-- Written by `make settings` from probdyn_ros/settings/. Do not edit. -->

A setting has one name, as a ROS parameter, in a `--config` file and as a field of its class in
`probdyn_ros.settings`. [config/default.yaml](../config/default.yaml) is a parameter file to start from.
An unknown name or a value out of range is refused. ROS refuses a list that mixes integers and decimals,
so write `[0.0, 0.0, -9.81]`.
"""
FILE = """\
# Every setting of the estimator and the controller, at its default. Copy this file, and uncomment what
# you change. It serves `ros2 launch ... config:=FILE` and `probdyn ... --config FILE` alike.
# Written by `make settings` from probdyn_ros/settings/.
"""


def groups() -> list[type[Declared]]:
    """Return every group of settings in the package."""
    found: dict[str, type[Declared]] = {}
    for module in pkgutil.iter_modules(probdyn_ros.settings.__path__, "probdyn_ros.settings."):
        for name, group in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            if issubclass(group, Declared) and group is not Declared:
                found[name] = group
    return [found[name] for name in dict.fromkeys([*TITLES, *found]) if name in found]


def page() -> str:
    """Return the reference page."""
    lines = [PAGE]
    for group in groups():
        parents = [
            parent for parent in group.__bases__ if issubclass(parent, Declared) and parent.declarations()
        ]
        inherited = [item for parent in parents for item in parent.declarations()]
        about = " ".join(f"`{group.__name__}`. {group.__doc__}".split())
        if parents:
            about += f" It includes the settings under {' and '.join(map(_title, parents))}."
        lines += [f"## {_title(group)}\n", textwrap.fill(about, 110) + "\n"]
        lines += ["| setting | default | range | meaning |", "| --- " * 4 + "|"]
        for item in group.declarations():
            if item not in inherited:
                default = f"`{_value(item.default)}` {item.unit}".strip()
                cells = f"`{item.name}`", default, _range(item), item.description
                lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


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


def _title(group: type[Declared]) -> str:
    return TITLES.get(group.__name__, group.__name__.removesuffix("Settings"))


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


OUTPUTS = {ROOT / "docs" / "settings.md": page, ROOT / "config" / "default.yaml": parameter_file}

if __name__ == "__main__":
    for path, text in OUTPUTS.items():
        with atomic_write(path) as file:
            file.write(text())
