"""The demo's plot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.nodes.demo.pick_and_press import FORCE, PickAndPress
from probdyn_ros.simulation.trial import Trial

BEFORE, AFTER, MEASURED = "#d55e00", "#0072b2", "#555555"


def write_plot(
    path: PathLike, before: Trial, training: Trial, after: Trial, work: PickAndPress, part: float
) -> None:
    """Write a PNG of one motion before and after learning, of the learning, and of the work with a `part`."""
    figure = Figure(figsize=(12, 10), layout="constrained")
    (tracking, torque), (error, coverage), (mass, force) = figure.subplots(3, 2)
    _plot_work(mass, force, work, part)
    for trial, colour, label in ((before, BEFORE, "URDF feedforward"), (after, AFTER, "learned feedforward")):
        tracking.semilogy(_time(trial), 1e3 * np.sqrt(np.mean(trial.error**2, axis=1)), colour, label=label)
    _describe(tracking, "Tracking the test motion", "error, RMS over the joints (mrad)")
    _plot_torque(torque, before, after)

    assert training.recording.effort is not None
    residual = training.recording.effort - training.mean
    time = _each_second(training, _time(training)[:, None])
    error.plot(time, np.sqrt(_each_second(training, residual**2)), AFTER, marker=".", label="actual")
    error.plot(time, np.sqrt(_each_second(training, training.std**2)), MEASURED, ls="--", label="predicted")
    error.set_ylim(bottom=0)
    _describe(error, "Torque error while learning", "RMS over the joints (N·m)")
    inside = 100 * _each_second(training, np.abs(residual) <= Z_95 * training.std)
    coverage.plot(time, inside, AFTER, marker=".", label="in each second")
    coverage.axhline(95, color=MEASURED, ls="--", label="aim")
    coverage.set_ylim(min(75, inside.min() - 2), 101)
    _describe(coverage, "Coverage while learning", "torques inside the 95 % interval (%)")
    with atomic_write(path, binary=True) as file:
        figure.savefig(file, format="png", dpi=110)


def _plot_work(mass: Axes, force: Axes, work: PickAndPress, part: float) -> None:
    end = work.forces[-1, 0]
    mass.step([0, work.picked, end], [0, part, part], MEASURED, where="post", ls="--", label="true")
    mass.step(*work.masses.T, AFTER, where="post", label="weighed")
    mass.set_xlim(0, end)
    _describe(mass, "A part is picked up, unannounced", "payload (kg)")
    pushed = np.array([0, 1, 0, 0]) * np.linalg.norm(FORCE)
    force.step([0, *work.pressed, end], pushed, MEASURED, where="post", ls="--", label="true")
    force.plot(*work.forces.T, AFTER, lw=1, label="felt, from the joints alone")
    force.plot(work.contacts, np.full(len(work.contacts), -2), "|", color=BEFORE, label="flagged as contact")
    force.set_xlim(0, end)
    _describe(force, "The arm presses, unannounced", "force on the tool (N)")


def _plot_torque(axes: Axes, before: Trial, after: Trial) -> None:
    assert after.recording.effort is not None
    joint = before.torque_error.argmax()
    time, mean, spread = _time(after), after.mean[:, joint], Z_95 * after.std[:, joint]
    axes.plot(time, after.recording.effort[:, joint], MEASURED, lw=0.6, label="measured")
    axes.plot(_time(before), before.mean[:, joint], BEFORE, label="URDF")
    axes.plot(time, mean, AFTER, lw=1, label="learned, with its 95 % interval")
    axes.fill_between(time, mean - spread, mean + spread, color=AFTER, alpha=0.25, lw=0)
    _describe(axes, f"Torque of {after.recording.joints[joint]} on the test motion", "N·m")


def _describe(axes: Axes, title: str, label: str) -> None:
    axes.set(title=title, xlabel="time (s)", ylabel=label)
    axes.grid(alpha=0.3)
    axes.legend()


def _time(trial: Trial) -> Array:
    return trial.recording.time - trial.start


def _each_second(trial: Trial, values: Array) -> Array:
    """Return the mean of values (N, k) over each second of the trial."""
    parts = np.array_split(values, max(round(_time(trial)[-1]), 1))
    return np.array([part.mean() for part in parts])
