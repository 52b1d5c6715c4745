"""Reasons not to pass a model on as an arm's true dynamics."""

from collections.abc import Iterator

import numpy as np

from probdyn_ros.analysis.bodies import probe_states
from probdyn_ros.estimator.model import Model

POSES = 60
MOST_UNEXPLAINED = 0.5  # of the efforts' RMS


def doubts(model: Model) -> Iterator[str]:
    """Yield a line, with its remedy, for each sign that the model has learned something else than the arm."""
    yield from (f"as it was learned, {hint}" for hint in model.mistakes)
    if model.mistakes or not model.knows_motion:
        return
    robot, (position, velocity, acceleration) = model.robot, probe_states(model.robot, POSES)
    if len(model.experience.landmarks):
        low, high = model.experience.position
        position = low + (high - low) * np.random.default_rng(0).uniform(size=position.shape)
    torque = _size(model.evaluator().mean(position, velocity / 2, acceleration / 2) * robot.unit)
    if (noise := _size(model.noise_std * robot.unit)) > MOST_UNEXPLAINED * torque:
        yield (
            f"the model leaves {noise / np.hypot(noise, torque):.0%} of the efforts unexplained: "
            "check that the recording and the URDF are of the same arm, and what the driver reports"
        )


def _size(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
