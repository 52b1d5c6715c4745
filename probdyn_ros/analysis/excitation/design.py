"""Designing an excitation trajectory: the motion that adds the most information to a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from probdyn_ros.analysis.excitation.envelope import Envelope
from probdyn_ros.analysis.excitation.information import Information
from probdyn_ros.analysis.excitation.spline import Spline
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Seed
from probdyn_ros.settings.analysis import ExcitationSettings
from probdyn_ros.signals.sample import Motion

SHORTEST, LONGEST = 1.0, 600.0  # s
LONGEST_PIECE = 30.0  # s; a longer motion is designed piece by piece, each knowing those before it
SPAN = (0.25, 1.0)  # s; the least and most time between knots, which keeps the motion smooth
STARTS = 6
STEPS = 100
STEPS_PER_CHECK = 4
ROWS_PER_SPAN = 3
SEARCH_RATE = 25.0  # Hz; of the checks during the search
DENSE_RATE = 500.0  # Hz; the least for the last check


@dataclass(frozen=True)
class Excitation:
    """A designed motion, its rise in the log-determinant of the precision, and its torques (n,)."""

    motion: Motion
    gain: float
    peak_torque: Array
    torque_limit: Array


def excite(
    model: Model,
    seconds: float,
    settings: ExcitationSettings | None = None,
    seed: Seed = 0,
    progress: Callable[[float], None] | None = None,
) -> Excitation:
    """Return a smooth motion from rest to rest that gains the most information, given the model's belief.

    The search is a projected gradient ascent, so its optimum is a local one. The limits are checked densely
    afterwards, and the motion is drawn back towards its start wherever it fails.
    """
    if not SHORTEST <= seconds <= LONGEST:
        raise ProbdynError(f"cannot design a motion of {seconds:g} s: ask for {SHORTEST:g} to {LONGEST:g} s")
    settings, random = settings or ExcitationSettings(), np.random.default_rng(seed)
    envelope, information = Envelope(model, settings), Information(model, settings.payload)
    pieces = math.ceil(seconds / LONGEST_PIECE)
    length = seconds / pieces
    span = np.clip(np.median(envelope.velocity / envelope.acceleration), *SPAN)
    spline = Spline(envelope, length, max(round(length / span), 4))
    time = np.linspace(0, length, round(length * settings.rate) + 1)

    states = [spline.states(np.zeros((spline.size, len(envelope.joints))), time[:1])]

    def report(piece: int, share: float) -> None:
        if progress:
            progress((piece + share) / pieces)

    for piece in range(pieces):
        points = _search(spline, information, random, partial(report, piece))
        points = _made_safe(spline, points, time, settings.clearance)
        states.append(spline.states(points, time[1:]))
        information.add(states[-1], time[1])
        report(piece, 1.0)
    position, velocity, acceleration = np.concatenate(states, axis=1)
    if (np.abs(velocity) < 0.01 * envelope.velocity).all():
        raise ProbdynError("the limits leave the arm no room to move: choose another --start, or widen them")
    motion = Motion(envelope.joints, np.linspace(0, seconds, len(position)), position, velocity, acceleration)
    peak = np.abs(envelope.needed_torque(np.array([position, velocity, acceleration]))).max(axis=0)
    return Excitation(motion, information.gain, peak, envelope.torque)


def _search(
    spline: Spline, information: Information, random: np.random.Generator, report: Callable[[float], None]
) -> Array:
    envelope, seconds = spline.envelope, spline.seconds
    grid = np.linspace(0, seconds, round(SEARCH_RATE * seconds) + 1)
    stride = np.minimum((envelope.upper - envelope.lower) / 2, envelope.velocity * seconds / spline.spans * 2)

    def gain(points: Array) -> float:
        return information.gain_with(spline.states(points, grid), grid[1])

    def faults(points: Array, time: Array) -> Array:
        return time[envelope.crowded(spline.states(points, time))]

    # Start from the best of a few random motions that hold each of their poses for more or less long.
    starts = []
    for hold in np.linspace(1, 4, STARTS):
        targets = random.uniform(envelope.lower, envelope.upper, (spline.size, len(stride))) - envelope.start
        points = spline.project(targets[(np.arange(spline.size) / hold).astype(int)])
        starts.append(_drawn_back(spline, points, lambda points: faults(points, grid), 0.6))
    points = safe = max(starts, key=gain)
    report(0.1)

    rows, momentum = ROWS_PER_SPAN * spline.spans, np.zeros_like(points)
    for step in range(1, STEPS + 1):
        # The rows fall elsewhere each time, so the motion cannot be fitted to them.
        time = (np.arange(rows) + random.uniform()) * seconds / rows
        gradient = information.gradient(spline.states(points, time), seconds / rows)
        momentum = 0.6 * momentum + np.einsum("osk,osj->kj", spline.basis(time), gradient)
        direction = momentum / (np.sqrt(np.mean(momentum**2, axis=0)) + 1e-300)
        points = spline.project(points + 0.25 * 0.1 ** (step / STEPS) * stride * direction)
        if step % STEPS_PER_CHECK == 0:
            # Where the motion has run into something, it returns to the last one that did not.
            pinned = np.zeros(spline.size, bool)
            while (blamed := spline.shaping(faults(points, grid)) & ~pinned).any():
                pinned |= blamed
                points = spline.project(np.where(pinned[:, None], safe, points), pinned)
            safe = points
        report(0.1 + 0.8 * step / STEPS)
    return safe


def _made_safe(spline: Spline, points: Array, rows: Array, clearance: float) -> Array:
    """Check at the output's `rows`, and so densely that no point of the arm moves far between checks."""
    envelope = spline.envelope
    dense = np.union1d(rows, np.linspace(0, spline.seconds, round(DENSE_RATE * spline.seconds) + 1))

    def within_limits(points: Array) -> Array:
        return points / np.maximum(1.001 * envelope.overshoot(spline.states(points, dense)), 1)

    def faults(points: Array) -> Array:
        states = spline.states(within_limits(points), dense)
        times = dense[envelope.overloaded(states).any(axis=1)]
        if envelope.scene:
            steps = np.diff(states[0], axis=0, prepend=states[0, :1])
            travel = np.cumsum(np.abs(steps) @ envelope.scene.reach)
            poses = np.union1d(rows, np.interp(np.arange(0, travel[-1], clearance), travel, dense))
            position = spline.states(within_limits(points), poses)[0]
            times = np.union1d(times, poses[envelope.scene.too_close(position)])
        return times

    return within_limits(_drawn_back(spline, points, faults, 0.9))


def _drawn_back(spline: Spline, points: Array, faults: Callable[[Array], Array], keep: float) -> Array:
    """Shrink a motion towards its start, around the times of its `faults`, until it has none."""
    for attempt in range(1, 13):
        times = faults(points)
        if not len(times):
            return points
        blamed = spline.shaping(times)
        points = spline.project(np.where(blamed[:, None], keep**attempt * points, points))
    return np.zeros_like(points)
