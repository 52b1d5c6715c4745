"""The limits that a designed motion must keep."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from probdyn_ros.analysis.excitation.collisions import Scene
from probdyn_ros.analysis.rows import torque_along
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.bodies import middle_pose
from probdyn_ros.estimator.model import Model
from probdyn_ros.settings.analysis import ExcitationSettings, per_joint

# Defaults, in `Robot.unit`s or as shares of the URDF's limits.
TRAVEL, RANGE_SHARE = 1.5, 0.9
VELOCITY, VELOCITY_SHARE = 1.0, 0.5
ACCELERATION = 2.0
TORQUE_SHARE = 0.7
START_TRIES = 200


class Margin(NamedTuple):
    """Factors on the clearance and on the torque limit."""

    clearance: float
    torque: float


WIDE, NARROW, NO_MARGIN = Margin(1.8, 0.8), Margin(1.3, 0.98), Margin(1.0, 1.0)


class Envelope:
    """`start`, `lower`, `upper`, `velocity`, `acceleration` and `torque`, each (n,), and the `scene`."""

    def __init__(self, model: Model, settings: ExcitationSettings) -> None:
        robot, unit = model.robot, model.robot.unit
        self._model, self.joints = model, robot.joints

        def chosen(name: str, default: Array, low: Array | float, high: Array | float) -> Array:
            values = per_joint(settings, name, robot.joints, default)
            for joint, value, least, most in np.broadcast(robot.joints, values, low, high):
                if not least <= value <= most:
                    raise ProbdynError(
                        f"{name!r} is {value:g} for {joint}: keep it from {least:g} to {most:g}"
                    )
            return values

        speed = np.minimum(VELOCITY * unit, VELOCITY_SHARE * robot.velocity_limit)
        typical = np.maximum(prior.torque_scale(robot), prior.guessed_torque_scale(robot))
        torque = TORQUE_SHARE * np.minimum(robot.effort_limit, 3 * typical)
        self.velocity = chosen("max_velocity", speed, 0, robot.velocity_limit)
        self.acceleration = chosen("max_acceleration", ACCELERATION * unit, 0, np.inf)
        self.torque = chosen("max_torque", torque, 0, robot.effort_limit)

        lower = chosen("lower", robot.lower, robot.lower, robot.upper)
        upper = chosen("upper", robot.upper, lower, robot.upper)
        middle = np.clip(middle_pose(robot), lower, upper)
        bounded = np.isfinite(upper - lower)
        middle[bounded] = (lower[bounded] + upper[bounded]) / 2
        inset = (1 - RANGE_SHARE) / 2 * np.minimum(upper - lower, 2 * np.pi * unit)
        lowest = lower if settings.lower else lower + inset
        highest = upper if settings.upper else upper - inset
        self.scene = None if settings.no_collision_check else Scene(robot, settings)
        self.start = chosen("start", middle, lower, upper)
        if not settings.start:
            near_middle = np.clip([middle - TRAVEL * unit, middle + TRAVEL * unit], lowest, highest)
            self.start = self._clear_pose(*near_middle)
        elif fault := self._fault_at_rest(self.start):
            raise ProbdynError(f"at the start pose {fault}: choose another --start, or change that limit")
        self._margin = NO_MARGIN if self._fault_at_rest(self.start, NARROW) else NARROW
        self.lower = lower if settings.lower else np.clip(lowest, self.start - TRAVEL * unit, self.start)
        self.upper = upper if settings.upper else np.clip(highest, self.start, self.start + TRAVEL * unit)
        if (self.lower == self.upper).all():
            raise ProbdynError("'lower' equals 'upper' for every joint: leave at least one room to move")

    def needed_torque(self, states: Array) -> Array:
        """Return the model's mean torque (N, n) for consecutive states (3, N, n)."""
        return torque_along(self._model.regressor, self._model.belief.mean, states)

    def overloaded(self, states: Array, share: float = 1.0) -> Array:
        """Return where (N, n) the states need more than a share of the torque limit."""
        return np.abs(self.needed_torque(states)) > share * self.torque

    def crowded(self, states: Array) -> Array:
        """Return which states (N,) are too near an obstacle or a torque limit for the search to keep."""
        found = np.asarray(self.overloaded(states, self._margin.torque).any(axis=1))
        if self.scene:
            found |= self.scene.too_close(states[0], self._margin.clearance)
        return found

    def overshoot(self, states: Array) -> Array:
        """Return, for each joint, the factor by which states (3, N, n) reach past their kinematic limits."""
        position, velocity, acceleration = states
        offset = position - self.start
        room = np.maximum(np.where(offset > 0, self.upper - self.start, self.start - self.lower), 1e-12)
        shares = [offset / room, velocity / self.velocity, acceleration / self.acceleration]
        return np.abs(shares).max(axis=(0, 1))

    def _fault_at_rest(self, pose: Array, margin: Margin = NO_MARGIN) -> str:
        """Say which limit a pose (n,) breaks, or return nothing."""
        (overloaded,) = self.overloaded(np.array([[pose], [0 * pose], [0 * pose]]), margin.torque)
        if overloaded.any():
            index = overloaded.argmax()
            return f"{self.joints[index]} needs over its torque limit of {self.torque[index]:g} at rest"
        return self.scene.obstruction(pose, margin.clearance) if self.scene else ""

    def _clear_pose(self, lower: Array, upper: Array) -> Array:
        """Look ever farther from the middle, first for a pose with room to spare."""
        random, reach = np.random.default_rng(0), np.linspace(0, 1, START_TRIES)[:, None] ** 0.5
        poses = self.start + reach * (random.uniform(lower, upper, (START_TRIES, len(lower))) - self.start)
        for margin in (WIDE, NARROW, NO_MARGIN):
            faults: Counter[str] = Counter()
            for pose in np.clip(poses.round(3), lower, upper):
                if not (fault := self._fault_at_rest(pose, margin)):
                    return pose
                faults[fault] += 1
        raise ProbdynError(
            f"no start pose keeps the limits; most often {faults.most_common(1)[0][0]}: "
            "give --start, or change that limit"
        )
