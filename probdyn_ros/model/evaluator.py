"""From a snapshot and a motion to torque."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.terms import DriveState
from probdyn_ros.inference.gaussian import Prediction
from probdyn_ros.model import spread
from probdyn_ros.model.lag import Sensor
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.smoother import Frame

FEW_ROWS = 8  # for which it is quicker to build all of Y than to multiply its parts


class Expected(NamedTuple):
    """The `effort` that a frame should show, and the URDF's rigid-body torque (N, n) along it.

    `shares` (N, 3, n) divide the effort's variance between noise and change, the doubt about new motion, and
    sticking.
    """

    effort: Prediction
    urdf_torque: Array
    shares: Array


class Evaluator:
    """Follows one motion, on one thread: it computes in the regressor's scratch memory, and keeps the path
    that friction and the sensor depend on.
    """

    def __init__(
        self, regressor: Regressor, settings: Settings, snapshot: Snapshot, memory: Memory | None = None
    ) -> None:
        self.snapshot = snapshot
        self._regressor, self._settings = regressor.under(snapshot.gravity), settings
        self._memory: Memory = {} if memory is None else memory
        self._sensor = Sensor()

    def adopt(self, snapshot: Snapshot) -> None:
        """Go on along the same motion with another snapshot."""
        if snapshot.gravity is not self.snapshot.gravity:
            self._regressor = self._regressor.under(snapshot.gravity)
        self.snapshot = snapshot

    def mean(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Array:
        """Return the torque (N, n) that consecutive states (N, n) need, at little cost."""
        q, v, a = self._regressor.robot.states(position, velocity, acceleration)
        return self._regressor.multiply(*self._regressor.parts(q, v, a, self._memory), self.snapshot.mean)[0]

    def torque(self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike) -> Prediction:
        """Return the torque that consecutive states (N, n) need, with its spread."""
        q, v, a = self._regressor.robot.states(position, velocity, acceleration)
        return self._predict(*self._regressor.parts(q, v, a, self._memory), v, np.ones(len(q), bool))[0]

    def effort(self, frame: Frame, doubt_rate: float | None = None) -> Expected:
        """Return what the sensor should report along the next frame.

        The doubt about θ costs the most and changes slowly, so it is worked out at `doubt_rate` in Hz, by
        default the settings' `thinned_rate`.
        """
        motion = frame.position, frame.velocity, frame.acceleration
        rigid, state = self._regressor.parts(*motion, self._memory, frame.time)
        leads = frame.leads(doubt_rate or self._settings.thinned_rate)
        torque, shares = self._predict(rigid, state, frame.velocity, leads)
        mean = self._sensor.respond(self.snapshot.lag, frame.time, torque.mean)
        if np.count_nonzero(frame.doubt):
            joints = np.arange(mean.shape[1])
            torque.noise_covariance[:, joints, joints] += self._edge_variance(frame)
        effort = Prediction(mean, torque.parameter_covariance, torque.noise_covariance)
        return Expected(effort, state.urdf_torque, shares)

    def _predict(
        self, rigid: Array, state: DriveState, velocity: Array, leads: Array
    ) -> tuple[Prediction, Array]:
        """A row that `leads` (N,) gives its Y Σ Yᵀ to those that follow it."""
        regressor, snapshot = self._regressor, self.snapshot
        if len(leads) <= FEW_ROWS:
            rows = regressor.assemble(rigid, state)
            mean, friction = rows @ snapshot.mean, rows @ (snapshot.mean * regressor.is_friction)
            rows = rows[leads]
        else:
            mean, friction = regressor.multiply(rigid, state, snapshot.mean)
            rows = regressor.assemble(rigid[leads], DriveState(*(field[..., leads, :] for field in state)))
        doubt = regressor.times(rows, snapshot.covariance) @ rows.swapaxes(1, 2)
        doubt = ((doubt + doubt.swapaxes(1, 2)) / 2).take(leads.cumsum() - 1, axis=0)
        own = doubt.diagonal(0, 1, 2)
        parts = spread.parts(snapshot, regressor.robot, state.position, velocity, own) * snapshot.factors
        kinds = np.empty((len(mean), 3, mean.shape[1]))
        kinds[:, 0] = parts[:, spread.NOISE] + spread.between_runs(snapshot, mean, friction)
        kinds[:, 1] = parts[:, spread.NOISE + 1 :].sum(axis=1)
        kinds[:, 2] = spread.sticking(snapshot, regressor, state, self._settings.half_width)
        variance = kinds.sum(axis=1)
        noise = (variance - own)[:, :, None] * np.eye(mean.shape[1])
        return Prediction(mean, doubt, noise), kinds / variance[:, None]

    def _edge_variance(self, frame: Frame) -> Array:
        """The variance (N, n) that comes of not knowing the acceleration at the ends of a run."""
        regressor, edge = self._regressor, frame.doubt.any(axis=1)
        position, velocity, doubt = frame.position[edge], frame.velocity[edge], frame.doubt[edge]
        changes = [0 * doubt, *(doubt * joint for joint in np.eye(doubt.shape[1]))]
        parts = (regressor.parts(position, velocity, change) for change in changes)
        torques = np.array([regressor.multiply(*each, self.snapshot.mean)[0] for each in parts])
        variance = np.zeros_like(frame.doubt)
        variance[edge] = np.sum((torques[1:] - torques[0]) ** 2, axis=0)
        return variance
