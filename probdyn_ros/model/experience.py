"""Which poses and speeds a model has been taught."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probdyn_ros.base.arrays import Array, whole_turns
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.model.tuning import TUNING


def places(robot: Robot, position: Array, velocity: Array) -> Array:
    """Return states (N, n) as points (N, 3 n), whose distance is an RMS over the joints, in their units."""
    angle = position / robot.unit
    circle = np.cos(angle), np.sin(angle)
    if np.count_nonzero(robot.prismatic):
        circle = np.where(robot.prismatic, 0.0, circle[0]), np.where(robot.prismatic, angle, circle[1])
    return np.concatenate([*circle, velocity / robot.unit], axis=1) / len(robot.joints) ** 0.5


@dataclass(frozen=True, eq=False)
class Experience:
    """Each learned state is within `radius` of one of the `landmarks` (K, 3 n), which has had `visits` (K,).

    `position` and `velocity` (2, n) are the least and the greatest that each joint was seen at. They mean
    nothing while there are no landmarks.
    """

    landmarks: Array
    visits: Array
    radius: float
    position: Array
    velocity: Array

    @classmethod
    def none(cls, joints: int, radius: float) -> "Experience":
        """Return the experience of a model that has learned nothing."""
        return cls(np.zeros((0, 3 * joints)), np.zeros(0), radius, *np.zeros((2, 2, joints)))

    @cached_property
    def top_speed(self) -> Array:
        """Each joint's greatest speed (n,), in either direction."""
        return np.abs(self.velocity).max(axis=0)

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """Return the nearest landmark (N,) to each of the `places`, and how far it is."""
        if not len(self.landmarks):
            return np.zeros(len(points), int), np.full(len(points), np.inf)
        nearest = (self._half_squares - points @ self.landmarks.T).argmin(axis=1)
        return nearest, np.sqrt(((points - self.landmarks.take(nearest, axis=0)) ** 2).sum(axis=1))

    def states(self, robot: Robot) -> tuple[Array, Array]:
        """Return the landmarks as positions and velocities (K, n)."""
        cosine, sine, velocity = np.split(self.landmarks * np.sqrt(len(robot.joints)), 3, axis=1)
        angle = np.arctan2(sine, cosine)
        angle -= whole_turns(angle - self.position.mean(axis=0))
        return np.where(robot.prismatic, sine, angle) * robot.unit, velocity * robot.unit

    def unwound(self, robot: Robot, position: Array) -> Array:
        """Return positions (..., n) with each continuous joint in the turn nearest to its learned range."""
        return position - whole_turns(position - self.position.mean(axis=0), robot.continuous)

    def leaves(self, robot: Robot, position: Array, velocity: Array) -> tuple[Array, Array]:
        """Return which joints (n,) are clearly outside the learned poses in states (N, n), and the speeds."""
        if not len(self.landmarks):
            return np.zeros(len(robot.joints), bool), np.zeros(len(robot.joints), bool)
        position, (low, high) = self.unwound(robot, position), self.position
        allowed = TUNING.pose_margin * np.maximum(high - low, robot.unit)
        beyond = np.maximum(low - position, position - high) > allowed
        margin = TUNING.speed_margin * self.top_speed + TUNING.least_speed * robot.unit
        slowest, fastest = self.velocity
        limit = np.where(np.where(velocity > 0, fastest, -slowest) > margin, self.top_speed, 0.0) + margin
        return beyond.any(axis=0), np.any(np.abs(velocity) > limit, axis=0)

    @cached_property
    def _half_squares(self) -> Array:
        return np.sum(self.landmarks**2, axis=1) / 2
