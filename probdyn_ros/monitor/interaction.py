"""What acts on the arm at one moment. All but the torque is worked out only if it is asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load, Payload
from probdyn_ros.monitor import wrench
from probdyn_ros.monitor.wrench import Wrench


@dataclass(eq=False)
class Residual:
    """What one tick has shown. It computes in the regressor's scratch memory.

    An arm that is `touched` may not be in `contact`, if the user's limits allow that much.
    """

    regressor: Regressor
    touched: bool
    contact: bool
    in_doubt: bool
    loads: tuple[Load, ...]
    unchecked: float
    position: Array
    torque: Array
    variance: Array

    @cached_property
    def at_tool(self) -> Wrench:
        """The wrench on the first tool."""
        robot, tool = self.regressor.robot, self.regressor.mount
        return wrench.at_tool(robot, tool, self.position, self.torque, self.variance)

    @cached_property
    def at_link(self) -> tuple[int, Wrench]:
        """The link most likely touched, and the wrench on it."""
        return wrench.at_touched_link(self.regressor, self.position, self.torque, self.variance)


class Interaction(NamedTuple):
    """The arm and the world, as of the sample with this `stamp`. Read it on the thread that feeds samples."""

    stamp: int
    residual: Residual

    @property
    def contact(self) -> bool:
        """Whether something touches the arm."""
        return self.residual.contact

    @property
    def link(self) -> str | None:
        """The link most likely touched, or None without a contact."""
        return self.residual.regressor.robot.links[self.residual.at_link[0]] if self.contact else None

    @property
    def torque(self) -> Array:
        """Measured minus predicted torque (n,); zero where nothing is measured."""
        return self.residual.torque

    @property
    def torque_std(self) -> Array:
        """The spread (n,) that `torque` has when nothing touches the arm."""
        return np.sqrt(self.residual.variance)

    @property
    def wrench(self) -> Array:
        """Force and torque (6,) that the world puts on the tool: at `tool_link`, in the axes of the root."""
        return self.residual.at_tool.mean

    @property
    def wrench_covariance(self) -> Array:
        """The wrench's covariance (6, 6)."""
        return self.residual.at_tool.covariance

    @property
    def payload(self) -> Payload:
        """The load on `tool_link`."""
        residual = self.residual
        return residual.regressor.mount.payload(residual.loads[0], residual.in_doubt, residual.unchecked)

    def wrench_at(self, link: str) -> Wrench:
        """Return the wrench on the tool that a link is fixed to, at that link and in the root's axes."""
        residual = self.residual
        robot, tool = residual.regressor.robot, residual.regressor.tool_at(link)[1]
        return wrench.at_tool(robot, tool, residual.position, residual.torque, residual.variance)

    def payload_at(self, link: str) -> Payload:
        """Return the load on that tool, in the link's frame."""
        residual = self.residual
        index, tool = residual.regressor.tool_at(link)
        return tool.payload(residual.loads[index], residual.in_doubt, residual.unchecked)

    @property
    def mass(self) -> float:
        """The payload's mass alone, which costs less."""
        return self.residual.regressor.mount.mass(self.residual.loads[0])

    @property
    def payloads(self) -> tuple[Payload, ...]:
        """The load on each branch's tool, starting with `payload`."""
        residual = self.residual
        pairs = zip(residual.regressor.tools, residual.loads, strict=True)
        return tuple(tool.payload(load, residual.in_doubt, residual.unchecked) for tool, load in pairs)
