"""How the estimator is doing, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import quoted
from probdyn_ros.diagnosis.coverage import LEAST_COVERAGE, Coverage
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.monitor.monitor import Monitor
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import Settings


@dataclass(frozen=True)
class Health:
    """The figures for diagnostics. Those with one value per joint cover about the last 10 s."""

    rate: float  # Hz
    accepted: int
    rejected: dict[str, int]  # samples dropped, by cause
    state: str  # as in `state_name`
    coverage: Array  # the share of efforts inside the 95 % interval
    interval_scale: Array  # the published std over the model's own
    error: Array  # RMS, in N·m
    dead: tuple[str, ...]  # joints without a usable effort
    hints: tuple[str, ...]  # likely mistakes in the settings or the driver
    doubts: tuple[str, ...]  # why the model is not proven; empty if it is
    warnings: tuple[str, ...]  # of loads, wear, the holding torque, and motion outside what was learned
    friction: Array  # over that of the first training
    holding_torque: Array  # N·m; the RMS by which it has moved since commissioning
    felt_force: Array  # N; the least sudden force at the tool that is felt, in its best and worst direction


def state_name(monitor: Monitor, learning: bool) -> str:
    """Return what the monitor makes of the arm, in a word or two."""
    tracker = monitor.tracker
    states = {
        "driver fault": monitor.remedy is not None,
        "paused": not learning,
        "no effort": monitor.tick and not monitor.tick.efforts,
        "contact": monitor.residual.touched,
        "expecting contact": tracker.expects_contact,
        "changing payload": tracker.is_weighing and not tracker.bank.event.cause.disturbs,
        "warming up": not tracker.space.knowledge.knows_motion,
        "resting": not monitor.is_moving,
        "possible contact": tracker.bank.event.cause.disturbs,
    }
    return next((name for name, holds in states.items() if holds), "learning")


def possible_loads(monitor: Monitor) -> tuple[str, ...]:
    """Return a line for each tool on which the motion cannot tell a felt force from a load."""
    tracker = monitor.tracker
    return tuple(
        f"a steady downward force on {tool.link!r} may be a load of {likely.mean[0] - load.mean[0]:.2g} kg, "
        "which the model does not carry: if nothing touches the arm, move it briskly or call tare"
        for tool, likely, load in zip(
            tracker.space.regressor.tools, tracker.loads.likely, tracker.loads.carried, strict=True
        )
        if monitor.residual.touched and likely.mean[0] > load.mean[0]
    )


def holding_moved(model: Model) -> tuple[Array, tuple[str, ...]]:
    """Return how far (n,) the holding torque has moved, and a line if no load explains that."""
    if not model.commissioned:
        return np.zeros(len(model.robot.joints)), ()
    whole, unexplained = model.commissioned.moved(model.regressor, model.arm.mean, model.snapshot.mean)
    line = (
        f"the holding torque of {quoted(model.robot.joints, unexplained > 0)} has moved by up to "
        f"{unexplained.max():.2g} N·m since commissioning, and no load explains it: "
        "check the arm, or roll the model back"
    )
    return whole, (line,) if unexplained.any() else ()


def widened(model: Model, coverage: Coverage) -> tuple[str, ...]:
    """Return a line about the joints whose errors are far beyond what the model allows for, if any are."""
    names = quoted(model.robot.joints, coverage.own < LEAST_COVERAGE)
    line = f"the model's own 95 % intervals are too narrow for {names}, so wider ones are published"
    return (line,) if names and model.knows_motion else ()


def driver_fault(monitor: Monitor, settings: Settings, joints: Sequence[str]) -> tuple[str, ...]:
    """Return a line about a driver whose efforts have changed their sign or scale, if they have."""
    if (remedy := monitor.remedy) is None:
        return ()
    gains = 1 / remedy
    off = np.abs(gains - 1) >= min(2 * TUNING.tolerance, np.abs(gains - 1).max())
    names = quoted(joints, off)
    gain = float(np.median(gains[off]))
    reversed_only = abs(gain + 1) < TUNING.tolerance
    undo = np.where(off, -1.0 if reversed_only else 1 / gain, 1.0)
    return (
        f"the efforts{'' if off.all() else f' of {names}'} have "
        f"{'changed their sign' if reversed_only else f'become about {gain:.2g} times what was learned'}, "
        "so learning has stopped and the model is kept: set effort_scale to "
        f"{settings.written('effort_scale', undo, joints, 6 if reversed_only else 2)}, or mend the driver",
    )


def wear(friction: Gaussian, settings: Settings, joints: Sequence[str]) -> tuple[str, ...]:
    """Return a line for each joint whose `friction`, over its baseline, is past the setting."""
    return tuple(
        f"{joint!r} has {ratio - 1:.0%} more friction than when it was first learned: have it looked at"
        for joint, ratio, std in zip(joints, friction.mean, friction.std, strict=True)
        if ratio - 2 * std > 1 + settings.friction_warning
    )
