"""Why has the torque left its prediction? Each possible cause is a linear model of the residual, and the
one with the most evidence wins.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import pushes
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import drift
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation
from probdyn_ros.inference.bands import BLOCKS

MOST_ROWS = 30  # a longer window is thinned to this many
DECISIVE = 5.0  # a lead in log evidence that settles a question
MOST_MISFIT = 3.0  # mean square of the whitened residual that a cause may leave
IMPERFECTION = 0.02  # even the right cause is this share of its torque off, on a real arm
SURE_SECONDS = 2.0  # a downward push is taken for a load if this much motion cannot tell them apart
SLOW_SECONDS = 3.0  # causes with many parameters need this much motion
LARGEST_CHANGE = 0.4  # of the prior; more looks like a fault of the driver, and must outlast the timeout
MOST_LEFT = 0.2  # the share of a long contact's power that may stay unexplained
SIZES = np.geomspace(0.01, 3, 12)
FORCES = np.geomspace(0.1, 1000, 17)  # N

Kind = Literal["payload", "friction", "arm", "pressed"]


class Cause(NamedTuple):
    """A cause, and its size as a multiple of `spread(kind)`."""

    kind: Kind
    size: float


class Fit(NamedTuple):
    """Log evidence over that for no change, the mean square left, and the best scale of the columns."""

    evidence: float
    misfit: float
    size: float


def spread(model: Model, kind: str) -> Array:
    """Return directions (p, k) in which a cause moves θ, each of one std."""
    if kind == "friction":
        return drift.directions(model)
    slices, std = model.regressor.slices, model.evidence.structure.std.copy()
    if kind == "payload":
        return np.diag(std)[:, slices["payload"]]
    std[slices["links"]] *= 0.1
    return np.diag(std)


class Window:
    """The residual over some observations, whitened by everything the model already expects."""

    def __init__(self, model: Model, observations: Sequence[Observation]) -> None:
        self.seconds = len(observations) / model.learning_rate
        chosen = observations[:: -(-len(observations) // MOST_ROWS)]
        self.time = np.array([each.time for each in chosen])
        self.position = np.array([each.position for each in chosen])
        table = np.array([each.rows for each in chosen])
        self.rows, self._measured = table[..., :-1], np.array([each.weight > 0 for each in chosen])
        residual = table[..., -1] - self.rows @ model.posterior.mean

        velocity = np.array([each.velocity for each in chosen])
        band = model.friction_band(velocity, self.rows @ model.regressor.urdf_parameters)
        blocks = np.array(BLOCKS)[:, None, None]
        apart = np.abs(self.time - self.time[:, None]) * model.learning_rate
        levels = np.diff(model.evidence.variance[:-1], axis=0, prepend=0) * model.interval_scale**2
        levels[0] = np.maximum(levels[0], _jitter(model, observations))
        noise = np.einsum("bj,bkl->jkl", levels, np.exp(-2 * apart / blocks) / blocks)
        for extra in (band.T / np.sqrt(3), IMPERFECTION * residual.T):
            noise += extra[:, :, None] * extra[:, None, :] * (1 + np.eye(len(chosen))) / 2
        covariance = np.einsum("jkl,ji->kjli", noise, np.eye(len(noise)))[self._measured][:, self._measured]
        rows = self.rows[self._measured]
        covariance += rows @ model.posterior.covariance @ rows.T
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        self._residual = self._whiten @ residual[self._measured]

    def fit(self, columns: Array, sizes: Array = SIZES) -> Fit:
        """Explain the residual by `columns` (K, n, k), with coefficients N(0, size²) at the best size."""
        whitened = self._whiten @ columns[self._measured]
        strength, axes = np.linalg.eigh(whitened.T @ whitened)
        gain = 1 + np.outer(sizes**2, np.maximum(strength, 0))
        explained = sizes**2 * ((self._residual @ whitened @ axes) ** 2 / gain).sum(axis=1)
        evidence = (explained - np.log(gain).sum(axis=1)) / 2
        best = int(np.argmax(evidence))
        misfit = (self._residual @ self._residual - explained[best]) / len(self._residual)
        return Fit(evidence[best], misfit, sizes[best])


def _jitter(model: Model, observations: Sequence[Observation]) -> Array:
    """The variance (n,) of the residual's white part. It may have changed along with the arm."""
    residual = np.array([each.rows for each in observations]) @ np.append(model.posterior.mean, -1.0)
    return np.mean(np.diff(residual, 2, axis=0) ** 2, axis=0) / 6 if len(residual) > 2 else np.zeros(1)


