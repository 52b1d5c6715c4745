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
class Feeling:
    """What one tick has shown. It computes in the regressor's scratch memory."""

    regressor: Regressor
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
        return wrench.at_touched_link(self.regressor.robot, self.position, self.torque, self.variance)


class Interaction(NamedTuple):
    """The arm and the world, as of the sample with this `stamp`. Read it on the thread that feeds samples."""

    stamp: int
    feeling: Feeling

    @property
    def contact(self) -> bool:
        """Whether something touches the arm."""
        return self.feeling.contact

    @property
    def link(self) -> str | None:
        """The link most likely touched, or None without a contact."""
        return self.feeling.regressor.robot.links[self.feeling.at_link[0]] if self.contact else None

    @property
    def torque(self) -> Array:
        """Measured minus predicted torque (n,); zero where nothing is measured."""
        return self.feeling.torque

    @property
    def torque_std(self) -> Array:
        """The spread (n,) that `torque` has when nothing touches the arm."""
        return np.sqrt(self.feeling.variance)

    @property
    def wrench(self) -> Array:
        """Force and torque (6,) that the world puts on the tool: at `tool_link`, in the axes of the root."""
        return self.feeling.at_tool.mean

    @property
    def wrench_covariance(self) -> Array:
        """The wrench's covariance (6, 6)."""
        return self.feeling.at_tool.covariance

    @property
    def payload(self) -> Payload:
        """The load on `tool_link`."""
        feeling = self.feeling
        return feeling.regressor.mount.payload(feeling.loads[0], feeling.in_doubt, feeling.unchecked)

    @property
    def mass(self) -> float:
        """The payload's mass alone, which costs less."""
        return self.feeling.regressor.mount.mass(self.feeling.loads[0])

    @property
    def payloads(self) -> tuple[Payload, ...]:
        """The load on each branch's tool, starting with `payload`."""
        feeling = self.feeling
        pairs = zip(feeling.regressor.tools, feeling.loads, strict=True)
        return tuple(tool.payload(load, feeling.in_doubt, feeling.unchecked) for tool, load in pairs)
