"""A tool's mass, centre and inertia, from a recording and the bare arm's model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime

from probdyn_ros.analysis.change.posterior import change_in
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.tool import LOAD_RADIUS, Load, Payload, Tool
from probdyn_ros.dynamics.urdf import AS_TENSOR
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.signals.sample import Sample

NAMES = ("mass", "x", "y", "z", "ixx", "ixy", "ixz", "iyy", "iyz", "izz")
CENTER, TENSOR = slice(1, 4), slice(4, 10)  # in `NAMES`
UPPER = np.triu_indices(3)
REVEALED = 0.25  # a value is known once its std is under this share of its own or of a usual size


class Weighing(NamedTuple):
    """The `payload`, the `std` (10,) of its values in the order of `NAMES`, and those that are `unrevealed`.

    `hints` are likely mistakes that the recording shows.
    """

    payload: Payload
    std: Array
    unrevealed: tuple[str, ...]
    hints: tuple[str, ...]


def weigh(samples: Iterable[Sample], model: Model, link: str = "") -> list[Weighing]:
    """Return each tool's load all through a recording. The first is at `link`, by default `tool_link`.

    It is what the tool carries beyond what it did when the model was first learned.
    """
    first, chosen = model.regressor.tool_at(link)
    if not model.knows_motion:
        raise ProbdynError("the model has learned too little to weigh by: learn the bare arm in motion first")
    change, later = change_in(samples, model)
    others = [(index, tool) for index, tool in enumerate(model.regressor.tools) if index != first]
    return [
        _weighing(tool, _with_gain_uncertainty(change.loads[index], model), later.mistakes)
        for index, tool in [(first, chosen), *others]
    ]


def _weighing(tool: Tool, load: Load, hints: tuple[str, ...]) -> Weighing:
    mass, mass_std = load.mean[0], np.sqrt(load.covariance[0, 0])
    if abs(mass) <= 2 * mass_std:
        unrevealed = NAMES[1:] if mass_std < REVEALED * tool.unknown[0, 0] else NAMES
        return Weighing(tool.payload(load), np.append(mass_std, np.zeros(9)), unrevealed, hints)

    jacobian = approx_fprime(load.mean, lambda parameters: _values(tool, parameters), 1e-7 * abs(mass))
    measured = Gaussian(_values(tool, load.mean), jacobian @ load.covariance @ jacobian.T)
    usual = np.repeat([0.0, LOAD_RADIUS, abs(mass) * LOAD_RADIUS**2], [1, 3, 6])
    hidden = measured.std > REVEALED * np.maximum(usual, np.abs(measured.mean))

    # A Kalman update draws an inertia that the motion hides towards that of a compact body of this mass.
    compact = mass * LOAD_RADIUS**2 * np.eye(3)[UPPER] / 2
    compact_std = np.where(hidden, usual, np.maximum(usual, measured.mean))[TENSOR]
    innovation_covariance = measured.covariance[TENSOR, TENSOR] + np.diag(compact_std**2)
    weights = np.linalg.solve(innovation_covariance, compact - measured.mean[TENSOR])
    values = measured.mean + measured.covariance[:, TENSOR] @ weights
    parameters = tool.parameters(values[0], values[CENTER], values[TENSOR][AS_TENSOR])
    payload = tool.payload(Load(parameters, load.covariance))
    return Weighing(payload, measured.std, tuple(np.compress(hidden, NAMES).tolist()), hints)


def _values(tool: Tool, parameters: Array) -> Array:
    mass, center, inertia = tool.body(parameters)
    return np.concatenate([[mass], center, inertia[UPPER]])


def _with_gain_uncertainty(load: Load, model: Model) -> Load:
    """The load is seen through the sensors' gain, which the bare arm cannot tell from its own mass."""
    gains = model.regressor.slices.get("gain")
    if gains is None:
        return load
    variance = model.arm.mean[gains].mean() ** 2 + model.arm.covariance[gains, gains].mean()
    return Load(load.mean, load.covariance + variance * np.outer(load.mean, load.mean))
