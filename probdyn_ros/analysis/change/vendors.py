"""The requests that tell a vendor's driver of a load. Each holds only in that vendor's flange frame."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Payload, Tool


class Vendor(NamedTuple):
    """Its descriptions call the arm's last link `last_link` and the frame `flange`, after any one prefix."""

    key: str
    service: str
    last_link: str
    flange: str
    request: Callable[[Payload], dict[str, Any]]


def _ur_request(payload: Payload) -> dict[str, Any]:
    center = dict(zip("xyz", payload.center.round(5).tolist(), strict=True))
    return {"mass": round(payload.mass, 4), "center_of_gravity": center}


def _franka_request(payload: Payload) -> dict[str, Any]:
    center, inertia = payload.center.round(5).tolist(), payload.inertia.round(10).ravel("F").tolist()
    return {"mass": round(payload.mass, 4), "center_of_mass": center, "load_inertia": inertia}


VENDORS = (
    Vendor("ur", "ur_msgs/srv/SetPayload", "wrist_3_link", "tool0", _ur_request),
    Vendor("franka", "franka_msgs/srv/SetLoad", "(?<=_)link7", "link8", _franka_request),
)


def requests(robot: Robot, payload: Payload) -> Iterator[tuple[Vendor, dict[str, Any]]]:
    """Yield the request of the arm's vendor, if the URDF shows which that is and has its flange."""
    tool = Tool(robot, payload.link)
    for vendor in VENDORS:
        flange, is_theirs = re.subn(f"{vendor.last_link}$", vendor.flange, robot.links[tool.joint])
        if is_theirs and robot.model.existBodyName(flange):
            at_flange = Tool(robot, flange)
            if at_flange.joint == tool.joint:
                yield vendor, vendor.request(at_flange.described(payload))
