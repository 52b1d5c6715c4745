"""The payloads, in a Kalman filter of their own. Nothing here touches what is known of the arm."""

from collections.abc import Iterable, Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.monitor.steps import Step


class Scales:
    """The state is ten parameters for each tool, and then each joint's slow error.

    `loads` is replaced only when a load has changed, so it can be compared by identity.
    """

    def __init__(self, regressor: Regressor, loads: Sequence[Load]) -> None:
        self.loads = tuple(loads)
        self._tools = regressor.tools
        self._columns, self._joints = regressor.load_columns, len(regressor.robot.joints)
        self._error = slice(len(self._columns), None)
        self._mean = np.concatenate([*(load.mean for load in loads), np.zeros(self._joints)])
        self._covariance = np.zeros((len(self._mean),) * 2)
        for tool, load in enumerate(loads):
            self._covariance[_block(tool), _block(tool)] = load.covariance

    def advance(self, step: Step) -> None:
        """Let the slow error move on to a step, and note in the step what is then known of it."""
        error = self._error
        self._mean[error] *= step.kept
        self._covariance[error] *= step.kept[:, None]
        self._covariance[:, error] *= step.kept
        self._covariance[error, error] += np.diag(step.fresh)
        step.error = np.array([self._mean[error], self._covariance.diagonal()[error]])

    def doubt(self, table: Array) -> Array:
        """Return the covariance (n, n) of the loads' torque."""
        rows, loads = table[:, self._columns], slice(len(self._columns))
        return rows @ self._covariance[loads, loads] @ rows.T

    def weigh(self, step: Step, arm: Array) -> None:
        """Learn from a step in which nothing touched the arm. `arm` is θ without any load."""
        rows = np.concatenate([step.table[:, self._columns], np.eye(self._joints)], axis=1)
        residual = step.table[:, -1] - step.table[:, :-1] @ arm - rows @ self._mean
        coupling = rows @ self._covariance
        gain = np.linalg.solve(coupling @ rows.T + np.diag(step.white), coupling).T
        self._mean += gain @ residual
        self._covariance -= gain @ coupling
        self._covariance = (self._covariance + self._covariance.T) / 2
        if step.moving > 0.5 or not step.kept.any():
            self._publish()

    def shift(self, change: Array) -> None:
        """Take account of a new θ, which predicts `change` (n,) more torque."""
        self._mean[self._error] -= change

    def loosened(self, tool: int, size: float = 1.0) -> Load:
        """Return a tool's load after an unknown change, of that share of a wholly unknown load."""
        old, unknown = self.loads[tool], size * self._tools[tool].unknown
        return Load(old.mean, old.covariance + unknown @ unknown.T)

    def replace(self, tool: int, load: Load, steps: Iterable[Step] = (), arm: Array | None = None) -> None:
        """Start a tool afresh from `load`, which came just before the `steps`, and weigh it in those.

        A stuck joint may have taken any part of the change into its friction.
        """
        block = _block(tool)
        self._covariance[block] = self._covariance[:, block] = 0
        self._mean[block], self._covariance[block, block] = load
        for index, step in enumerate(steps):
            if index:
                self.advance(step)
            else:
                self._covariance[self._error] = self._covariance[:, self._error] = 0
                self._mean[self._error] = step.error[0]
                self._covariance[self._error, self._error] = np.diag(step.error[1] + step.band**2 / 3)
            if arm is not None:
                self.weigh(step, arm)
        self._publish(always=True)

    def _publish(self, always: bool = False) -> None:
        if always or self._covariance.diagonal()[: len(self._columns)].any():
            blocks = map(_block, range(len(self.loads)))
            self.loads = tuple(Load(self._mean[b].copy(), self._covariance[b, b].copy()) for b in blocks)


def _block(tool: int) -> slice:
    return slice(10 * tool, 10 * tool + 10)
