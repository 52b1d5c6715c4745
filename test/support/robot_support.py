"""Whole robots: the seven-joint arm with a hand, or on a rail or a lift."""

from dataclasses import replace

import numpy as np
from cell_support import SEVEN, Cell

from probdyn_ros import Motion, Robot, Sample

ARM = tuple(f"joint{number}" for number in range(1, 8))


def link(name, mass):
    moment = mass * 1e-3
    return (
        f'<link name="{name}"><inertial><origin xyz="0 0 0.02"/><mass value="{mass}"/>'
        f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
    )


def part(name, kind, parent, mass, xyz="0 0 0.05", axis="0 1 0", more="", limits=(0, 0.04)):
    """A joint of that name, and its link, which is `name` with `_link`."""
    return link(f"{name}_link", mass) + _joint(name, kind, parent, f"{name}_link", xyz, axis, more, limits)


def _joint(name, kind, parent, child, xyz, axis, more, limits):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>{more}'
        f'<limit lower="{limits[0]}" upper="{limits[1]}" effort="1000" velocity="1"/></joint>'
    )


def extended(urdf, *parts):
    return urdf.replace("</robot>", "".join(parts) + "</robot>")


def jaws(parent="tool", prefix=""):
    """Two slides with no telling name, of which the second follows the first."""
    follows = f'<mimic joint="{prefix}a"/>'
    return part(f"{prefix}a", "prismatic", parent, 0.03) + part(
        f"{prefix}b", "prismatic", parent, 0.03, axis="0 -1 0", more=follows
    )


def carried(axis, more='<dynamics damping="40" friction="7"/>'):
    """The arm on the slide `axis`."""
    root = Robot(SEVEN).description.root
    slide = _joint("axis", "prismatic", "floor", root, "0 0 0", axis, more, (-0.3, 0.3))
    return extended(SEVEN, '<link name="floor"/>', slide)


HANDED, RAIL, LIFT = extended(SEVEN, jaws()), carried("1 0 0"), carried("0 0 1")


def recorded(urdf, seconds, seed=0, axis_effort=None):
    """A `Cell`'s recording. `axis_effort(effort, velocity)` replaces the first joint's."""
    cell = Cell(urdf, seed=seed)
    motion = cell.record(cell.moving(seconds, seed=seed))
    if axis_effort:
        effort = motion.effort.copy()
        effort[:, 0] = axis_effort(effort[:, 0], motion.velocity[:, 0])
        motion = replace(motion, effort=effort)
    return motion


def with_joint(motion: Motion, name, position, effort=None, every=0):
    """The samples, with another joint in them, or else in a sample of its own after `every` so many."""
    for index, sample in enumerate(motion.samples()):
        own = [position[index]], [0.0], [np.nan if effort is None else effort[index]]
        if not every:
            yield Sample(sample.stamp, (*sample.names, name), *map(np.append, sample[2:5], own))
            continue
        if index % every == 0:
            yield Sample(sample.stamp, (name,), *own)
        yield sample
