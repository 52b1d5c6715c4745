"""ros2_control's `DynamicJointState`, in which each joint, sensor or GPIO names the values that it has."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from probdyn_ros.signals.sample import Sample, Values

# A field is the first of its interfaces that a joint has. A current needs the setting `effort_scale`.
FIELDS = (("position",), ("velocity",), ("effort", "torque", "current"))


def from_interfaces(
    stamp: int,
    names: Sequence[str],
    interfaces: Iterable[tuple[Sequence[str], Values]],
    arrival: int | None = None,
) -> Sample:
    """Return the sample of those `names` that have any of a joint's interfaces, with NaN for the others."""
    joints, rows = [], []
    for name, (keys, values) in zip(names, interfaces, strict=False):
        given = {key.lower(): float(value) for key, value in zip(keys, values, strict=False)}
        if any(key in given for field in FIELDS for key in field):
            joints.append(name)
            rows.append([next((given[key] for key in field if key in given), math.nan) for field in FIELDS])
    position, velocity, effort = ([row[field] for row in rows] for field in range(len(FIELDS)))
    return Sample(stamp, tuple(joints), position, velocity, effort, (), arrival)


def read_dynamic(message: Any, arrival: int | None) -> Sample:
    """The same for a message, from rclpy or from a bag."""
    stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    interfaces = ((each.interface_names, each.values) for each in message.interface_values)
    return from_interfaces(stamp, message.joint_names, interfaces, arrival)
