"""Which change of units, sign or gravity would make the URDF explain a record of an arm.

Each guess is judged by fitting every joint's effort with a gain on the URDF's torque, friction and rotor
inertia, none of them negative. The gain is free, so a payload or a wrong scale does not hide the rest.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.estimator import Settings

DEGREE = math.pi / 180
FEWEST_ROWS = 60
LEAST_TRAVEL = 0.2  # rad or m; at rest, friction and springs can hold any torque
MOVING = 0.02  # rad/s
CLEARLY = 2.5  # the factor by which a guess must shrink the unexplained variance
USUAL_GAINS = (0.4, 4.0)  # what wrong masses and a payload may do to the most loaded joints
LEAST_TILT = math.radians(15)


class Record(NamedTuple):
    """N rows (N, n) in no special order. `torque` is the URDF's, and `effort` may be NaN."""

    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    torque: Array


class _Fit(NamedTuple):
    """Per joint: the gain on the URDF's torque, and the share of the effort's square left unexplained."""

    gain: Array
    misfit: Array


def find_mistakes(record: Record, robot: Robot, settings: Settings) -> Iterator[str]:
    """Yield a line per likely mistake. Each later check assumes that the earlier ones have been mended."""
    factor = np.where(robot.prismatic, 1.0, DEGREE)
    if _is_in_degrees(record, robot, factor):
        values = _suggest("position_scale", factor, robot, settings, digits=7)
        yield f"the positions look like degrees, not radians: set position_scale to {values}"
        record = _rescaled(record, robot, factor)
    elif (outside := _far_outside(record.position, robot, 20.0)).any():
        yield (
            f"the positions of {_names(robot, outside)} are far outside the URDF's limits, as if in counts "
            "or millimetres: set position_scale to the rad or m per reported unit"
        )
        return
    if len(record.position) < FEWEST_ROWS or np.ptp(record.position, axis=0).max() < LEAST_TRAVEL:
        return

    gravity, torque = _best_gravity(record, robot)
    if gravity is not None:
        upward = int(np.sign(gravity[2]) * (abs(gravity[2]) > np.linalg.norm(gravity) * math.cos(LEAST_TILT)))
        mount = {1: "a ceiling", 0: "a wall or a slope", -1: "the floor"}[upward]
        yield (
            f"gravity seems to act in another direction, as for an arm on {mount}"
            f": set gravity to [{', '.join(f'{round(x, 2) + 0.0}' for x in gravity)}]"
        )
        record = record._replace(torque=torque)

    sign = _signs(record)
    size = _size(record._replace(effort=record.effort * sign))
    values = _suggest("effort_scale", sign / (size or 1.0), robot, settings, digits=3 if size else 6)
    if (sign < 0).any():
        whose = "the efforts" if (sign < 0).all() else f"the efforts of {_names(robot, sign < 0)}"
        yield f"{whose} seem to have the wrong sign: set effort_scale to {values}"
    if size:
        yield (
            f"the efforts are about {size:.3g} times the URDF's torque, as if in "
            f"{'amperes' if size < 1 else 'counts or milliamperes'}: set effort_scale to each joint's "
            f"N·m per unit, roughly {values}, or else correct the URDF's masses"
        )


def _is_in_degrees(record: Record, robot: Robot, factor: Array) -> bool:
    turning = ~robot.prismatic
    large = (np.abs(record.position) > 2.2 * math.pi).any(axis=0) & turning
    if not large.any() or _far_outside(record.position * factor, robot, 2.0)[turning].any():
        return False
    if (large & _far_outside(record.position, robot, 2.0)).sum() > 1:
        return True
    if len(record.position) < FEWEST_ROWS:
        return False
    return _improvement(_either_sign(record), _either_sign(_rescaled(record, robot, factor))) > CLEARLY


def _far_outside(position: Array, robot: Robot, times: float) -> Array:
    reach = np.maximum(
        np.maximum(np.abs(robot.lower), np.abs(robot.upper)), np.where(robot.prismatic, 0.1, 2)
    )
    return np.quantile(np.abs(position), 0.9, axis=0) > times * reach


def _rescaled(record: Record, robot: Robot, factor: Array) -> Record:
    position, velocity, acceleration = (values * factor for values in record[:3])
    return Record(
        position, velocity, acceleration, record.effort, robot.torque(position, velocity, acceleration)
    )


def _best_gravity(record: Record, robot: Robot) -> tuple[Array | None, Array]:
    """Return a gravity that explains the efforts clearly better, if there is one, and the torque under it."""
    probe, rest = robot.copy(), np.zeros_like(record.position)
    columns = []
    for axis in np.eye(3):
        probe.model.gravity.linear = axis
        columns.append(probe.torque(record.position, rest, rest))
    per_gravity = np.stack(columns, axis=-1)
    inertial = record.torque - per_gravity @ robot.gravity
    direction = _fitted_direction(record, inertial, per_gravity)
    strength = float(np.linalg.norm(robot.gravity)) or 9.81
    axes = [*np.eye(3), *-np.eye(3)]

    def misfit(gravity: Array) -> Array:
        return _either_sign(record._replace(torque=inertial + per_gravity @ gravity))

    now = _either_sign(record)
    gains = [_improvement(now, misfit(strength * axis)) for axis in axes]
    best, gain = axes[int(np.argmax(gains))], max(gains)
    for guess in (direction, -direction):
        tilted = np.abs(guess).max() < math.cos(LEAST_TILT / 2)
        if tilted and (better := _improvement(now, misfit(strength * guess))) > 1.2 * gain:
            best, gain = guess, better
    same = best @ robot.gravity > strength * math.cos(LEAST_TILT)
    torque = inertial + per_gravity @ (strength * best)
    if same or gain < _clearly(record) or not _gains_agree(record._replace(torque=torque)):
        return None, record.torque
    return strength * best, torque


