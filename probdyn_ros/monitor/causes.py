"""Why has the torque left its prediction? Each cause gives a filter of the bank its prior and its model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import TiltSlopes
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Load, Tool
from probdyn_ros.learning.drift import zero_columns
from probdyn_ros.learning.sister import sister_std
from probdyn_ros.learning.tuning import TUNING as LEARNING
from probdyn_ros.monitor.state_space import StateSpace, Step
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.wrench import tool_frame, wrench_root

GAIN = 3.0  # std of the factor that mends a faulty effort
FRICTION_STEP = 0.5  # std, as a share of the friction


class Change(NamedTuple):
    """For the learner: the stds of a step in the drift (3 n,), and in θ (p,) if that moves too."""

    drift_std: Array
    std: Array | None = None


class Cause:
    """By itself, this stands for an arm that is free.

    While a cause `disturbs` the arm, nothing is learned. One that `is_change` leaves the arm or its load
    different, and must outweigh its `mimic`: a force that began with it.
    """

    disturbs = is_change = False
    mimic: "Cause | None" = None

    def begin(self, mean: Array, covariance: Array) -> None:
        """Change the belief in place, as this cause does at its start."""

    def columns(self, step: Step) -> Array | None:
        """Return A (n, k), by which the disturbance u reaches the residual. u begins as standard normal."""
        return None

    def volatility(self, step: Step) -> float:
        """Return the variance that u gains in a second, as a share of its square."""
        return 0.0

    def log_jacobian(self, disturbance: Array) -> float:
        """Return what the log likelihood lacks, if the columns depend on the effort."""
        return 0.0

    def change(self) -> Change | None:
        """Return what the learner must allow for, from this cause's start on."""
        return None


class ForceColumns:
    """The columns (n, 7) of a wrench at a tool that is fixed in the world, and of a drag on its motion."""

    def __init__(self, robot: Robot, tool: Tool) -> None:
        self._robot, self._tool = robot, tool
        self._step: Step | None = None

    def __call__(self, step: Step) -> Array:
        if step is not self._step:
            jacobian, rotation = tool_frame(self._robot, self._tool, step.position)
            columns = jacobian @ wrench_root(rotation @ self._tool.tip, TUNING.reach)
            velocity = step.velocity @ columns[:, :3]
            direction = velocity / np.sqrt(velocity @ velocity + (TUNING.least_speed * TUNING.reach) ** 2)
            self._step = step
            self._columns = self._tool.usual_force * np.column_stack([columns, columns[:, :3] @ direction])
        return self._columns


class ToolForce(Cause):
    """The tool presses, rubs or is led."""

    disturbs = True

    def __init__(self, columns: ForceColumns, volatility: float) -> None:
        self._columns, self._volatility = columns, volatility

    def columns(self, step: Step) -> Array:
        return self._columns(step)

    def volatility(self, step: Step) -> float:
        return self._volatility


class Push(Cause):
    """Forces act on any links. Their torque changes with the pose, by no known law."""

    disturbs = True

    def __init__(self, tools: list[ForceColumns]) -> None:
        self._tools = tools

    def columns(self, step: Step) -> Array:
        return np.diag(np.sqrt(sum(np.square(tool(step)).sum(axis=1) for tool in self._tools)))

    def volatility(self, step: Step) -> float:
        return TUNING.steady + TUNING.hand * step.moving


class DeadWeight(Cause):
    """A force on the tool with this `index` is in every way like a load's weight, but has no inertia."""

    disturbs = True

    def __init__(self, regressor: Regressor, index: int, tool: Tool) -> None:
        self._regressor, self.index, self._tool = regressor, index, tool

    def columns(self, step: Step) -> Array:
        rest, place = np.zeros((1, len(step.position))), self._tool.columns
        weight = self._regressor.mounted.regressor_rows(step.position[None], rest, rest)[0, :, place]
        # At rest the acceleration is only noise, which must not decide between this and a load.
        return (step.moving * weight + (1 - step.moving) * step.rows[:, place]) @ self._tool.unknown

    def load(self, disturbance: Array) -> Array:
        """Return the parameters (10,) of a body that weighs as much."""
        return self._tool.unknown @ disturbance[:10]


