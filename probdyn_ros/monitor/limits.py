"""The user's own limits on the force and on the joint torques."""

import numpy as np

from probdyn_ros.monitor import wrench
from probdyn_ros.monitor.interaction import Residual
from probdyn_ros.settings.estimator import Settings


class ContactLimits:
    """More than a limit is a contact, and less is none. What no limit covers is judged as without them."""

    def __init__(self, settings: Settings, joints: tuple[str, ...], significant: float) -> None:
        self._force, self._significant = settings.contact_force, significant
        self._torque = settings.per_joint("contact_torque", joints)
        self._limited = self._torque > 0
        self.are_set = bool(self._force or self._limited.any())

    def are_exceeded(self, residual: Residual) -> bool:
        """Return whether to report a contact."""
        regressor, position, left = residual.regressor, residual.position, residual.torque
        if (np.abs(left) > self._torque)[self._limited].any():
            return True
        for tool in regressor.tools if self._force else ():
            found = wrench.at_tool(regressor.robot, tool, position, residual.torque, residual.variance).mean
            if np.linalg.norm(found[:3]) > self._force:
                return True
            left = left + wrench.tool_frame(regressor.robot, tool, position)[0] @ found
        return bool(
            residual.touched and np.sum(left**2 / residual.variance, where=~self._limited) > self._significant
        )
