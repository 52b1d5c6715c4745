"""What the estimator gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Prediction
from probdyn_ros.model.evaluator import Expected
from probdyn_ros.monitor.interaction import Interaction, Residual
from probdyn_ros.signals.smoother import Frame


@dataclass(frozen=True)
class Estimates:
    """N consecutive samples. `stamp` (ns) and `contact` are (N,), `draws` is (count, N, n), the rest (N, n).

    The motion is smoothed, and `effort` is the measured torque, NaN where there is none. An estimator's
    blocks have the monitor's `residuals` as they were known at each sample's arrival.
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
    residuals: Sequence[Residual] = ()

    @property
    def interactions(self) -> list[Interaction]:
        """What acted on the arm at each sample, as far as was known then."""
        return list(map(Interaction, self.stamp.tolist(), self.residuals))

    @property
    def external(self) -> Array:
        """Measured minus predicted torque; zero where nothing was measured."""
        return np.where(np.isnan(self.effort), 0.0, self.effort - self.torque.mean)

    @classmethod
    def of(
        cls,
        frame: Frame,
        expected: Expected,
        residuals: Sequence[Residual] = (),
        draws: Array | None = None,
    ) -> "Estimates":
        """Describe a frame."""
        motion = frame.position, frame.velocity, frame.acceleration
        contact = np.array([each.contact for each in residuals] or [False] * len(frame.stamp))
        torques = frame.effort, expected.urdf_torque, expected.effort
        return cls(frame.stamp, *motion, *torques, contact, draws, residuals)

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
        drawn = np.concatenate(draws, axis=1) if draws else None
        residuals = [each for block in blocks for each in block.residuals]
        return cls(torque=torque, draws=drawn, residuals=residuals, **arrays)
