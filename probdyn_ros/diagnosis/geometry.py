"""Corrections of the positions, the mounting and the URDF, on which its torque depends."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.correction import Case, Correction
from probdyn_ros.diagnosis.evidence import Record
from probdyn_ros.dynamics import physical

DEGREE = math.pi / 180
LEAST_TILT = math.radians(15)
LARGEST_LINK = 10.0  # m; no link's mass is spread wider


def degrees(case: Case) -> Iterator[Correction]:
    """Positions in degrees, from −180 to 180 or from 0 to 360."""
    turning = ~case.record.robot.prismatic
    if (np.abs(case.record.position[:, turning]) > 1.1 * math.tau).any():
        factor = np.where(turning, DEGREE, 1.0)
        yield case.scaled(
            "position_scale", "the positions look like degrees, not radians", 7, position_scale=factor
        )


def counts(case: Case) -> Iterator[Correction]:
    """Positions in a unit that cannot be guessed, so that only their being outside the limits is mended."""
    record = case.record
    if record.outside.any():
        same = replace(record, position=np.where(record.outside, 0.0, record.position))
        cause = (
            f"the positions of {case.names(record.outside)} are far outside the URDF's limits, as if in "
            "counts or millimetres"
        )
        remedy = "set position_scale to the rad or m per reported unit"
        yield Correction("position_scale", same, cause, remedy, 2.0, is_final=True)


def mounting(case: Case) -> Iterator[Correction]:
    """An arm on a wall, a ceiling or a slope."""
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

    fitted = _fitted_direction(record, inertial, per_gravity)
    slopes = [(fitted, 1.5)] if np.abs(fitted).max() < math.cos(LEAST_TILT) else []
    for direction, price in [*((axis, 0.5) for axis in (*np.eye(3), *-np.eye(3))), *slopes]:
        if direction @ told < strength * math.cos(LEAST_TILT):
            upward = int(np.sign(direction[2]) * (abs(direction[2]) > math.cos(LEAST_TILT)))
            mount = {1: "a ceiling", 0: "a wall or a slope", -1: "the floor"}[upward]
            values = ", ".join(f"{round(x, 2) + 0.0}" for x in strength * direction)
            cause = f"gravity seems to act in another direction, as for an arm on {mount}"
            advised = replace(case.settings, gravity=tuple(strength * direction))
            remedy = f"set gravity to [{values}]"
            yield Correction("gravity", under(strength * direction), cause, remedy, price, advised)


def reversed_joints(case: Case) -> Iterator[Correction]:
    """A joint whose position counts the other way, with its effort or without."""
    joints = case.record.robot.joints
    for joint, name in enumerate(joints if case.suspects else ()):
        factor = np.where(np.arange(len(joints)) == joint, -1.0, 1.0)
        cause = f"{name!r} seems to turn the other way than in the URDF"
        yield case.scaled(f"way of {name}", cause, 7, 0.2, position_scale=factor, effort_scale=factor)
        yield case.scaled(f"way of {name}", cause, 7, 0.7, position_scale=factor)


def swapped_joints(case: Case) -> Iterator[Correction]:
    """Two joints under each other's names, or only their efforts."""
    record, joints, suspects = case.record, case.record.robot.joints, set(case.suspects)
    measured = np.flatnonzero(np.isfinite(record.effort).any(axis=0)).tolist()
    for first, second in filter(suspects.intersection, combinations(measured, 2)):
        order = np.arange(len(joints))
        order[[first, second]] = second, first
        scale = np.broadcast_to(record.scale, len(joints))[order]
        names = f"{joints[first]!r} and {joints[second]!r} seem to be swapped"
        entries = [f"{joints[a]}={joints[b]}" for a, b in ((first, second), (second, first))]
        swapped = Record.of(record.robot, record.rows[..., order], scale)
        yield Correction("order", swapped, names, f"set joint_map to {entries}", 1.0)
        words = f"the efforts of {names}", "mend their order in the driver or the file"
        yield Correction("order", replace(record, effort=record.effort[:, order], scale=scale), *words, 1.5)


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
        cause = (
            f"the URDF's inertias of {', '.join(repr(robot.links[index]) for index in huge)} are about a "
            "million times too large for their masses, as if in kg·mm²"
        )
        record = Record.of(mended, case.record.rows, case.record.scale)
        yield Correction("inertias", record, cause, "give them in kg·m²", -1.0)


def _fitted_direction(record: Record, inertial: Array, per_gravity: Array) -> Array:
    """Return gravity's direction by least squares, with each joint weighted by how well it is explained."""
    tables = record.tables(np.dstack([per_gravity, inertial]))
    solution = np.zeros(4)
    for _ in range(4):
        stack = np.concatenate([t / (np.linalg.norm(t[:, 4] - t[:, :4] @ solution) + 1e-9) for t in tables])
        solution = np.linalg.lstsq(stack[:, :4], stack[:, 4], rcond=1e-4)[0] if len(stack) else solution
    return solution[:3] / (np.linalg.norm(solution[:3]) + 1e-300)


PROPOSERS = (degrees, counts, mounting, reversed_joints, swapped_joints, inertia_units)
