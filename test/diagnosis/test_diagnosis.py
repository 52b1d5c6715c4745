"""The hints, on arms whose mistake is known, and on real recordings that have none."""

import json
import re
from functools import cache

import numpy as np
import pytest

from probdyn_ros.diagnosis.evidence import Record
from probdyn_ros.diagnosis.excerpt import Excerpt
from probdyn_ros.diagnosis.mistakes import find_mistakes
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.tool import find_tools
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.signals.kinematics import smoothed_motion
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track


def hints(robot, rows, settings=None, pieces=1):
    """Every hint that is given at any of `pieces` moments."""
    settings = settings or Settings()
    excerpt, found = Excerpt(len(robot.joints), settings), {}
    for block in np.array_split(np.array(rows), pieces, axis=1):
        for row in block.swapaxes(0, 1):
            excerpt.add(*row)
        excerpt.flush()
        if excerpt.record is not None:
            findings = find_mistakes(Record.of(robot, excerpt.record), settings, find_tools(robot))
            found.update(dict.fromkeys(findings.hints))
    return list(found)


def suggestion(found, setting):
    (hint,) = found
    assert f"set {setting} to" in hint
    return json.loads(hint[hint.rindex("[") : hint.rindex("]") + 1])


def thinned(motion, rate=20):
    stride = max(1, round(1 / rate / np.diff(motion.time).mean()))
    return [x[::stride] for x in (motion.position, motion.velocity, motion.acceleration, motion.effort)]


@cache
def simulate(path, seed=1, **settings):
    arm = SimulatedArm(
        path.read_text(), SimulationSettings(rate=100, inertia_error=0.3, seed=seed, **settings)
    )
    return Robot.from_file(path), thinned(track(arm, random_motion(arm.robot, 12)))


@cache
def real(path):
    samples = list(open_recording(path).samples())
    robot, bandwidth = (
        Robot.from_file(path.parent / "robot.urdf", samples[0].names),
        20 if "tx40" in str(path) else 5,
    )
    return robot, thinned(smoothed_motion(samples, robot, Settings(bandwidth=bandwidth)), 4 * bandwidth)


@pytest.mark.parametrize(("name", "load"), [("pendulum", 0.0), ("two_link", 1.0), ("seven_joint", 3.0)])
def test_wrong_inertias_and_a_load_are_no_mistake(urdfs, name, load):
    assert not hints(*simulate(urdfs / f"{name}.urdf", load_mass=load), pieces=6)


@pytest.mark.parametrize("gravity", [(0, 0, 9.81), (0, -9.81, 0), (6.94, 0, -6.94)])
def test_the_mounting_is_found(urdfs, gravity):
    robot, rows = simulate(urdfs / "seven_joint.urdf", gravity=gravity, load_mass=1.0)
    assert suggestion(hints(robot, rows), "gravity") == pytest.approx(gravity, abs=1.0)
    assert not hints(Robot(robot.urdf, gravity=gravity), rows)


def test_a_suggestion_builds_on_the_settings_and_follows_their_order(urdfs):
    robot, (*motion, effort) = simulate(urdfs / "two_link.urdf", load_mass=1.0)
    settings = Settings(joints=robot.joints[::-1], effort_scale=(3.0, 2.0))
    assert suggestion(hints(robot, [*motion, effort * [1, -1]], settings), "effort_scale") == [-3, 2]


def test_encoder_counts_are_not_taken_for_degrees(urdfs):
    robot, (*motion, effort) = simulate(urdfs / "seven_joint.urdf", load_mass=3.0)
    (hint,) = hints(robot, [*(x * 4096 for x in motion), effort])
    assert "counts" in hint
    assert "position_scale" in hint


def test_no_effort_gives_no_hint(urdfs):
    robot, (*motion, effort) = simulate(urdfs / "two_link.urdf", load_mass=1.0)
    assert not hints(robot, [*motion, effort * np.nan])


def one(joint, factor):
    return np.where(np.arange(7) == joint, factor, 1.0)


SPOILED = {
    "lack their sign": lambda q, v, a, e, g: (q, v, a, np.abs(e)),
    "unsigned": lambda q, v, a, e, g: (q, v, a, np.round(e * 50) % 65536),
    "read as unsigned": lambda q, v, a, e, g: (q, v, a, np.round(5 * np.abs(e)) + 1024 * (e < 0)),
    "all but zero": lambda q, v, a, e, g: (q, v, a, 1e-7 * np.random.default_rng(0).normal(size=e.shape)),
    "set effort_without_gravity to true": lambda q, v, a, e, g: (q, v, a, e - g),
    "'joint4' seems to turn the other way": lambda *rows: np.array(rows[:4]) * one(3, -1),
    "'joint2' and 'joint3' seem to be swapped": lambda *rows: np.array(rows[:4])[..., [0, 2, 1, 3, 4, 5, 6]],
    "efforts of 'joint2' and 'joint4' seem": lambda q, v, a, e, g: (q, v, a, e[:, [0, 3, 2, 1, 4, 5, 6]]),
    "'joint4' are about 0.1": lambda q, v, a, e, g: (q, v, a, e * one(3, 0.1)),
    "like degrees": lambda q, v, a, e, g: (np.degrees(q) % 360, np.degrees(v), np.degrees(a), e),
}


