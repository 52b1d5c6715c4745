"""What an arm's driver adds to every torque command."""

import copy
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import unknown_name
from probdyn_ros.dynamics.capacity import check_load
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.settings.controller import DriverSettings


class Driver:
    """The driver's own gravity model, which learns nothing, and its shares (n,) of the friction.

    `listed` is the order of joints in which the settings' lists were written. `bare` has the driver's masses
    without its tool, if it adds gravity.
    """

    def __init__(self, robot: Robot, settings: DriverSettings, listed: Sequence[str] = ()) -> None:
        self._coulomb_share = settings.per_joint("driver_coulomb_share", robot.joints, listed)
        self._viscous_share = settings.per_joint("driver_viscous_share", robot.joints, listed)
        self.bare: Robot | None = None
        if settings.driver_adds_gravity:
            path = settings.driver_urdf
            self.bare = robot.like(read_urdf(path)) if path else robot
        self._robot = self.bare and _with_tool(self.bare, settings)

    def with_tool(self, settings: DriverSettings) -> "Driver":
        """Return the same driver with the tool of other settings, and scratch memory of its own."""
        other = copy.copy(self)
        other._robot = self.bare and _with_tool(self.bare, settings)
        return other

    def friction(self, viscous: Array, coulomb: Array) -> Array:
        """Return the part (..., n) that the driver adds of the arm's viscous and Coulomb friction."""
        return self._viscous_share * viscous + self._coulomb_share * coulomb

    def gravity(self, position: Array) -> Array:
        """Return the torque (n,) that the driver adds for gravity at a pose."""
        return np.zeros(len(position)) if self._robot is None else self._robot.gravity_torque(position)


def _with_tool(bare: Robot, settings: DriverSettings) -> Robot:
    robot = bare.copy()
    if settings.driver_tool_mass:
        links = {frame.name: frame for frame in robot.model.frames if frame.type == pin.FrameType.BODY}
        if settings.driver_tool_link not in links:
            raise unknown_name("driver_tool_link", settings.driver_tool_link, links)
        link = links[settings.driver_tool_link]
        tool = pin.Inertia(settings.driver_tool_mass, np.array(settings.driver_tool_center), np.zeros((3, 3)))
        if link.parentJoint:
            name = f"a 'driver_tool_mass' of {tool.mass:.4g} kg"
            check_load(bare, link.parentJoint - 1, link.placement.act(tool).toDynamicParameters(), name)
        robot.model.appendBodyToJoint(link.parentJoint, tool, link.placement)
    return robot
