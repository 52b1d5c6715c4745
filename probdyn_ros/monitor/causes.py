"""Why has the torque left its prediction? Each cause models the residual, and evidence decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import Load, Tool
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.window import Fit, Window
from probdyn_ros.monitor.wrench import link_frames

SIZES = np.geomspace(0.01, 3, 12)  # of a cause's prior
FORCES = np.geomspace(0.1, 1e4, 21)  # N
GAINS = np.geomspace(0.03, 1e4, 23)


class Cause(Protocol):
    """Something that lasts, and so changes what the arm is expected to do."""

    def fit(self, window: Window) -> Fit:
        """Explain the window's residual."""


@dataclass(frozen=True, eq=False)
class NewLoad:
    """A tool has taken or lost something unknown."""

    index: int
    tool: Tool

    def fit(self, window: Window) -> Fit:
        return window.fit(window.rows[..., self.tool.columns] @ self.tool.unknown, SIZES)


@dataclass(frozen=True, eq=False)
class KnownLoad:
    """A tool has gone from the load `old` (10,) to one that is known: none, or the declared one."""

    index: int
    tool: Tool
    old: Array
    load: Load

    def fit(self, window: Window) -> Fit:
        return window.known(window.rows[..., self.tool.columns] @ (self.load.mean - self.old))


@dataclass(frozen=True, eq=False)
class NewArm:
    """θ has moved along `directions` (p, k), by at most the size `most`. They may be of `friction` alone."""

    directions: Array
    most: float
    friction: bool

    def fit(self, window: Window) -> Fit:
        return window.fit(window.rows @ self.directions, SIZES[self.most >= SIZES])


@dataclass(frozen=True, eq=False)
class Misreading:
    """The driver reports the torque of θ = `mean` times a factor, which may differ between joints."""

    mean: Array

    def fit(self, window: Window) -> Fit:
        torque = window.rows @ self.mean
        shares = np.column_stack([np.ones(torque.shape[1]), np.eye(torque.shape[1])])
        fits = (window.fit(torque[..., None] * each, GAINS) for each in (shares[:, :1], shares))
        best = max(fits, key=lambda fit: fit.evidence)
        return best._replace(coefficients=1 + shares[:, : len(best.coefficients)] @ best.coefficients)


class Finding(NamedTuple):
    """The cause that explains a window. None stands for a downward push, which no load may be taken for."""

    cause: Cause | None
    fit: Fit


def explain(
    window: Window, regressor: Regressor, causes: Sequence[Cause], announced: bool, pressed: bool
) -> Finding | None:
    """Return the one of the `causes` that explains the window clearly better than any push, if one does.

    A load that was `announced` need only fit. Once the arm has been `pressed`, a load must show its inertia.
    """
    decisive = TUNING.decisive
    *others, best = sorted(
        (Finding(cause, cause.fit(window)) for cause in causes), key=lambda f: f.fit.evidence
    )
    cause, fit = best
    if fit.evidence < (1 if announced else 2) * decisive:
        return None
    if isinstance(cause, Misreading):
        # The model's own errors are scaled too, so it is judged by the share that it explains.
        rival = max((other.fit.evidence for other in others), default=0.0)
        changed = np.abs(fit.coefficients - 1).max() > TUNING.least_gain
        lasts = window.seconds > 2 * TUNING.knock
        if not (changed and lasts and fit.misfit < 0.1 * window.misfit and fit.evidence > rival + decisive):
            return None
    elif fit.misfit > TUNING.most_misfit:
        return None
    elif announced:
        return best
    robot = regressor.robot
    # A gripper lets go at rest, and no push would undo a load so exactly. All else needs motion to be told.
    still = (np.ptp(window.position, axis=0) < TUNING.least_travel * robot.unit).all()
    if isinstance(cause, NewLoad | NewArm) and (still or window.seconds < TUNING.knock):
        return None
    if isinstance(cause, NewLoad):
        zero = np.zeros_like(window.position)
        weight = robot.regressor(window.position, zero, zero)[..., cause.tool.columns] @ cause.tool.unknown
        lead = fit.evidence - window.fit(weight, SIZES).evidence
        if lead < -decisive:
            return Finding(None, fit)
        if pressed and lead < decisive:
            return None
    # The longer a push has mimicked a lasting cause, the less likely it is to be one. And what
    # begins at rest is as likely to be a load as a push.
    bar = fit.evidence - decisive / max(window.moving_seconds, 1.0)
    if isinstance(cause, NewLoad | KnownLoad) and window.begins_at_rest:
        bar = fit.evidence
    return None if any(window.fit(push, FORCES).evidence > bar for push in _pushes(robot, window)) else best


def _pushes(robot: Robot, window: Window) -> Iterator[Array]:
    """Yield columns (K, n, ·) whose coefficients are of the size of the force in N.

    For each link there is a force fixed in the world at a point fixed on the link, and the same with a
    wrench added that changes over time, as a hand's does.
    """
    time = window.time
    knots = np.arange(time[0], time[-1] + TUNING.waver, TUNING.waver)
    hats = np.maximum(1 - np.abs(time[:, None] - knots) / TUNING.waver, 0)
    jacobians, rotations = (
        np.stack(each, 1) for each in zip(*(link_frames(robot, q) for q in window.position), strict=True)
    )
    for jacobian, rotation in zip(jacobians[::-1], rotations[::-1], strict=True):
        jacobian[..., 3:] *= TUNING.reach
        levers = np.cross(jacobian[:, :, None, 3:], rotation.swapaxes(1, 2)[:, None])
        steady = np.concatenate([jacobian[..., :3], levers.reshape(*jacobian.shape[:2], 9) / 2], axis=2)
        yield steady
        changes = (jacobian[..., None] * hats[:, None, None]).reshape(*jacobian.shape[:2], -1)
        yield np.concatenate([steady, changes / 2], axis=2)
