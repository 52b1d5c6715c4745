"""The real-time controller's core: against Python's torque, and in a loop with the built-in arm."""

import lzma
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from analysis_support import believing, random_states
from cell_support import tilted
from fault_support import PERIOD, START, URDF, new_arm, swing
from realtime_support import BUILD, GAINS, REST, TRUTH, Core, evaluate, learned, loaded, real_model, run
from simulation_support import LINKAGE, ODD_ARM

from probdyn_ros import (
    Model,
    ProbdynError,
    Robot,
    Settings,
    Term,
    random_motion,
)
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.estimator.gate import Standing

pytestmark = pytest.mark.realtime


def assert_same_torque(model, text=None):
    motion, order = random_motion(model.robot, 4, size=0.5), slice(None, None, -1)
    states = [each[100:] for each in (motion.position, motion.velocity, motion.acceleration)]
    found = evaluate(
        text or snapshot_text(model), model.robot.joints[order], *(each[:, order] for each in states)
    )[:, order]
    np.testing.assert_allclose(found, model.torque(*states).mean, atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    "name",
    [
        "ur10e",
        "panda",
        "baxter",
        "staubli_tx40",
        "kinova_gen3",
        "kuka_kr300",
        "kuka_lwr4",
        "kuka_med7",
        "ur3",
    ],
)
def test_its_torque_is_pythons_on_a_real_arms_model(recordings, name):
    assert_same_torque(real_model(recordings / name))


def test_a_released_snapshot_gives_its_torque_and_a_new_one_can_follow_it(recordings, tmp_path):
    released, path = recordings.parent / "released", tmp_path / "arm.npz"
    path.write_bytes(lzma.decompress((released / "format_2_ur10e.npz.xz").read_bytes()))
    model, text = Model.load(path), (released / "snapshot_1_ur10e.json").read_text()
    old_gain = Term("gain", lambda state: state.urdf_torque, 0.05)
    terms = [old_gain if term.name == "gain" else term for term in model.regressor.terms]
    states = random_states(model.robot, 20)
    wanted = Model.from_urdf(model.robot, terms=terms).regressor.rows(*states) @ np.load(path)["mean"]
    np.testing.assert_allclose(evaluate(text, model.robot.joints, *states), wanted, atol=1e-9, rtol=0)

    pose = states[0, 0]
    for newer in (model, believing(Model.from_urdf(model.robot), sin4=5.0, gain=0.05)):
        core = Core(model, text=text, stiffness=[100.0] * 6, damping=[10.0] * 6)
        core.offer(newer, standing=Standing.CHECKED)
        for step in range(1, 600):
            command = core.step(2_000_000 * step, pose, 0 * pose)
        np.testing.assert_allclose(command, newer.gravity_torque(pose), atol=1e-6)


def test_a_tilt_is_blended_in_and_stays_under_the_cap():
    model, pose = tilted(10), np.full(7, 0.6)
    assert_same_torque(model)
    level = model.robot.gravity_torque(pose)
    for departure in (100.0, 0.1):
        core = Core(Model.from_urdf(model.robot), max_departure=[departure] * 7, **GAINS)
        core.offer(model)
        commands = np.array([core.step(2_000_000 * step, pose, REST) for step in range(1, 600)])
        wanted = level + np.clip(model.gravity_torque(pose) - level, -departure, departure)
        np.testing.assert_allclose(commands[-1], wanted, atol=1e-6)
        assert np.abs(np.diff(commands, axis=0)).max() < 0.05


def test_its_torque_is_pythons_for_any_parameters_on_an_odd_arm():
    random, robot = np.random.default_rng(0), Robot(ODD_ARM, gravity=(1.0, -2.0, 9.0))
    coupling = np.eye(4) + 0.3 * random.normal(size=(4, 4))
    model = Model.from_urdf(robot, Settings(transmission=tuple(coupling.ravel())))
    values = {
        name: random.normal(size=part.stop - part.start) for name, part in model.regressor.slices.items()
    }
    assert_same_torque(believing(model, **values))


def test_its_torque_is_pythons_on_a_linkage():
    model, random = Model.from_urdf(Robot(LINKAGE)), np.random.default_rng(0)
    assert_same_torque(
        believing(model, links=random.normal(size=60), payload=random.normal(size=10), gain=0.1)
    )


def test_it_tracks_far_better_with_the_learned_model_and_its_first_command_holds_the_arm():
    errors = []
    for model in (learned(), Model.from_urdf(Robot(URDF))):
        arm = new_arm(**TRUTH)
        core = Core(model, swing(arm, 0.8).sample, **GAINS)
        errors.append(np.sqrt(np.mean(run(core, arm, 2.0) ** 2)))
        assert not core.fault
        np.testing.assert_allclose(core.commands[0], model.torque(START, REST, REST).mean, atol=0.01)
    assert errors[0] < min(1e-3, errors[1] / 10)


def test_a_new_snapshot_is_a_ramp_and_carries_the_new_load():
    arm = new_arm(**TRUTH, friction=0.0)
    core = Core(learned(), **GAINS)
    run(core, arm, 0.2)
    arm.set_load(2.0)
    sag = np.abs(run(core, arm, 0.8)[-1]).max()
    core.offer(loaded(2.0))
    errors = np.abs(run(core, arm, 1.0)).max(axis=1)
    assert 0.3 * sag < errors[125] < 0.7 * sag and errors[-1] < 0.15 * sag


