import dataclasses
import itertools

import numpy as np
import pinocchio as pin
import pytest
from scipy.integrate import solve_ivp
from simulation_support import ODD_ARM, body, joint

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.friction import next_velocity
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

EXACT = {"position_noise": 0, "velocity_noise": 0, "effort_noise": 0}


@pytest.fixture
def make(urdfs):
    def make(name, **settings):
        urdf = ODD_ARM if name == "odd" else (urdfs / f"{name}.urdf").read_text()
        return SimulatedArm(urdf, SimulationSettings(**settings))

    return make


def run(arm, seconds, torque=None):
    for _ in range(round(seconds / arm.period)):
        if torque is not None:
            arm.command(torque)
        arm.advance()


@pytest.mark.parametrize("name", ["pendulum", "two_link", "seven_joint"])
def test_the_shipped_arms_are_possible_however_wrong_their_inertias(make, name, caplog):
    for seed in range(5):
        arm = make(name, inertia_error=0.3, seed=seed)
        ratios = arm.truth.parameters[::10] / arm.robot.parameters[::10]
        np.testing.assert_allclose(np.abs(ratios - 1), 0.3)
        assert arm.tool.name == "tool"
    assert not caplog.records


def test_a_free_swing_matches_an_accurate_integrator(make):
    arm = make("two_link", friction=0, damping=0, start_position=[-1.0, 0.5], rate=5000)
    model = pin.buildModelFromXML(arm.robot.urdf)
    data = model.createData()

    def slope(_, state):
        return np.concatenate([state[2:], pin.aba(model, data, state[:2], state[2:], np.zeros(2))])

    wanted = solve_ivp(slope, (0, 0.6), [-1.0, 0.5, 0, 0], rtol=1e-9, atol=1e-9).y[:2, -1]
    run(arm, 0.6, [0, 0])
    assert np.abs(wanted - [-1.0, 0.5]).max() > 0.5
    np.testing.assert_allclose(arm.position, wanted, atol=3e-3)


def test_a_joint_sticks_exactly_until_it_breaks_away(make):
    arm = make("pendulum")
    (coulomb,) = arm.truth.friction
    run(arm, 0.5, [1.2 * coulomb])
    assert arm.position == 0 == arm.velocity
    run(arm, 0.5, [1.3 * coulomb])
    assert arm.position > 0.01


def test_friction_is_the_one_solution_among_all_ways_to_stick_and_slide():
    random = np.random.default_rng(0)
    for _ in range(60):
        root = random.normal(size=(3, 3))
        matrix, drive = root @ root.T + 0.01 * np.eye(3), random.normal(size=3)
        forward, backward = random.uniform(0, 1, (2, 3))

        def cost(v, matrix=matrix, drive=drive, forward=forward, backward=backward):
            return v @ matrix @ v / 2 - drive @ v + np.maximum(forward * v, -backward * v).sum()

        candidates = []
        for signs in map(np.array, itertools.product([-1, 0, 1], repeat=3)):
            free, velocity = signs != 0, np.zeros(3)
            net = drive - np.where(signs > 0, forward, -backward)
            velocity[free] = np.linalg.solve(matrix[np.ix_(free, free)], net[free])
            candidates.append(velocity)
        found = next_velocity(matrix, drive, forward, backward, random.normal(size=3))
        np.testing.assert_allclose(found, min(candidates, key=cost), atol=1e-9)


def test_the_estimators_terms_cannot_reproduce_the_friction(make):
    arm = make("pendulum", rate=250, **EXACT)
    recording = track(arm, random_motion(arm.robot, 15))
    regressor = Model.from_urdf(arm.robot, Settings()).regressor
    rows = regressor.rows(recording.position, recording.velocity, recording.acceleration)[:, 0]
    effort = recording.effort[:, 0]
    residual = effort - rows @ np.linalg.lstsq(rows, effort, rcond=None)[0]
    assert 0.01 < residual.std() / arm.truth.friction[0] < 0.3


@pytest.mark.parametrize("name", ["seven_joint", "odd"])
def test_a_recording_tracks_its_motion_and_obeys_the_equations_of_motion(make, name):
    arm = make(name, inertia_error=0.3, load_mass=2, gravity=[1, 0, -9], **EXACT)
    motion = random_motion(arm.robot, 3, rate=500, size=0.5)
    recording = track(arm, motion)
    assert np.abs(recording.position - motion.position).max() < 5e-3
    position, velocity = recording.position[1:-1], recording.velocity[1:-1]
    acceleration = np.diff(recording.position, 2, axis=0) / arm.period**2
    wanted = arm.truth.torque(position, velocity, acceleration) + arm.sliding_friction(position, velocity)
    sliding = np.abs(velocity) > 0.1
    assert sliding.mean() > 0.2
    assert np.abs(recording.effort[1:-1] - wanted)[sliding].max() < 0.1


def test_a_light_joint_with_much_friction_tracks_too():
    limit = '<limit lower="-3" upper="3" effort="50" velocity="3"/>'
    wrist = body("b", 0.01, (1e-4, 1e-4, 1e-4)) + joint("j", "revolute", "a", "b", more=limit)
    arm = SimulatedArm(f'<robot name="r"><link name="a"/>{wrist}</robot>')
    motion = random_motion(arm.robot, 6, rate=500)
    assert np.abs(track(arm, motion).position - motion.position).max() < 0.01


