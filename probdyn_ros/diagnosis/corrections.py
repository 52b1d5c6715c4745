"""The candidate corrections. Each mends a record for one kind of mistake, and says what the user should do.

None decides anything: `mistakes.py` judges them all by the same evidence.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import quoted
from probdyn_ros.diagnosis.common_gain import unlikely_gain
from probdyn_ros.diagnosis.evidence import Fit, Judge, Record
from probdyn_ros.dynamics import physical
from probdyn_ros.settings.estimator import Settings

DEGREE = math.pi / 180
LEAST_TILT = math.radians(15)
POORLY = 0.1  # the share of a joint's effort that is left unexplained, from which it is a suspect
MOST_SUSPECTS = 6
AGREEMENT = -2.0  # a price that stands for the evidence of joints that agree, which the cost leaves out
LARGEST_LINK = 10.0  # m; no link's mass is spread wider


class Correction(NamedTuple):
    """`price` is the evidence that it needs beyond the usual, as one of many like it, or for being rare.

    `settings` are those that it advises. After one that `is_final`, the record cannot tell any more.
    """

    record: Record
    message: str
    price: float = 0.0
    settings: Settings | None = None
    is_final: bool = False


class Case(NamedTuple):
    """A record as it stands, with its fit."""

    record: Record
    fit: Fit
    judge: Judge
    settings: Settings

    @property
    def suspects(self) -> list[int]:
        """The few joints that are explained worst, if any is explained poorly."""
        worst = np.argsort(-self.fit.cost)
        return [int(joint) for joint in worst if self.fit.unexplained[joint] > POORLY][:MOST_SUSPECTS]

    def names(self, chosen: Iterable[bool]) -> str:
        """Return the chosen joints' names."""
        return quoted(self.record.robot.joints, chosen)

    def scaled(self, cause: str, digits: int, price: float = 0.0, **factors: Array) -> Correction:
        """Return the correction that multiplies `position_scale` or `effort_scale`, each by a factor (n,)."""
        record, settings, joints = self.record, self.settings, self.record.robot.joints
        if (factor := factors.get("position_scale")) is not None:
            rows = record.rows
            rows[:3] *= factor
            wraps = ((rows[0] >= 0) & (rows[0] < 1.02 * math.tau)).all(axis=0) & ~record.robot.prismatic
            rows[0] -= math.tau * wraps * (rows[0] > record.robot.upper + 0.1)
            record = Record.of(record.robot, rows, record.scale)
        record = record.with_effort(record.effort, factors.get("effort_scale", 1.0))
        texts = {name: settings.written(name, factor, joints, digits) for name, factor in factors.items()}
        advised = replace(settings, **{name: json.loads(text) for name, text in texts.items()})
        steps = " and ".join(f"{name} to {text}" for name, text in texts.items())
        return Correction(record, f"{cause}: set {steps}", price, advised)


def degrees(case: Case) -> Iterator[Correction]:
    """Positions in degrees, from −180 to 180 or from 0 to 360."""
    turning = ~case.record.robot.prismatic
    if (np.abs(case.record.position[:, turning]) > 1.1 * math.tau).any():
        factor = np.where(turning, DEGREE, 1.0)
        yield case.scaled("the positions look like degrees, not radians", 7, position_scale=factor)


def counts(case: Case) -> Iterator[Correction]:
    """Positions in a unit that cannot be guessed, so that only their being outside the limits is mended."""
    record = case.record
    if record.outside.any():
        same = replace(record, position=np.where(record.outside, 0.0, record.position))
        message = (
            f"the positions of {case.names(record.outside)} are far outside the URDF's limits, as if in "
            "counts or millimetres: set position_scale to the rad or m per reported unit"
        )
        yield Correction(same, message, 2.0, is_final=True)


def effort_signs(case: Case) -> Iterator[Correction]:
    """Efforts of the other sign: all of them, or those of the joints that are better so."""
    flipped = case.judge.fit(case.record.with_effort(case.record.effort, -1.0))
    better = case.fit.cost - flipped.cost
    everywhere = -np.ones(len(better))
    yield case.scaled("the efforts seem to have the wrong sign", 6, effort_scale=everywhere)
    if (wrong := better > 1).any() and not wrong.all():
        cause = f"the efforts of {case.names(wrong)} seem to have the wrong sign"
        yield case.scaled(cause, 6, 1.2 * wrong.sum(), effort_scale=np.where(wrong, -1.0, 1.0))