def test_with_no_reference_and_no_stiffness_the_arm_floats():
    arm = new_arm(**TRUTH)
    core = Core(learned())
    run(core, arm, 1.0)
    assert np.abs(arm.position - START).max() < 2e-3
    arm.tool_force = np.array([0.0, 6.0, 0.0])
    run(core, arm, 0.5)
    arm.tool_force = None
    run(core, arm, 2.0)
    assert np.abs(arm.position - START).max() > 0.05 and np.abs(arm.velocity).max() < 1e-3 and not core.fault


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda q, v, a: None, "stopped in mid-motion"),
        (lambda q, v, a: (q + 0.2, v, a), "jumped"),
        (lambda q, v, a: (q, 10 * v, a), "left the position or speed limits"),
    ],
    ids=["lost", "jumps", "too fast"],
)
def test_a_bad_reference_latches_a_fault_and_the_arm_is_held(spoil, reason):
    arm = new_arm(**TRUTH)
    motion = swing(arm, 0.8).sample
    core = Core(learned(), lambda t: spoil(*motion(t)) if 0.6 < t < 0.8 else motion(t), **GAINS)
    run(core, arm, 2.0)
    assert reason in core.fault and core.going
    assert np.abs(arm.velocity).max() < 0.01 and np.abs(arm.position - motion(0.6).position).max() < 0.2
    core.clear_fault()
    run(core, arm, 0.01)
    assert "jumped" in core.fault
    core.reference = lambda _, here=arm.position + 0.02: (here, REST, REST)
    core.clear_fault()
    assert np.abs(run(core, arm, 1.0)[-1]).max() < 3e-3 and not core.fault


def test_what_the_driver_adds_is_left_out_also_after_it_is_told_of_a_tool():
    model, robot = learned(), Robot(URDF)
    heavier, velocity = robot.copy(1.1 * robot.parameters), np.full(7, 0.5)
    shares = {"driver_coulomb_share": [0.7], "driver_viscous_share": [0.9], "driver_adds_gravity": True}
    led = {"max_effort_rate": [1e9], "commands_position": True}  # the arm below heeds no torque
    plain, less = Core(model, **led), Core(model, driver=heavier, **led, **shares)
    less.set_driver_tool(1.5, (0, 0, 0.05), new_arm().tool.name)
    for core in (plain, less):
        core.reference = lambda time: (START + velocity * time, velocity, REST)
        for step in range(1300):  # by then it has joined the moving reference
            core.step(step * 2_000_000, position := START + velocity * step * PERIOD, velocity)
    tool = new_arm(load_mass=1.5).truth.gravity_torque(position) - robot.gravity_torque(position)
    rows = model.regressor.rows(
        *np.moveaxis([(START + velocity * t, velocity, REST) for t in (0, 1299 * PERIOD)], 1, 0)
    )[-1]
    friction = rows * model.regressor.is_friction @ model.belief.mean
    viscous = 0.5 * model.belief.mean[model.regressor.slices["viscous"]]
    added = heavier.gravity_torque(position) + tool + 0.9 * viscous + 0.7 * (friction - viscous)
    np.testing.assert_allclose(plain.commands[-1] - less.commands[-1], added, atol=1e-6)
    with pytest.raises(ProbdynError, match="no moving link"):
        less.set_driver_tool(1.0, (0, 0, 0), "flange")


def test_no_model_or_input_breaks_the_limits_or_the_cap():
    random, robot = np.random.default_rng(0), Robot(URDF)
    absurd = believing(learned(), offset=1e9, rotor=-1e6)
    core = Core(absurd, max_departure=[2.0])
    np.testing.assert_allclose(core.step(0, START, REST), robot.gravity_torque(START) + 2, atol=1e-9)

    def spoiled(values):
        return np.where(
            random.random(7) < 0.01, random.choice([np.nan, np.inf, -1e308, 1e12, 3.0], 7), values
        )

    for _ in range(40):
        core = Core(absurd, lambda _: tuple(map(spoiled, (START, REST, REST))), **GAINS)
        core.step(0, START, REST)
        for step in range(1, 100):
            core.clear_fault()
            core.step(step * 2_000_000, spoiled(START), spoiled(REST))
        assert (np.abs(core.commands) <= robot.effort_limit).all()
        assert (np.abs(np.diff(core.commands, axis=0)) <= robot.effort_limit * PERIOD / 0.05 + 1e-9).all()


def test_a_position_is_passed_through_and_a_continuous_joint_may_wrap():
    robot = Robot(URDF.replace('"joint1" type="revolute"', '"joint1" type="continuous"'))
    speed = np.eye(7)[0]
    core = Core(
        Model.from_urdf(robot), lambda t: (START + speed * (3 + t), speed, REST), commands_position=True
    )
    for step in range(1300):
        position = START + speed * (3 + step * PERIOD)
        core.step(step * 2_000_000, (position + np.pi) % (2 * np.pi) - np.pi, speed)
    np.testing.assert_allclose(core.setpoint, position + speed * PERIOD, atol=1e-9)
    braked = core.braking(3.0)[-1]
    np.testing.assert_allclose(braked, position - speed * (2 * np.pi - 0.1), atol=1e-9)
    assert not core.fault


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stiffness": [1, 2]}, "has 2 values"),
        ({"stiffness": [1]}, "no 'damping'"),
        ({"max_speed": [0]}, "zero"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ProbdynError, match=cause):
        Core(learned(), **settings)


def test_the_real_time_thread_allocates_nothing(tmp_path):
    coupled = replace(Settings(), transmission=tuple((np.eye(7) + np.eye(7, k=1)).ravel()))
    for model in (learned(), Model.from_urdf(Robot(URDF), coupled)):
        (tmp_path / "arm.json").write_text(snapshot_text(model))
        command = [BUILD / "count_allocations", tmp_path / "arm.json", *model.robot.joints]
        output = subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
        elsewhere, in_real_time, steps = map(int, output.split())
        assert elsewhere > 0 and in_real_time == 0 and steps > 700