def _gains_agree(record: Record) -> bool:
    """Whether the loaded joints need gains of one size, as they do when the torque is the true one."""
    gain = np.maximum(_fit(record).gain, _fit(record._replace(effort=-record.effort)).gain)
    sizes = np.sqrt(np.mean([record.torque**2, np.nan_to_num(record.effort) ** 2], axis=1))
    loaded = (sizes > 0.3 * sizes.max(axis=1, keepdims=True)).any(axis=0) & (gain > 0)
    return bool(loaded.any() and gain[loaded].max() < USUAL_GAINS[1] / USUAL_GAINS[0] * gain[loaded].min())


def _fitted_direction(record: Record, inertial: Array, per_gravity: Array) -> Array:
    """Least squares over all joints, each weighted by how well it is explained."""
    tables = []
    for joint, rows in _measured(record):
        table = np.column_stack([per_gravity[rows, joint], inertial[rows, joint], record.effort[rows, joint]])
        drive = _drive_columns(record, joint)[rows]
        tables.append(table - drive @ np.linalg.lstsq(drive, table, rcond=None)[0])
    solution = np.zeros(4)
    for _ in range(4 if tables else 0):
        stack = np.concatenate([t / (np.linalg.norm(t[:, 4] - t[:, :4] @ solution) + 1e-9) for t in tables])
        solution = np.linalg.lstsq(stack[:, :4], stack[:, 4], rcond=1e-4)[0]
    return solution[:3] / (np.linalg.norm(solution[:3]) + 1e-300)


def _signs(record: Record) -> Array:
    """Return -1 where the effort is reversed. Joints that cannot tell follow the others, if those agree."""
    flipped = record._replace(effort=-record.effort)
    ratio = _fit(record, offset=True).misfit / _fit(flipped, offset=True).misfit
    moved = np.ptp(record.position, axis=0) > LEAST_TRAVEL / 4
    wrong, right = moved & (ratio > _clearly(record)), moved & (ratio < 1 / 1.5)
    return np.where(wrong | (wrong.any() and not right.any()), -1.0, 1.0)


def _size(record: Record) -> float | None:
    """Return the efforts' size over the URDF's torque, if all the loaded joints agree that it is unusual."""
    fit = _fit(record)
    load = np.sqrt(np.mean(record.torque**2, axis=0))
    without = _fit(record._replace(torque=np.zeros_like(record.torque)))
    telling = (without.misfit > 2 * CLEARLY * fit.misfit) & (load > 0.1 * load.max())
    gains = fit.gain[telling]
    if len(gains) and (gains.max() < USUAL_GAINS[0] or gains.min() > USUAL_GAINS[1]):
        return float(gains[np.argmin(fit.misfit[telling])])
    return None


def _clearly(record: Record) -> float:
    """A short motion is easily explained by chance, so it must show more."""
    moving = (np.abs(record.velocity).max(axis=1) > MOVING).sum()
    return CLEARLY * max(1.0, (2 * FEWEST_ROWS / max(moving, 1)) ** 3)


def _measured(record: Record) -> Iterator[tuple[int, Array]]:
    for joint, effort in enumerate(record.effort.T):
        rows = np.isfinite(effort)
        if rows.sum() >= FEWEST_ROWS / 2 and effort[rows].any():
            yield joint, rows


def _drive_columns(record: Record, joint: int) -> Array:
    velocity = record.velocity[:, joint]
    return np.column_stack([np.tanh(velocity / 0.02), velocity, record.acceleration[:, joint]])


def _fit(record: Record, offset: bool = False) -> _Fit:
    count = record.effort.shape[1]
    fit = _Fit(np.zeros(count), np.ones(count))
    for joint, rows in _measured(record):
        table = np.column_stack(
            [record.torque[:, joint], _drive_columns(record, joint), record.effort[:, joint]]
        )
        table = table[rows] - offset * table[rows].mean(axis=0)
        scale = np.linalg.norm(table, axis=0) + 1e-6
        gram = (table / scale).T @ (table / scale) + 1e-4 * np.eye(5)
        used = [0, 1, 2, 3]
        while used and (weights := np.linalg.solve(gram[np.ix_(used, used)], gram[used, 4])).min() < 0:
            del used[int(weights.argmin())]
        fit.misfit[joint] = gram[4, 4] - (gram[used, 4] @ weights if used else 0)
        fit.gain[joint] = weights[0] * scale[4] / scale[0] if 0 in used else 0
    return fit


def _either_sign(record: Record) -> Array:
    return np.minimum(_fit(record).misfit, _fit(record._replace(effort=-record.effort)).misfit)


def _improvement(before: Array, after: Array) -> float:
    """The factor by which the misfit shrinks: a geometric mean, over the joints where it matters."""
    change = np.log(before / after)
    return float(np.exp(change @ np.abs(change) / (np.abs(change).sum() + 1e-9)))


def _suggest(name: str, factor: Array, robot: Robot, settings: Settings, digits: int) -> str:
    """Return a per-joint setting times `factor`, as it is written in a parameter file."""
    values = dict(zip(robot.joints, settings.per_joint(name, robot.joints) * factor, strict=True))
    texts = [repr(float(f"{values[joint]:.{digits}g}")) for joint in settings.joints or robot.joints]
    return f"[{', '.join(texts[:1] if len(set(texts)) == 1 else texts)}]"


def _names(robot: Robot, chosen: Iterable[bool]) -> str:
    return ", ".join(repr(name) for name, wanted in zip(robot.joints, chosen, strict=True) if wanted)
