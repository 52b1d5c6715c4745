"""What an arm's driver adds to every torque command."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import unknown_name
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import DriverSettings, per_joint


class Driver:
    """The driver's own gravity model, which learns nothing, and its shares (n,) of the friction.

    `listed` is the order of joints in which the settings' lists were written.
    """

    def __init__(self, robot: Robot, settings: DriverSettings, listed: Sequence[str] = ()) -> None:
        self.coulomb_share = per_joint(settings, "driver_coulomb_share", listed, robot.joints)
        self.viscous_share = per_joint(settings, "driver_viscous_share", listed, robot.joints)
        self._robot: Robot | None = None
        if not settings.driver_adds_gravity:
            return
        path = settings.driver_urdf
        self._robot = Robot.from_file(path, robot.joints, robot.gravity) if path else robot.copy()
        if settings.driver_tool_mass:
            model = self._robot.model
            links = {frame.name: frame for frame in model.frames if frame.type == pin.FrameType.BODY}
            if settings.driver_tool_link not in links:
                raise unknown_name("driver_tool_link", settings.driver_tool_link, links)
            link = links[settings.driver_tool_link]
            center = np.array(settings.driver_tool_center)
            tool = pin.Inertia(settings.driver_tool_mass, center, np.zeros((3, 3)))
            model.appendBodyToJoint(link.parentJoint, tool, link.placement)

    def gravity(self, position: Array) -> Array:
        """Return the torque (n,) that the driver adds for gravity at a pose."""
        return np.zeros(len(position)) if self._robot is None else self._robot.gravity_torque(position)
