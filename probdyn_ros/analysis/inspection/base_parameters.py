"""The combinations of link parameters that show in an arm's torque."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import probe_states
from probdyn_ros.dynamics.prior import POWERS
from probdyn_ros.dynamics.robot import LINK_PARAMETERS, Robot

STATES = 60
TOLERANCE = 1e-4  # of the largest effect; a URDF that writes π/2 as 1.5708 has no more parameters for that
PREFERENCE = 0.03  # a preferred parameter leads a combination unless another has far more left to add
ORDER = (("Izz", "Ixx", "Ixy", "Ixz", "Iyz", "Iyy"), ("mx", "my", "mz"), ("m",))
UNITS = ("kg", "kg·m", "kg·m²")


class BaseParameters(NamedTuple):
    """b = matrix (B, 10 n) · link parameters, and the torque is Y[..., leading] b.

    Each is named after its `leading` parameter, which stands in no other combination.
    """

    leading: Array
    matrix: Array
    names: tuple[str, ...]
    units: tuple[str, ...]
    combinations: tuple[str, ...]


def base_parameters(robot: Robot) -> BaseParameters:
    """Find the base parameters from the regressor at random states, for the robot's geometry and gravity."""
    names = [f"{link}.{name}" for link in robot.links for name in LINK_PARAMETERS]
    powers = np.tile(POWERS, len(robot.links))
    # Lengths are measured in a typical link's, so that all columns compare whatever the arm's size.
    length = max(float(np.linalg.norm(place.translation)) for place in robot.model.jointPlacements) or 1.0
    scale = length**powers
    rows = robot.copy().regressor(*probe_states(robot, STATES)) * scale
    rows[:, robot.prismatic] *= length
    columns = np.asarray(np.linalg.qr(rows.reshape(-1, len(names)), mode="r"))
    leading = _leading_columns(columns)
    matrix = np.linalg.lstsq(columns[:, leading], columns, rcond=None)[0]
    shown = np.abs(matrix) > TOLERANCE
    matrix = np.where(np.abs(matrix) > 1e-10, matrix, 0.0) * scale[leading, None] / scale

    combinations = []
    for lead, factors, others in zip(leading, matrix, shown, strict=True):
        terms = [_term(factors[index], names[index]) for index in np.flatnonzero(others) if index != lead]
        combinations.append(names[lead] + "".join(terms))
    units = tuple(UNITS[power] for power in powers[leading])
    return BaseParameters(leading, matrix, tuple(names[i] for i in leading), units, tuple(combinations))


def _leading_columns(columns: Array) -> Array:
    """Return the indices of a basis, by Gram-Schmidt with pivots that prefer the parameters in `ORDER`."""
    sizes, links = np.linalg.svd(columns, compute_uv=False), range(0, columns.shape[1], 10)
    order = [link + LINK_PARAMETERS.index(name) for kind in ORDER for link in links for name in kind]
    chosen, rest = [], columns[:, order]
    for _ in range(np.count_nonzero(sizes > TOLERANCE * sizes[0])):
        left = np.linalg.norm(rest, axis=0)
        best = np.argmax(left >= PREFERENCE * left.max())
        chosen.append(order[best])
        rest = rest - np.outer(rest[:, best], rest[:, best] @ rest) / left[best] ** 2
    return np.sort(chosen)


def _term(factor: float, name: str) -> str:
    size = f"{abs(factor):.4g}"
    return f" {'-' if factor < 0 else '+'} {'' if size == '1' else f'{size} '}{name}"
