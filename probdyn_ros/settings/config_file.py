"""Settings from an ordinary ROS parameter file."""

import dataclasses

import yaml

from probdyn_ros.base.files import PathLike
from probdyn_ros.settings.estimator import Settings


def read_settings(path: PathLike, base: Settings | None = None) -> Settings:
    """Return `base`, or the defaults, with what the file sets for the node `probdyn`."""
    with open(path, "rb") as file:
        document = yaml.safe_load(file)
    values = dataclasses.asdict(base or Settings())
    for node, section in document.items():
        if node.rpartition("/")[2] in ("probdyn", "*", "**"):
            values.update(section["ros__parameters"])
    return Settings.from_mapping(values)