def effort_scales(case: Case) -> Iterator[Correction]:
    """Efforts in amperes or counts, by one factor or by one for each joint."""
    fit, size = case.fit, case.record.size
    telling = fit.clear & (size > 0.1 * size.max())
    if not (odd := fit.clear & ~fit.usual).any():
        return
    gains = fit.gain[telling if telling.any() else odd]
    if (telling & ~odd).any() or gains.max() > 2.5 * gains.min():
        found = ", ".join(f"{gain:.3g}" for gain in fit.gain[odd])
        cause = f"the efforts of {case.names(odd)} are about {found} times the URDF's torque"
        factors = 1 / np.where(odd, fit.gain, 1.0)
        yield case.scaled(f"{cause}, as if each joint had a unit of its own", 3, effort_scale=factors)
    else:
        gain = float(gains[np.argmin(fit.unexplained[telling if telling.any() else odd])])
        unit = "amperes" if gain < 1 else "counts or milliamperes"
        cause = f"the efforts are about {gain:.3g} times the URDF's torque, as if in {unit}"
        factors = np.full(len(size), 1 / gain)
        yield case.scaled(f"{cause}, unless the URDF's masses are wrong", 3, effort_scale=factors)


def common_gain(case: Case) -> Iterator[Correction]:
    """Efforts that are all off by one factor, though by no more than wrong masses may do to any one joint."""
    if gain := unlikely_gain(case.record, case.fit):
        cause = (
            f"all efforts are about {gain:.2g} times the URDF's torque, as from a wrong torque constant, "
            "unless the URDF's masses are all wrong by that factor"
        )
        yield case.scaled(cause, 2, AGREEMENT, effort_scale=np.full(len(case.fit.gain), 1 / gain))


def no_efforts(case: Case) -> Iterator[Correction]:
    """Efforts that are next to nothing, and follow no torque."""
    record = case.record
    if 0 < np.nan_to_num(np.abs(record.effort)).max() < 1e-3 * record.size.max() and not case.fit.clear.any():
        weightless = replace(record, torque=0 * record.torque)
        message = (
            "the efforts are all but zero, and follow no torque: make the driver report torque or current"
        )
        yield Correction(weightless, message, -0.5, is_final=True)


def lost_signs(case: Case) -> Iterator[Correction]:
    """Efforts that are never negative: magnitudes, or a signed value read from a register as unsigned."""
    record = case.record
    effort = record.effort * np.sign(case.settings.per_joint("effort_scale", record.robot.joints))
    if (effort < 0).any() or not (effort > 0).any():
        return
    message = "the efforts are never negative, so they seem to lack their sign: make the driver report it"
    for sign in (np.sign(record.torque), np.sign(record.velocity + 0.01 * np.sign(record.torque))):
        yield Correction(record.with_effort(effort * sign), message, is_final=True)
    top = np.nanmax(effort)
    if (high := effort > top / 2).any() and (effort < top / 2).any():
        message = (
            "the efforts leap between small and large values and are never negative, as from a signed "
            "register that is read as unsigned: make the driver convert them"
        )
        for signed in (effort - top, effort[high].min() - effort):  # two's complement, or a bit for the sign
            for way in (1, -1):
                yield Correction(
                    record.with_effort(way * np.where(high, signed, effort)), message, 1.0, is_final=True
                )


def gravity(case: Case) -> Iterator[Correction]:
    """Efforts with gravity taken out or put in twice, or an arm that is mounted otherwise."""
    record, robot = case.record, case.record.robot
    if not case.suspects and case.fit.usual.all():
        return
    told = np.array(case.settings.gravity)  # the record's is turned by the tilt that has been learned
    strength, rest = float(np.linalg.norm(told)) or 9.81, 0 * record.position
    per_gravity = np.stack(
        [robot.under(axis).torque(record.position, rest, rest) for axis in np.eye(3)], axis=-1
    )
    inertial = record.torque - per_gravity @ robot.gravity

    def under(vector: Array) -> Record:
        return replace(record, robot=robot.under(vector), torque=inertial + per_gravity @ vector)

    # What the driver takes out is its own idea of gravity, so some of the arm's may well be left.
    taken = not case.settings.effort_without_gravity
    cause = (
        "seem to hold no gravity, as if the driver took it out" if taken else "seem to hold gravity already"
    )
    yield Correction(
        replace(record, effort=record.effort + (per_gravity @ told) * (1 if taken else -1)),
        f"the efforts {cause}: set effort_without_gravity to {str(taken).lower()}",
        settings=replace(case.settings, effort_without_gravity=taken),
    )
    fitted = _fitted_direction(record, inertial, per_gravity)
    slopes = [(fitted, 1.5)] if np.abs(fitted).max() < math.cos(LEAST_TILT) else []
    for direction, price in [*((axis, 0.5) for axis in (*np.eye(3), *-np.eye(3))), *slopes]:
        if direction @ told < strength * math.cos(LEAST_TILT):
            upward = int(np.sign(direction[2]) * (abs(direction[2]) > math.cos(LEAST_TILT)))
            mount = {1: "a ceiling", 0: "a wall or a slope", -1: "the floor"}[upward]
            values = ", ".join(f"{round(x, 2) + 0.0}" for x in strength * direction)
            cause = f"gravity seems to act in another direction, as for an arm on {mount}"
            advised = replace(case.settings, gravity=tuple(strength * direction))
            yield Correction(
                under(strength * direction), f"{cause}: set gravity to [{values}]", price, advised
            )


