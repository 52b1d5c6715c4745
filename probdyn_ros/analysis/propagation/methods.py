"""Where the arm will be, and how surely, under a torque profile or while it tracks a reference."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from probdyn_ros.analysis.propagation.forward import Drive, ForwardModel
from probdyn_ros.analysis.propagation.sensitivity import linearised, sampled
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.gains import Gains, derive_gains
from probdyn_ros.dynamics.bodies import body_matrix
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian, Seed
from probdyn_ros.model.possible import PossibleBelief, possible_draws
from probdyn_ros.settings.analysis import PropagationSettings, per_joint
from probdyn_ros.settings.controller import ControllerSettings
from probdyn_ros.signals.sample import Motion

Item = TypeVar("Item")
MAX_STEPS = 300_000
ROW_PERIOD = 0.01  # s
AGREEMENT = 0.1  # of the std, beyond what sampling explains
RESOLUTION = 1e-5  # in `Robot.unit`s; spreads far below this are too small to tell apart
RUNAWAY = 1e6  # a state or std this large, in SI units, means that the run has blown up


class Spread(NamedTuple):
    """The mean (N, 2 n) and covariance (N, 2 n, 2 n) of the state [q, q̇]. NaN once a run has blown up."""

    mean: Array
    covariance: Array

    @property
    def std(self) -> Array:
        """Shape (N, 2 n)."""
        return np.sqrt(np.maximum(np.diagonal(self.covariance, axis1=1, axis2=2), 0))


@dataclass(frozen=True)
class Propagation:
    """The state at each `time` (N,), by linearisation and by Monte Carlo, if there were draws.

    `urdf` (N, 2 n) is the original URDF's state under the same command. `parting` (n,) is the time from
    which the two methods disagree about each joint's position, and infinite where they never do.
    """

    joints: tuple[str, ...]
    time: Array
    linearised: Spread
    monte_carlo: Spread | None
    urdf: Array
    parting: Array

    @property
    def urdf_drift(self) -> Array:
        """The URDF's position minus the learned model's, shape (N, n)."""
        return (self.urdf - self.linearised.mean)[:, : len(self.joints)]

    def table(self, covariance: bool = False) -> tuple[list[str], Array]:
        """Return the names and the values (N, k) of the columns that `probdyn propagate` writes."""
        states = [f"{joint}.{field}" for field in ("position", "velocity") for joint in self.joints]
        spreads = {"": self.linearised} | ({"mc_": self.monte_carlo} if self.monte_carlo else {})
        names, blocks = ["time"], [self.time]
        for prefix, spread in spreads.items():
            names += [f"{state}.{prefix}{kind}" for kind in ("mean", "std") for state in states]
            blocks += [spread.mean, spread.std]
        names += [f"{state}.urdf" for state in states]
        blocks.append(self.urdf)
        rows, columns = np.triu_indices(len(states), 1)
        for prefix, spread in spreads.items() if covariance else ():
            names += [
                f"{states[i]}:{states[j]}.{prefix}covariance" for i, j in zip(rows, columns, strict=True)
            ]
            blocks.append(spread.covariance[:, rows, columns])
        return names, np.column_stack(blocks)


def propagate(
    model: Model,
    motion: Motion,
    settings: PropagationSettings | None = None,
    seed: Seed = 0,
    progress: Callable[[float], None] | None = None,
) -> Propagation:
    """Run the model from the motion's first position and velocity.

    A motion with `effort` is a torque profile. One without is a reference, followed with the model's mean
    feedforward and PD feedback.
    """
    settings, regressor, count = settings or PropagationSettings(), model.regressor, len(model.robot.joints)
    if motion.joints != model.robot.joints:
        raise ProbdynError(f"the motion must have the joints {', '.join(model.robot.joints)}, in that order")
    steps = round(float(np.ptp(motion.time)) / settings.step) if len(motion.time) else 0
    if not 1 <= steps <= MAX_STEPS:
        raise ProbdynError(
            f"the motion takes {steps} steps: change its length or the step, for 1 to {MAX_STEPS}"
        )
    pose = per_joint(settings, "start", motion.joints, motion.position[0])
    if not np.isfinite([pose, motion.velocity[0]]).all():
        raise ProbdynError("there is no position to start from: give one with --start")
    time = motion.time[0] + settings.step * np.arange(steps + 1)
    kept = {*range(0, steps, max(round(ROW_PERIOD / settings.step), 1)), steps}

    possible = PossibleBelief(regressor, model.belief).mode  # a bare URDF need not be a possible arm
    belief = Gaussian(possible, model.belief.covariance)
    plain, parameters = _urdf_model(model)
    drive = _drive(
        regressor, belief.mean, plain.robot.copy(body_matrix(plain) @ parameters), motion, time, settings
    )
    system = ForwardModel(regressor, drive)
    start = system.start(pose, np.zeros(count) if settings.start else motion.velocity[0])
    done, work = 0.0, (steps + 1) * (4 + settings.draws / 20) + 10 * settings.draws

    def counted(items: Iterable[Item], cost: float) -> Iterator[Item]:
        nonlocal done
        for item in items:
            done += cost
            if progress:
                progress(min(done / work, 1.0))
            yield item

    def collect(run: Iterable[tuple[Array, Array]]) -> Spread:
        mean, covariance = (
            np.full((len(kept), 2 * count), np.nan),
            np.full((len(kept), *[2 * count] * 2), np.nan),
        )
        row = 0
        for index, (state, spread) in enumerate(run):
            if not (
                np.abs(state[: 2 * count]).max() < RUNAWAY
                and spread[: 2 * count, : 2 * count].max() < RUNAWAY**2
            ):
                break
            if index in kept:
                mean[row], covariance[row] = state[: 2 * count], spread[: 2 * count, : 2 * count]
                row += 1
        return Spread(mean, covariance)

    def moments(states: Array) -> tuple[Array, Array]:
        return states.mean(axis=0), np.cov(states[:, : 2 * count].T, ddof=min(len(states) - 1, 1))

    linear = collect(counted(linearised(system, start, belief, steps, settings.redrawn), 3))
    urdf = collect(
        map(moments, counted(sampled(ForwardModel(plain, drive), start, parameters[None], steps), 1))
    )
    time, monte_carlo, parting = time[sorted(kept)], None, np.full(count, math.inf)
    if settings.draws:
        draws = np.array(list(counted(possible_draws(regressor, model.snapshot, settings.draws, seed), 10)))
        monte_carlo = collect(
            map(moments, counted(sampled(system, start, draws, steps), settings.draws / 20))
        )
        parting = _parting(time, linear, monte_carlo, settings.draws, model.robot.unit)
    return Propagation(motion.joints, time, linear, monte_carlo, urdf.mean, parting)


def _drive(
    regressor: Regressor,
    parameters: Array,
    urdf: Robot,
    motion: Motion,
    time: Array,
    settings: PropagationSettings,
) -> Drive:
    def resampled(values: Array) -> Array:
        if not np.isfinite(values).all():
            raise ProbdynError("the motion holds a value that is missing or not finite: fill it in")
        return np.column_stack([np.interp(time, motion.time, column) for column in values.T])

    if not (np.diff(motion.time) > 0).all():
        raise ProbdynError("the motion's times do not rise: sort its rows, and remove repeated ones")
    joints = motion.joints
    if motion.effort is not None:
        if settings.stiffness:
            raise ProbdynError("a torque profile has no feedback: leave out the gains, or give a reference")
        none = np.broadcast_to(0.0, (len(time), len(joints), len(joints)))
        return Drive(resampled(motion.effort), none[:, 0], none[:, 0], none, none, settings.step)

    position, velocity = resampled(motion.position), resampled(motion.velocity)
    memory: Memory = {}
    blocks = np.array_split(
        np.stack([position, velocity, resampled(motion.acceleration)]), len(time) // 500 + 1, 1
    )
    torque = np.vstack([regressor.rows(*block, memory=memory) @ parameters for block in blocks])  # type: ignore[misc]
    if settings.stiffness:
        gains = Gains(0.0, per_joint(settings, "stiffness", joints), per_joint(settings, "damping", joints))
    else:
        gains = derive_gains(urdf, ControllerSettings(), max(1 / settings.control_rate, settings.step))
    inertia = np.array([urdf.mass_matrix(pose) for pose in position])
    stiffness = np.diag(gains.stiffness) + gains.frequency**2 * inertia
    return Drive(
        torque,
        position,
        velocity,
        stiffness,
        np.diag(gains.damping) + 2 * gains.frequency * inertia,
        settings.step,
    )


def _urdf_model(model: Model) -> tuple[Regressor, Array]:
    """The URDF's own inertias, damping and friction, made possible where they are not."""
    plain = Model.from_urdf(model.robot, replace(model.settings, transmission=()))
    pinned = Gaussian(plain.prior.mean, 0.0)
    return plain.regressor, PossibleBelief(plain.regressor, pinned).mode


def _parting(time: Array, linear: Spread, monte_carlo: Spread, draws: int, unit: Array) -> Array:
    """Compare with the largest std so far, or a std that passes through zero would always disagree."""
    count = len(unit)
    size = np.maximum(np.fmax.accumulate(monte_carlo.std[:, :count]), RESOLUTION * unit)
    close = np.abs(linear.std - monte_carlo.std)[:, :count] <= (AGREEMENT + 3 / math.sqrt(2 * draws)) * size
    close &= np.abs(linear.mean - monte_carlo.mean)[:, :count] <= (0.5 + 3 / math.sqrt(draws)) * size
    return np.where(close.all(axis=0), math.inf, time[close.argmin(axis=0)])
