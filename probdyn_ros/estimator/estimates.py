"""What the estimator gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Prediction
from probdyn_ros.signals.smoother import Frame


@dataclass(frozen=True)
class Estimates:
    """N consecutive samples. `stamp` (ns) and `contact` are (N,), `draws` is (count, N, n), the rest (N, n).

    The motion is smoothed, and `effort` is the measured torque, NaN where there is none.
    """

    stamp: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    urdf_torque: Array
    torque: Prediction
    contact: Array
    draws: Array | None = None

    @property
    def external(self) -> Array:
        """Measured minus predicted torque; zero where nothing was measured."""
        return np.where(np.isnan(self.effort), 0.0, self.effort - self.torque.mean)

    @classmethod
    def of(
        cls, frame: Frame, urdf_torque: Array, torque: Prediction, contact: Array, draws: Array | None = None
    ) -> "Estimates":
        """Describe a frame."""
        motion = frame.position, frame.velocity, frame.acceleration
        return cls(frame.stamp, *motion, frame.effort, urdf_torque, torque, contact, draws)

    @classmethod
    def join(cls, blocks: Sequence["Estimates"]) -> "Estimates":
        """Return consecutive blocks as one."""
        if len(blocks) == 1:
            return blocks[0]
        torque = Prediction(
            *map(np.concatenate, zip(*(vars(b.torque).values() for b in blocks), strict=True))
        )
        names = ("stamp", "position", "velocity", "acceleration", "effort", "urdf_torque", "contact")
        arrays = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in names}
        draws = [block.draws for block in blocks if block.draws is not None]
        return cls(torque=torque, draws=np.concatenate(draws, axis=1) if draws else None, **arrays)


@dataclass(frozen=True)
class Health:
    """How the estimator is doing. The arrays have one value per joint, and cover about the last 10 s."""

    rate: float  # Hz
    accepted: int
    rejected: dict[str, int]  # samples dropped, by cause
    state: str  # warming up, learning, resting, contact or paused
    coverage: Array  # the share of efforts inside the 95 % interval
    interval_scale: Array  # by how much the intervals have been widened to restore it
    error: Array  # RMS, in N·m
    dead: tuple[str, ...]  # joints without a usable effort
    hints: tuple[str, ...]  # likely mistakes in the settings
