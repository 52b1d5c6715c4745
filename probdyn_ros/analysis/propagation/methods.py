"""Where the arm will be, and how surely, under a torque profile or while it tracks a reference."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from probdyn_ros.analysis.propagation.drive import closed_loop, open_loop
from probdyn_ros.analysis.propagation.forward import ForwardModel
from probdyn_ros.analysis.propagation.sensitivity import linearised, sampled
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.bodies import body_matrix
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian, Seed
from probdyn_ros.model.possible import PossibleBelief, possible_draws
from probdyn_ros.settings.analysis import PropagationSettings, per_joint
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
        if covariance:
            rows, columns = np.triu_indices(len(states), 1)
            pairs = [f"{first}:{second}" for first, second in combinations(states, 2)]
            for prefix, spread in spreads.items():
                names += [f"{pair}.{prefix}covariance" for pair in pairs]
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
    if not (np.diff(motion.time) > 0).all():
        raise ProbdynError("the motion's times do not rise: sort its rows, and remove repeated ones")
    time = motion.time[0] + settings.step * np.arange(steps + 1)
    kept = {*range(0, steps, max(round(ROW_PERIOD / settings.step), 1)), steps}

    possible = PossibleBelief(regressor, model.belief).mode  # a bare URDF need not be a possible arm
    belief = Gaussian(possible, model.belief.covariance)
    plain, parameters = _urdf_model(model)
    if motion.effort is None:
        urdf_arm = plain.robot.copy(body_matrix(plain) @ parameters)
        drive = closed_loop(motion, time, settings, regressor, belief.mean, urdf_arm)
    else:
        drive = open_loop(motion, motion.effort, time, settings)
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

    def over_runs(system: ForwardModel, draws: Array, cost: float) -> Spread:
        runs = counted(sampled(system, start, draws, steps), cost)
        return _collected((_moments(states[:, : 2 * count]) for states in runs), kept, 2 * count)

    run = counted(linearised(system, start, belief, steps, settings.redrawn), 3)
    linear = _collected(run, kept, 2 * count)
    urdf = over_runs(ForwardModel(plain, drive), parameters[None], 1)
    time, monte_carlo, parting = time[sorted(kept)], None, np.full(count, math.inf)
    if settings.draws:
        draws = np.array(list(counted(possible_draws(regressor, model.snapshot, settings.draws, seed), 10)))
        monte_carlo = over_runs(system, draws, settings.draws / 20)
        parting = _parting(time, linear, monte_carlo, settings.draws, model.robot.unit)
    return Propagation(motion.joints, time, linear, monte_carlo, urdf.mean, parting)


def _moments(states: Array) -> tuple[Array, Array]:
    return states.mean(axis=0), np.cov(states.T, ddof=min(len(states) - 1, 1))


def _collected(run: Iterable[tuple[Array, Array]], kept: set[int], size: int) -> Spread:
    """Return the first `size` states of a run's means and covariances, at the steps that are `kept`."""
    found = Spread(np.full((len(kept), size), np.nan), np.full((len(kept), size, size), np.nan))
    row = 0
    for index, (state, state_covariance) in enumerate(run):
        mean, covariance = state[:size], state_covariance[:size, :size]
        if not (np.abs(mean).max() < RUNAWAY and covariance.max() < RUNAWAY**2):
            break
        if index in kept:
            found.mean[row], found.covariance[row] = mean, covariance
            row += 1
    return found


def _urdf_model(model: Model) -> tuple[Regressor, Array]:
    """The URDF's own inertias, damping and friction, made possible where they are not."""
    plain = Model.from_urdf(model.robot, replace(model.settings, transmission=()))
    pinned = Gaussian(plain.prior.mean, 0.0)
    return plain.regressor, PossibleBelief(plain.regressor, pinned).mode


def _parting(time: Array, linear: Spread, monte_carlo: Spread, draws: int, unit: Array) -> Array:
    """Return the time (n,) from which the methods disagree about each position.

    They are compared by the largest std so far, or one that passes through zero would always disagree.
    """
    count = len(unit)
    size = np.maximum(np.fmax.accumulate(monte_carlo.std[:, :count]), RESOLUTION * unit)
    close = np.abs(linear.std - monte_carlo.std)[:, :count] <= (AGREEMENT + 3 / math.sqrt(2 * draws)) * size
    close &= np.abs(linear.mean - monte_carlo.mean)[:, :count] <= (0.5 + 3 / math.sqrt(draws)) * size
    return np.where(close.all(axis=0), math.inf, time[close.argmin(axis=0)])
