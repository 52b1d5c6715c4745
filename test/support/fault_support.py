"""Faults of a driver or a network. Both controllers must end each with the built-in arm at rest."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probdyn_ros import SimulatedArm, SimulationSettings, Trajectory, random_motion

URDF = (Path(__file__).resolve().parents[2] / "urdf" / "seven_joint.urdf").read_text()
START, PERIOD, ONSET = np.array([0.0, 0.5, 0.0, -0.8, 0.0, 0.5, 0.0]), 0.002, 0.6


class Case(NamedTuple):
    """From `ONSET` on: the values repeat, a joint's velocity is reversed, or commands are `late`, in s."""

    reason: str
    frozen: bool = False
    reversed: int | None = None
    late: float = 0.0
    travel: float = 0.8  # rad in 1.5 s, at every joint
    velocity: bool = True


CASES = {
    "repeats in motion": Case("repeat", frozen=True),
    "repeats in slow motion": Case("repeat", frozen=True, travel=0.03),
    "repeats without velocity": Case("repeat", frozen=True, velocity=False),
    **{f"velocity {joint + 1} reversed": Case("differ by|swings", reversed=joint) for joint in range(7)},
    "velocity reversed in slow motion": Case("differ by|swings", reversed=1, travel=0.1),
    "commands 30 ms late": Case("swings|speed", late=0.03),
    "commands 40 ms late": Case("swings|speed", late=0.04),
}
SOUND = Case("")


def new_arm(**settings):
    return SimulatedArm(URDF, SimulationSettings(start_position=tuple(START), **settings))


def swing(arm, travel):
    return Trajectory(arm.robot.joints, [0, 1.5], [START, START + travel], *np.zeros((2, 2, 7)))


def reversals():
    """Yield arms with friction that their URDF lacks, each with a brisk motion to and fro."""
    for seed in range(4):
        arm = new_arm(inertia_error=0.3, friction=0.02, seed=seed)
        motion = random_motion(arm.robot, 2.0, seed=seed, rate=25, center=START)
        yield (
            arm,
            Trajectory(motion.joints, motion.time, motion.position, motion.velocity, motion.acceleration),
        )


def suffer(case, arm, control, seconds=2.5):
    """Run `control(stamp, position, velocity)`, which returns a command or None. Return the speeds (N, n)."""
    on_the_way, speeds, told = deque(), [], None
    for _ in range(round(seconds / PERIOD)):
        sample, faulty = arm.step(), arm.time > ONSET
        if not (faulty and case.frozen):
            told = (
                sample.position,
                sample.velocity * np.where(faulty & (np.arange(7) == case.reversed), -1, 1),
            )
        command = control(sample.stamp, told[0], told[1] if case.velocity else None)
        if command is not None:
            on_the_way.append((arm.time + case.late * faulty, command))
        while on_the_way and on_the_way[0][0] <= arm.time + 1e-9:
            arm.command(on_the_way.popleft()[1])
        speeds.append(np.abs(arm.velocity))
    return np.array(speeds)