def reversed_joints(case: Case) -> Iterator[Correction]:
    """A joint whose position counts the other way, with its effort or without."""
    joints = case.record.robot.joints
    for joint, name in enumerate(joints if case.suspects else ()):
        factor = np.where(np.arange(len(joints)) == joint, -1.0, 1.0)
        cause = f"{name!r} seems to turn the other way than in the URDF"
        yield case.scaled(cause, 7, 0.2, position_scale=factor, effort_scale=factor)
        yield case.scaled(cause, 7, 0.7, position_scale=factor)


def swapped_joints(case: Case) -> Iterator[Correction]:
    """Two joints under each other's names, or only their efforts."""
    record, joints, suspects = case.record, case.record.robot.joints, set(case.suspects)
    for first, second in filter(suspects.intersection, combinations(range(len(joints)), 2)):
        order = np.arange(len(joints))
        order[[first, second]] = second, first
        scale = np.broadcast_to(record.scale, len(joints))[order]
        names = f"{joints[first]!r} and {joints[second]!r} seem to be swapped"
        entries = [f"{joints[a]}={joints[b]}" for a, b in ((first, second), (second, first))]
        yield Correction(
            Record.of(record.robot, record.rows[..., order], scale),
            f"{names}: set joint_map to {entries}",
            1.0,
        )
        message = f"the efforts of {names}: mend their order in the driver or the file"
        yield Correction(replace(record, effort=record.effort[:, order], scale=scale), message, 1.5)


def inertia_units(case: Case) -> Iterator[Correction]:
    """Inertias as CAD programs give them, in kg·mm²."""
    robot = case.record.robot
    bodies = physical.pseudo_inertia(robot.parameters.reshape(-1, 10))
    shapes = {index: physical.moments(body) for index, body in enumerate(bodies) if body[3, 3] > 0}
    huge = {index: shape for index, shape in shapes.items() if np.abs(shape[2]).max() > LARGEST_LINK**2}
    for index, (mass, center, spread) in huge.items():
        bodies[index] = physical.from_moments(mass, center, 1e-6 * spread)
    if huge:
        mended = robot.copy(np.concatenate([physical.link_parameters(body) for body in bodies]))
        message = (
            f"the URDF's inertias of {', '.join(repr(robot.links[index]) for index in huge)} are about a "
            "million times too large for their masses, as if in kg·mm²: give them in kg·m²"
        )
        yield Correction(Record.of(mended, case.record.rows, case.record.scale), message, -1.0)


CORRECTIONS: tuple[Callable[[Case], Iterator[Correction]], ...] = (
    degrees,
    counts,
    effort_signs,
    effort_scales,
    common_gain,
    no_efforts,
    lost_signs,
    gravity,
    reversed_joints,
    swapped_joints,
    inertia_units,
)


def _fitted_direction(record: Record, inertial: Array, per_gravity: Array) -> Array:
    """Return gravity's direction by least squares, with each joint weighted by how well it is explained."""
    tables = record.tables(np.dstack([per_gravity, inertial]))
    solution = np.zeros(4)
    for _ in range(4):
        stack = np.concatenate([t / (np.linalg.norm(t[:, 4] - t[:, :4] @ solution) + 1e-9) for t in tables])
        solution = np.linalg.lstsq(stack[:, :4], stack[:, 4], rcond=1e-4)[0] if len(stack) else solution
    return solution[:3] / (np.linalg.norm(solution[:3]) + 1e-300)
