"""The linear-Gaussian model of the residual, which all the filters of the bank share.

    x = [φ, d, e, u]        τ − Y θ = Y φ + Y D d + e + A u + white noise

φ holds ten parameters for each tool's load, and d is the drift of friction and zeros along D. e is the
model's own error, a Gauss-Markov process. u is a disturbance, whose columns A come from a cause.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load, Tool
from probdyn_ros.inference.regression import condition
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.prior import Prior
from probdyn_ros.model import spread
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.monitor.observer import Tick
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import Settings


class Layout:
    """Where each part lies in the state. Its `parameters` are φ and d."""

    def __init__(self, joints: int, tools: int) -> None:
        loads, start = 10 * tools, 10 * tools + 3 * joints
        self.size = start + joints + max(2 * joints, 10)
        self.parameters, self.loads, self.drift = slice(start), slice(loads), slice(loads, start)
        self.tools = [slice(first, first + 10) for first in range(0, loads, 10)]
        self.friction, self.zeros = slice(loads, loads + joints), slice(start - joints, start)
        self.error, self.disturbance = slice(start, start + joints), slice(start + joints, self.size)


@dataclass(eq=False)
class Step:
    """The model over the `seconds` up to `time`. Arrays are (n,) unless noted, and `efforts` are measured."""

    time: float
    seconds: float
    efforts: int
    position: Array
    velocity: Array
    moving: float  # from 0 to 1
    rows: Array  # Y (n, p)
    effort: Array
    residual: Array  # τ − Y θ
    columns: Array  # (n, ·) those of φ and d in the measurement matrix H
    white: Array  # the diagonal of R
    sliding: Array  # the variance that the predicted interval allows the model's error, where joints slide
    band: Array  # the torque that the friction of a resting joint can hold
    slow: Array  # the variance of e
    decay: Array  # e's part of the diagonal of F
    error_noise: Array  # (n, n) e's part of Q
    drift_noise: float  # d's part of the diagonal of Q

    @property
    def stuck(self) -> Array:
        """The part of `slow` that comes from the band."""
        return TUNING.typical * self.band**2 / 3


class StateSpace:
    """Builds the steps, for a model of the arm that may be replaced between them.

    `directions` (p, ·) turn φ and d into a change of θ.
    """

    def __init__(self, regressor: Regressor, settings: Settings, knowledge: Knowledge, arm: Snapshot) -> None:
        self.regressor, self.settings = regressor, settings
        self.layout = Layout(len(regressor.robot.joints), len(regressor.tools))
        self.knowledge, self.arm, self._prior = knowledge, arm, Prior(regressor)
        self._unseen_friction = self._prior.unseen_friction(knowledge.urdf_error)
        self._heaviest: dict[Tool, float] = {}
        self.last: Step | None = None

    def begin(self, loads: Sequence[Load]) -> tuple[Array, Array]:
        """Return the mean and covariance of φ and d at the start, after a random step of the drift."""
        regressor, layout = self.regressor, self.layout
        drift = self.knowledge.drift.stepped(self.knowledge.step_between_runs(self.settings))
        at_loads = np.eye(len(regressor.names))[:, regressor.load_columns]
        self.directions = np.hstack([at_loads, self.knowledge.drift_directions(regressor)])
        mean = np.concatenate([*(load.mean for load in loads), drift.mean])
        covariance = np.zeros((len(mean), len(mean)))
        for place, (_, own) in zip([*layout.tools, layout.drift], [*loads, drift], strict=True):
            covariance[place, place] = own
        return mean, covariance

    def adopt(self, knowledge: Knowledge, arm: Snapshot) -> None:
        """Go on with a newer model. The zeros keep their unit, since d may hold many of it."""
        self.knowledge, self.arm, joints = knowledge, arm, len(arm.noise)
        self._heaviest, self._unseen_friction = {}, self._prior.unseen_friction(knowledge.urdf_error)
        friction = slice(self.layout.drift.start, -joints)
        self.directions[:, friction] = knowledge.drift_directions(self.regressor)[:, :-joints]

    def mean(self, parameters: Array) -> Array:
        """Return θ with these φ and d."""
        return self.knowledge.posterior.mean + self.directions @ parameters

    def heaviest(self, tool: Tool) -> float:
        """Return the most kg that a tool may weigh: its link, and all that the arm has proved heavier by."""
        if tool not in self._heaviest:
            regressor, evidence = self.regressor, self.knowledge.evidence
            excess = np.where(
                regressor.is_friction, 0, self.knowledge.posterior.mean - evidence.structure.mean
            )
            information = evidence.information[tool.columns]
            added = condition(
                np.zeros(10), tool.unknown, information[:, tool.columns], information @ excess
            ).mean[0]
            own = regressor.urdf_parameters[tool.columns.start]
            self._heaviest[tool] = (own + max(added, 0)) * (1 + prior.MASS_SPREAD)
        return self._heaviest[tool]

    def step(self, ticks: Sequence[Tick], white: Array, moving: float) -> Step:
        """Return the next step, which is made of the `ticks`."""
        regressor, arm, last, tick = self.regressor, self.arm, self.last, ticks[-1]
        seconds, posterior = sum(each.seconds for each in ticks), self.knowledge.posterior
        tables = np.array([each.table.ravel() for each in ticks])
        table = np.dot([each.seconds / seconds for each in ticks], tables).reshape(tick.table.shape)
        rows, effort, motors = table[:, :-1], table[:, -1], regressor.at_motors(tick.velocity)
        doubt = rows @ posterior.covariance @ rows.T
        parts = spread.parts(
            arm, regressor.robot, tick.position[None], tick.velocity[None], doubt.diagonal()[None]
        )
        sliding = (parts[0] * arm.factors)[spread.NOISE + 1 :].sum(axis=0)
        sliding += spread.between_runs(arm, rows @ arm.mean, rows @ (arm.mean * regressor.is_friction))
        slides = 1 - spread.stuck_share(motors)
        sliding += slides * self._unseen_friction**2
        band = spread.friction_band(arm, regressor, motors, tick.load)
        slow = TUNING.typical * (sliding + band**2 / 3)

        decay, fresh = 0 * slow, slow
        if last:
            elapsed = tick.time - last.time
            speed = np.abs((tick.position - last.position) / regressor.robot.unit).max() / elapsed
            moving = min(moving, (speed / TUNING.least_speed) ** 2)
            rate = moving / TUNING.memory + 1 / TUNING.resting_memory
            decay = np.exp(-rate * elapsed) * np.minimum(slow / last.slow, 1)
            fresh = slow - decay**2 * last.slow
        # The joints share the part of their errors that comes from θ.
        shared = np.sqrt(TUNING.typical * arm.factors[spread.PARAMETERS] * fresh / slow)
        error_noise = doubt * shared * shared[:, None]
        np.fill_diagonal(error_noise, fresh)

        columns = rows @ self.directions
        # A stuck joint's effort says nothing of its friction.
        columns[:, self.layout.drift.start : -len(slow)] *= np.concatenate([slides, slides])
        drift = (
            self.settings.friction_drift**2 * seconds / 60 * moving if self.knowledge.knows_motion else 0.0
        )
        self.last = Step(
            time=tick.time,
            seconds=seconds,
            efforts=tick.efforts,
            position=tick.position,
            velocity=tick.velocity,
            moving=moving,
            rows=rows,
            effort=effort,
            residual=effort - rows @ posterior.mean,
            columns=columns,
            white=white,
            sliding=sliding,
            band=band,
            slow=slow,
            decay=decay,
            error_noise=error_noise,
            drift_noise=drift,
        )
        return self.last