class DriverFault(Cause):
    """The driver has begun to report each joint's torque times a factor."""

    disturbs = True

    def __init__(self, joints: int) -> None:
        self._joints = joints

    def columns(self, step: Step) -> Array:
        return np.diag(GAIN * step.effort)

    def volatility(self, step: Step) -> float:
        return TUNING.steady * (1 - step.moving)  # as a push's, which one pose cannot tell it from

    def log_jacobian(self, disturbance: Array) -> float:
        # Efforts that are quieter than the noise allowed for are no sign of a fault.
        return float(np.log(np.minimum(np.abs(self.remedy(disturbance)) + 1e-300, 1)).sum())

    def remedy(self, disturbance: Array) -> Array:
        """Return the factors (n,) that turn the efforts back into torques."""
        return 1 - GAIN * disturbance[: self._joints]


class NewLoad(Cause):
    """A tool has taken or lost an unknown body, whose parameters are at `place`."""

    is_change = True

    def __init__(self, place: slice, tool: Tool, mimic: DeadWeight) -> None:
        self._place, self._covariance, self.mimic = place, tool.unknown @ tool.unknown.T, mimic

    def begin(self, mean: Array, covariance: Array) -> None:
        covariance[self._place, self._place] += self._covariance


class KnownLoad(Cause):
    """A tool now carries this `load`: none, or the declared one."""

    def __init__(self, place: slice, load: Load) -> None:
        self.place, self.load = place, load

    def begin(self, mean: Array, covariance: Array) -> None:
        covariance[self.place] = covariance[:, self.place] = 0
        mean[self.place], covariance[self.place, self.place] = self.load


class DriftStep(Cause):
    """Friction has stepped, and the sensors' zeros by a std of `zeros` (n,).

    That may be the sign of another arm, which differs by `size` times what arms of one type usually do.
    """

    is_change = True

    def __init__(self, space: StateSpace, zeros: Array, size: float = 0.0) -> None:
        self._space, self._size, self._zeros = space, size, zeros
        unit = np.abs(space.directions[:, space.layout.zeros]).max(axis=0)
        self._std = np.append(np.full(2 * len(unit), FRICTION_STEP), zeros / np.where(unit > 0, unit, np.inf))

    def begin(self, mean: Array, covariance: Array) -> None:
        drift = self._space.layout.drift
        covariance[drift, drift] += np.diag(self._std**2)

    def change(self) -> Change:
        if not self._size:
            return Change(self._std)
        # θ has zeros of its own. If the drift's moved too, the two would trade places.
        regressor, joints = self._space.regressor, len(self._zeros)
        zeros = zero_columns(regressor, self._zeros).sum(axis=1)
        std = self._size * sister_std(regressor, self._space.knowledge) + zeros
        return Change(np.append(self._std[:-joints], np.zeros(joints)), std)


class Tilt(Cause):
    """The base leans otherwise than in the last run, by the two angles u. The learner then seeks them."""

    is_change = True

    def __init__(self, space: StateSpace) -> None:
        self._space = space

    def columns(self, step: Step) -> Array:
        return LEARNING.tilt * self._slopes(step.position).T

    def change(self) -> Change:
        return Change(np.zeros(3 * len(self._space.arm.noise)))

    @cached_property
    def _slopes(self) -> TiltSlopes:
        return TiltSlopes(self._space.regressor, self._space.arm.mean)


class OtherArm(DriftStep):
    """Its other parameters show too. They are u, along the directions that the data shows best."""

    def columns(self, step: Step) -> Array:
        return step.rows @ self._principal

    def volatility(self, step: Step) -> float:
        return TUNING.steady * step.moving

    @cached_property
    def _principal(self) -> Array:
        space, place = self._space, self._space.layout.disturbance
        std = np.where(
            space.regressor.is_friction, 0, self._size * sister_std(space.regressor, space.knowledge)
        )
        axes = np.linalg.eigh(space.knowledge.evidence.information * np.outer(std, std))[1]
        return std[:, None] * axes[:, place.start - place.stop :]
