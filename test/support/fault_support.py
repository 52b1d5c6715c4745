"""Faults of a driver or a network. Both controllers must end each with the built-in arm at rest."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros import (
    Controller,
    ControllerSettings,
    SimulatedArm,
    SimulationSettings,
    Trajectory,
    random_motion,
)
from probdyn_ros.control.fault import Cause

URDF = (Path(__file__).resolve().parents[2] / "urdf" / "seven_joint.urdf").read_text()
START, PERIOD = np.array([0.0, 0.5, 0.0, -0.8, 0.0, 0.5, 0.0]), 0.002
TRAVEL = np.array([1.5, 0.5, -0.8, 1.0, 1.2, -0.9, 1.4])  # a long way within the limits


class Case(NamedTuple):
    """From `onset` on: the values repeat, a joint's velocity is reversed, or commands are `late`, in s."""

    causes: tuple[Cause, ...]
    frozen: bool = False
    reversed: int | None = None
    late: float = 0.0
    travel: float = 0.8  # rad in 1.5 s, at every joint
    velocity: bool = True
    effort: bool = True
    onset: float = 0.6


REPEAT, REVERSED = (Cause.STATES_REPEAT, Cause.STATES_INVALID), (Cause.STATES_DISAGREE, Cause.SWINGS)
LATE = (Cause.COMMANDS_LATE, Cause.SWINGS, Cause.UNREST)
CASES = {
    "repeats in motion": Case(REPEAT, frozen=True),
    "repeats in slow motion": Case(REPEAT, frozen=True, travel=0.03),
    "repeats without velocity": Case(REPEAT, frozen=True, velocity=False),
    **{f"velocity {joint + 1} reversed": Case(REVERSED, reversed=joint) for joint in range(7)},
    "velocity reversed in slow motion": Case(REVERSED, reversed=1, travel=0.1),
    **{
        f"commands {late} ms late{how}": Case(LATE, late=late / 1000, **more)
        for late in (30, 40, 80, 200)
        for how, more in {
            "": {},
            ", without efforts": {"effort": False},
            " from rest": {"onset": 0.0},
            " as it slows down": {"onset": 1.2},
        }.items()
    },
}
SOUND = Case(())


def new_arm(**settings):
    return SimulatedArm(URDF, SimulationSettings(start_position=tuple(START), **settings))


def swing(arm, travel):
    return Trajectory(arm.robot.joints, [0, 1.5], [START, START + travel], *np.zeros((2, 2, 7)))


def following(arm, case):
    """The Python controller, at the start of the case's swing."""
    controller = Controller(arm.robot, ControllerSettings(feedforward="urdf"), PERIOD)
    sample = arm.step()
    controller.step(sample.stamp, sample.position, sample.velocity)
    controller.enable()
    controller.follow(swing(arm, case.travel))
    return controller


def moveit_goal(travel, speed, acceleration, start=START):
    """A line timed as MoveIt does it: a trapezoid with a point each 0.1 s, and the last still braking."""
    ramp, span = speed / acceleration, np.abs(travel).max()
    end = ramp + span / speed
    time = np.append(np.arange(0, end - 1e-6, 0.1), end)
    rate = np.minimum(speed, acceleration * np.minimum(time, end - time))
    up, down = time < ramp, time > end - ramp
    along = np.select(
        [up, down], [rate * time / 2, span - rate * (end - time) / 2], speed * (time - ramp / 2)
    )
    position, *rates = (np.outer(x, travel / span) for x in (along, rate, acceleration * (1.0 * up - down)))
    return Trajectory([f"joint{k + 1}" for k in range(7)], time, start + position, *rates)


def tool_position(arm):
    robot = arm.truth
    pin.framesForwardKinematics(robot.model, robot.data, robot.configuration(arm.position))
    return robot.data.oMf[robot.model.getFrameId(arm.tool.name)].translation.copy()


def reversals():
    """Yield arms with friction that their URDF lacks, each with a brisk motion to and fro."""
    for seed in range(4):
        arm = new_arm(inertia_error=0.3, friction=0.02, seed=seed)
        motion = random_motion(arm.robot, 2.0, seed=seed, rate=25, center=START)
        yield (
            arm,
            Trajectory(motion.joints, motion.time, motion.position, motion.velocity, motion.acceleration),
        )


def suffer(case, arm, control, seconds=2.5, driver=None):
    """Run `control(stamp, position, velocity, effort)`, which returns a command or None. Return the speeds.

    The arm's driver adds the gravity of the robot `driver`.
    """
    on_the_way, speeds, told = deque(), [], None
    for _ in range(round(seconds / PERIOD)):
        sample, faulty = arm.step(), arm.time > case.onset
        if not (faulty and case.frozen):
            told = (
                sample.position,
                sample.velocity * np.where(faulty & (np.arange(7) == case.reversed), -1, 1),
            )
        velocity, effort = told[1] if case.velocity else None, sample.effort if case.effort else None
        if (command := control(sample.stamp, told[0], velocity, effort)) is not None:
            command = command + (driver.gravity_torque(arm.position) if driver else 0)
            on_the_way.append((arm.time + case.late * faulty, command))
        while on_the_way and on_the_way[0][0] <= arm.time + 1e-9:
            arm.command(on_the_way.popleft()[1])
        speeds.append(np.abs(arm.velocity))
    return np.array(speeds)
