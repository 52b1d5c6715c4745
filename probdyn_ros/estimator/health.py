"""How the estimator is doing, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import quoted
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.monitor.monitor import Monitor
from probdyn_ros.monitor.supervisor import State
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import Settings


@dataclass(frozen=True)
class Health:
    """The figures for diagnostics. Those with one value per joint cover about the last 10 s."""

    rate: float  # Hz
    accepted: int
    rejected: dict[str, int]  # samples dropped, by cause
    state: str  # warming up, learning, resting, changing payload, contact, driver fault or paused
    coverage: Array  # the share of efforts inside the 95 % interval
    interval_scale: Array  # by how much the noise has proved larger than in the lesson
    error: Array  # RMS, in N·m
    dead: tuple[str, ...]  # joints without a usable effort
    hints: tuple[str, ...]  # likely mistakes in the settings or the driver
    warnings: tuple[
        str, ...
    ]  # a load that is not the declared one, wear, and motion outside what was learned
    friction: Array  # over that of the first lesson
    felt_force: Array  # N; the least sudden force at the tool that is felt, in its best and worst direction


def state_name(monitor: Monitor, learning: bool) -> str:
    """Return the supervisor's state as users know it."""
    state = State.TOUCHED if monitor.state is State.PRESSED else monitor.state
    if not learning and state is not State.FAULT:
        return "paused"
    return "resting" if state is State.FREE and monitor.onset.moving < 1 else state.value


def driver_fault(monitor: Monitor, settings: Settings, joints: Sequence[str]) -> tuple[str, ...]:
    """Return a line about a driver whose efforts have changed their sign or scale, if they have."""
    if monitor.state is not State.FAULT:
        return ()
    gains = monitor.fault.gains
    off = np.abs(gains - 1) >= min(2 * TUNING.least_gain, np.abs(gains - 1).max())
    names = quoted(joints, off)
    gain = float(np.median(gains[off]))
    reversed_only = abs(gain + 1) < TUNING.least_gain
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