def lasting_cause(
    model: Model, robot: Robot, observations: Sequence[Observation], hinted: bool, pressed: bool
) -> Cause | None:
    """Return the lasting change that explains the observations clearly better than any push, if one does.

    `robot` is a copy of the model's that this thread may use. If the user has `hinted` at a new payload,
    that need only fit. The cause "pressed" is no change: it is a vertical force that lacks a load's inertia.
    Once the arm has been `pressed`, a load must prove itself.
    """
    window = Window(model, observations)
    kinds: list[Kind] = ["payload", "friction", "arm"] if window.seconds >= SLOW_SECONDS else ["payload"]
    fits = {kind: window.fit(window.rows @ spread(model, kind)) for kind in kinds}
    kind = max(fits, key=lambda kind: fits[kind].evidence - DECISIVE * (kind == "arm"))
    best = fits[kind]
    if best.evidence < 2 * DECISIVE or best.misfit > MOST_MISFIT:
        return None
    if kind == "arm" and best.size > LARGEST_CHANGE:
        return None
    if kind == "payload":
        if hinted:
            return Cause(kind, best.size)
        lead = best.evidence - window.fit(_weight_alone(model, robot, window.position)).evidence
        if lead < -DECISIVE:
            return Cause("pressed", 0.0)
        if lead < DECISIVE and (pressed or window.seconds < SURE_SECONDS):
            return None
    for columns in pushes.steady_and_wavering(robot, window.time, window.position)[::-1]:
        if max(window.fit(each, FORCES).evidence for each in columns) > best.evidence - DECISIVE:
            return None
    return Cause(kind, best.size)


def _weight_alone(model: Model, robot: Robot, position: Array) -> Array:
    """The columns of a payload that has weight but no inertia."""
    still, start = np.zeros_like(position), 10 * model.regressor.tool
    std = model.evidence.structure.std[model.regressor.slices["payload"]]
    return robot.regressor(position, still, still)[..., start : start + 10] * std


def is_steady_push(model: Model, robot: Robot, observations: Sequence[Observation]) -> bool:
    """Whether one constant force explains a long contact clearly better than a change of the arm."""
    window = Window(model, observations)
    change = max(window.fit(window.rows @ spread(model, kind)).evidence for kind in ("payload", "arm"))
    steady = [columns for columns, _ in pushes.steady_and_wavering(robot, window.time, window.position)]
    fits = [window.fit(columns, FORCES) for columns in steady]
    fits.append(window.fit(_weight_alone(model, robot, window.position)))
    return any(fit.evidence > change + DECISIVE and fit.misfit < MOST_MISFIT for fit in fits)


def depends_on_motion_alone(model: Model, observations: Sequence[Observation]) -> bool:
    """Whether a change of the arm, fitted to the first half of a long contact, predicts the second half."""
    table = np.array([each.rows * np.sign(each.weight)[:, None] for each in observations])
    table /= np.sqrt(model.evidence.row_variance)[:, None]
    residual = table[..., -1] - table[..., :-1] @ model.posterior.mean
    columns = table[..., :-1] * np.diagonal(spread(model, "arm"))
    half = len(table) // 2
    early = columns[:half].reshape(-1, columns.shape[-1])
    ridge = np.mean(residual**2) * np.eye(early.shape[1])
    change = np.linalg.solve(early.T @ early + ridge, early.T @ residual[:half].ravel())
    # Only what is slow counts against it: a rise in noise is no push either.
    seconds = max(int(half / model.learning_rate), 1)
    slow = min(
        np.mean([part.mean(axis=0) ** 2 for part in np.array_split(left, seconds)])
        for left in (residual[half:], residual[half:] - columns[half:] @ change)
    )
    return bool(slow < MOST_LEFT * np.mean(residual[half:] ** 2))