def test_a_hook_changes_the_load_the_force_and_the_friction(make):
    arm = make("pendulum", start_position=[np.pi / 2], load_center=[0, 0, 0], **EXACT)
    rest = random_motion(arm.robot, 0.9, size=0, center=arm.position)

    def hook(arm):
        arm.set_load(2.0 * (0.3 <= arm.time < 0.6))
        arm.tool_force = np.array([0, 0, 10.0]) if arm.time >= 0.6 else None

    effort = track(arm, rest, hook).effort[:, 0]
    rod = 2 * 9.81 * 0.25
    assert effort[[100, 250, 400]] == pytest.approx([rod, rod + 2 * 9.81 * 0.5, rod - 10 * 0.5])
    assert np.abs(arm.position - np.pi / 2) < 1e-9

    arm.tool_force, arm.friction_scale = None, 10.0
    run(arm, 0.2, [0.0])
    assert arm.velocity == 0


def test_noise_has_its_size_and_the_seed_repeats_it(make):
    arms = [make("two_link", seed=seed) for seed in (1, 1, 2)]
    first, again, other = (track(arm, random_motion(arm.robot, 2, size=0)) for arm in arms)
    np.testing.assert_array_equal(first.effort, again.effort)
    assert not np.array_equal(first.effort, other.effort)
    np.testing.assert_allclose(first.effort.std(axis=0), 0.002 * arms[0].robot.effort_limit, rtol=0.1)
    np.testing.assert_allclose(first.position.std(axis=0), 1e-5, rtol=0.1)


def test_the_arm_neither_falls_nor_jumps_without_commands(make):
    arm = make("seven_joint", inertia_error=0.3, load_mass=3, start_position=[0, 1.2, 0, 0.5, 0, 0.3, 0])
    start = arm.position
    run(arm, 0.5)
    np.testing.assert_allclose(arm.position, start, atol=1e-9)

    motion = random_motion(arm.robot, 6, center=start)
    half = {key: getattr(motion, key)[:300] for key in ("time", "position", "velocity", "acceleration")}
    track(arm, dataclasses.replace(motion, **half))
    speed = np.abs(arm.velocity).max()
    assert speed > 0.3
    run(arm, 0.11)
    assert arm.holding
    stopped = arm.position
    for _ in range(500):
        arm.advance()
        assert np.abs(arm.position - stopped).max() < 0.05
        assert np.abs(arm.velocity).max() < 1.5 * speed
    assert np.abs(arm.velocity).max() < 1e-3


def test_effort_limits_and_end_stops_hold(make):
    arm = make("pendulum", start_position=[3.0])
    run(arm, 0.5, [1e6])
    assert (arm.effort, arm.velocity) == (60, 0)
    assert arm.position == pytest.approx(3.1, abs=0.02)
    run(arm, 0.1, [-10])
    assert arm.position < 3.0


@pytest.mark.parametrize("name", ["seven_joint", "odd"])
def test_random_motions_are_consistent_and_within_the_limits(make, name):
    robot = make(name).robot
    for seed in range(5):
        motion = random_motion(robot, 8, seed, rate=500)
        for values, slope in itertools.pairwise([motion.position, motion.velocity, motion.acceleration]):
            np.testing.assert_allclose(np.gradient(values, motion.time, axis=0), slope, atol=0.03)
            assert not slope[[0, -1]].any()
        assert ((robot.lower < motion.position) & (motion.position < robot.upper)).all()
        assert (np.abs(motion.velocity) < robot.velocity_limit).all()


def test_bad_input_is_named(make):
    with pytest.raises(ProbdynError, match="one value for each of joint1, joint2"):
        make("two_link", start_position=[0])
    with pytest.raises(ProbdynError, match="'joint1' cannot start at 4"):
        make("pendulum", start_position=[4])
    with pytest.raises(ProbdynError, match="one finite torque"):
        make("pendulum").command([np.nan])
    with pytest.raises(ProbdynError, match="'j' moves no inertia"):
        SimulatedArm(
            f'<robot name="r"><link name="a"/><link name="b"/>{joint("j", "continuous", "a", "b")}</robot>'
        )


def test_the_command_records_the_joints_that_the_motion_has(urdfs, tmp_path, capsys):
    urdf = urdfs / "two_link.urdf"
    robot = Robot.from_file(urdf, ["joint2"])
    motion = random_motion(robot, 3, rate=250)
    write_motion(tmp_path / "motion.csv", motion)
    words = ["simulate", str(tmp_path / "motion.csv"), "--urdf", str(urdf)]
    words += ["--out", str(tmp_path / "out.csv")]
    assert main([*words, "--rate", "250", "--friction", "0", "--damping", "0", "--effort-noise", "0"]) == 0
    recording = read_motion(tmp_path / "out.csv", robot)
    np.testing.assert_allclose(recording.position, motion.position, atol=1e-3)
    wanted = robot.torque(motion.position, motion.velocity, motion.acceleration)
    np.testing.assert_allclose(recording.effort, wanted, atol=0.02)

    assert main([*words, "--inertia-error", "30"]) == 1
    assert "'inertia_error' has the value 30.0: it must be at most 0.9" in capsys.readouterr().err