@pytest.mark.parametrize("cause", SPOILED)
def test_the_true_cause_is_named_and_no_other(urdfs, cause):
    robot, rows = simulate(urdfs / "seven_joint.urdf", load_mass=1.0)
    (hint,) = hints(robot, SPOILED[cause](*rows, robot.torque(rows[0], 0 * rows[0], 0 * rows[0])))
    assert cause in hint


@pytest.mark.parametrize(
    ("name", "factor"), [("panda/learn", 0.5), ("panda/learn", 1.5), ("ur10e/learn", 0.5)]
)
def test_a_modest_common_gain_is_named_on_a_real_arm(recordings, name, factor):
    robot, (*motion, effort) = real(recordings / f"{name}.csv.gz")
    found = hints(robot, [*motion, effort * factor])
    assert suggestion(found, "effort_scale") == pytest.approx([1 / factor], rel=0.12)


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_a_modest_common_gain_is_named_though_every_link_is_off(urdfs, factor):
    robot, (*motion, effort) = simulate(urdfs / "seven_joint.urdf", seed=2)
    found = hints(robot, [*motion, effort * factor])
    assert "torque constant" in found[0]
    assert suggestion(found, "effort_scale") == pytest.approx([1 / factor], rel=0.15)


def test_inertias_in_other_units_are_named(urdfs):
    robot, rows = simulate(urdfs / "seven_joint.urdf", load_mass=1.0)
    urdf = re.sub(r'( i[xyz]{2}="[-\d.]+)"', r'\1e6"', robot.urdf)
    (hint,) = hints(Robot(urdf), rows)
    assert "kg·mm²" in hint


def test_two_mistakes_are_both_named_and_agree_on_the_setting(urdfs):
    robot, rows = simulate(urdfs / "seven_joint.urdf", load_mass=1.0)
    *motion, effort = np.array(rows) * one(3, -1)
    found = hints(robot, [*motion, effort / 11])
    assert len(found) == 2 and "'joint4' seems to turn the other way" in "".join(found)
    scales = {hint[hint.index("effort_scale to ") :] for hint in found}
    assert len(scales) == 1
    assert json.loads(scales.pop().removeprefix("effort_scale to ")) == pytest.approx(
        11 * one(3, -1), rel=0.35
    )


@pytest.mark.parametrize("gravity_put_back", [False, True])
def test_raw_motor_currents_in_slow_motion_get_one_explanation(urdfs, gravity_put_back):
    """Such efforts are so small that adding the URDF's gravity to them fits well too."""
    robot, (position, *_) = simulate(urdfs / "seven_joint.urdf")
    random, constants = np.random.default_rng(0), np.array([14, 14, -9, -9, 20, -20, 20])
    velocity = 0.2 * np.gradient(position, axis=0) / np.gradient(position, axis=0).std()
    torque = robot.torque(position, velocity, 0 * position) + 0.01 * robot.effort_limit * np.sign(velocity)
    current = (torque + 0.003 * robot.effort_limit * random.normal(size=torque.shape)) / constants
    effort = current + gravity_put_back * robot.gravity_torque(position)
    settings = Settings(effort_without_gravity=gravity_put_back)
    *others, last = hints(robot, [position, velocity, 0 * position, effort], settings)
    assert [hint.rpartition(": ")[2] for hint in others] == gravity_put_back * [
        "set effort_without_gravity to false"
    ]
    assert suggestion([last], "effort_scale")[1:4] == pytest.approx(constants[1:4], rel=0.1)


def test_a_self_locking_joint_is_named_and_its_unit_is_not_blamed(urdfs):
    robot, (position, velocity, acceleration, effort) = simulate(urdfs / "seven_joint.urdf", load_mass=1.0)
    effort = effort.copy()
    effort[:, 1] = np.sign(velocity[:, 1]) + np.random.default_rng(0).normal(0, 0.5, len(effort))
    (hint,) = hints(robot, [position, velocity, acceleration, effort])
    assert hint.endswith("set joint_roles to ['joint2=moving']")


@pytest.mark.real_arms
def test_no_real_arm_ever_gets_a_hint(recordings):
    paths = [path for path in sorted(recordings.glob("*/*.csv.gz")) if "touch_" not in path.name]
    assert len(paths) > 20 and {path: hints(*real(path), pieces=4) for path in paths} == {
        p: [] for p in paths
    }


@pytest.mark.parametrize(
    "name", ["ur10e/point_to_point", "panda/other_lab", "baxter/learn", "staubli_tx40/later"]
)
def test_a_spoiled_real_arm_gets_the_right_hint(recordings, name):
    robot, (*motion, effort) = real(recordings / f"{name}.csv.gz")
    for factor in (1 / 11, 300):
        assert suggestion(hints(robot, [*motion, effort * factor]), "effort_scale") == pytest.approx(
            [1 / factor], rel=0.3
        )
    assert suggestion(hints(robot, [*motion, -effort]), "effort_scale") == [-1]
    assert suggestion(hints(robot, [*np.degrees(motion), effort]), "position_scale") == pytest.approx(
        [np.pi / 180]
    )
    for gravity in ([0, 0, 9.81], [9.81, 0, 0]):
        mounted = effort + Robot(robot.urdf, robot.joints, gravity).torque(*motion) - robot.torque(*motion)
        assert suggestion(hints(robot, [*motion, mounted]), "gravity") == gravity
