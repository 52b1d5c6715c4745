"""What the real-time controller does not take on trust: a worse model, the driver's load, and lost states."""

from dataclasses import replace

import numpy as np
import pytest
from fault_support import SOUND, START, URDF, Case, new_arm, suffer, swing, tool_position
from realtime_support import FLOATING, GAINS, TRUTH, Core, learned, loaded, run

from probdyn_ros import Model, ProbdynError, Robot, Settings, fit, random_motion, track
from probdyn_ros.estimator.gate import Standing

pytestmark = pytest.mark.realtime


def travel(core, arm, seconds, driver=None):
    """How far the tool goes, in m."""
    before = tool_position(arm)
    run(core, arm, seconds, driver)
    return np.linalg.norm(tool_position(arm) - before)


def carrying(mass):
    arm = new_arm(**TRUTH)
    arm.set_load(mass)
    return arm


@pytest.mark.parametrize("gains", [FLOATING, GAINS], ids=["floating", "holding"])
@pytest.mark.parametrize(
    ("standing", "why"),
    [
        (Standing.UNPROVEN, "not yet proven"),
        (Standing.YOUNG, "little motion"),
        (Standing.SAVED, "not yet checked"),
    ],
)
def test_an_estimator_that_starts_again_does_not_drop_the_load(gains, standing, why):
    arm, core = carrying(3.0), Core(loaded(3.0), **gains)
    core.offer(loaded(3.0), standing=Standing.CHECKED)
    with pytest.raises(ProbdynError, match=why):
        core.offer(Model.from_urdf(Robot(URDF)), standing=standing)
    assert travel(core, arm, 1.5) < 2e-3 and not core.fault


def test_a_floating_arm_takes_a_declared_load_but_no_weighed_one():
    arm, core = carrying(0.0), Core(learned(), **FLOATING)
    run(core, arm, 0.1)
    core.offer(loaded(3.0), standing=Standing.CHECKED)
    assert travel(core, arm, 1.5) < 2e-3
    core.offer(loaded(1.0), standing=Standing.CHECKED, declaration=7)
    for step in range(1, 26):  # the hand lets go of it as the arm takes over
        arm.set_load(step / 25)
        run(core, arm, 0.02)
    assert travel(core, arm, 1.0) < 0.02 and not core.fault


def test_it_starts_on_the_urdf_and_takes_the_model_once_that_is_proven():
    arm, core = carrying(0.0), Core(Model.from_urdf(Robot(URDF)), **GAINS)
    core.reference = swing(arm, 0.5).sample
    before = np.abs(run(core, arm, 0.6)[-50:]).max()
    core.offer(learned(), standing=Standing.YOUNG)
    assert np.abs(run(core, arm, 0.7)[-50:]).max() < before / 4


@pytest.mark.parametrize(("told", "set_here"), [(2.0, 0.0), (0.0, 0.0), (2.0, 2.0), (0.0, 2.0)])
def test_a_load_is_carried_once_whoever_has_been_told_of_it(told, set_here):
    arm, driver = carrying(2.0), new_arm(load_mass=told).truth
    core = Core(loaded(2.0), driver_adds_gravity=True, **FLOATING)
    core.set_driver_tool(set_here, (0, 0, 0.05), arm.tool.name)
    moved = travel(core, arm, 3.0, driver)
    assert moved < 0.05 and (not core.fault or set_here > told)


def test_a_load_of_which_the_driver_is_told_in_motion_is_carried_once():
    arm = carrying(2.0)
    core = Core(loaded(2.0), swing(arm, 0.5).sample, driver_adds_gravity=True, **GAINS)
    run(core, arm, 0.5, arm.robot)
    errors = run(core, arm, 0.8, new_arm(load_mass=2.0).truth)
    assert np.abs(errors[-100:]).max() < 1e-3 and not core.fault


def test_a_floating_arm_stops_if_the_driver_lifts_a_load_that_the_model_lacks():
    arm, core = carrying(0.0), Core(learned(), driver_adds_gravity=True, **FLOATING)
    arm.settings = replace(arm.settings, command_timeout=0.002)  # as the fallback takes over
    assert travel(core, arm, 1.0, new_arm(load_mass=4.0).truth) < 0.05
    assert "no load of the model explains" in core.fault and not core.going


@pytest.mark.parametrize("scale", [0.75, 1.25])
def test_a_floating_arm_stops_if_its_model_was_learned_in_the_wrong_unit(scale):
    teacher, arm = carrying(0.0), carrying(0.0)
    lesson = track(teacher, random_motion(arm.robot, 10, center=START))
    core = Core(fit([lesson.samples()], arm.robot, Settings(effort_scale=(scale,))), **FLOATING)
    arm.settings = replace(arm.settings, command_timeout=0.002)
    assert travel(core, arm, 1.0) < 0.05 and "effort_scale" in core.fault


def test_efforts_without_gravity_also_show_late_commands():
    arm, model = carrying(0.0), learned().with_settings(Settings(effort_without_gravity=True))
    core = Core(model, swing(arm, 0.8).sample, driver_adds_gravity=True, **GAINS)

    def control(stamp, position, velocity, effort):
        return core.step(stamp, position, velocity, effort - arm.robot.gravity_torque(position))

    speeds = suffer(Case((), late=0.2, onset=1.2), arm, control, 2.0, arm.robot)
    assert "come late" in core.fault and len(core.commands) > 600 and speeds.max() < 3


def test_a_hand_is_no_fault_of_the_driver():
    arm, core = carrying(2.0), Core(loaded(2.0), driver_adds_gravity=True, **FLOATING)
    for force in ((0, 15, 0), (0, -15, 0), (10, 0, 10), (-10, 0, -10)):
        arm.tool_force = np.array(force, float)
        run(core, arm, 0.3, new_arm(load_mass=2.0).truth)
    assert np.abs(arm.position - START).max() > 0.02 and not core.fault


def test_when_the_states_are_lost_the_fallback_starts_at_the_arm_and_brakes():
    arm = carrying(0.0)
    core = Core(learned(), swing(arm, 0.8).sample, **GAINS)
    run(core, arm, 0.7)
    while core.going:
        suffer(SOUND, arm, lambda stamp, *state: core.step(stamp, *(np.nan * x for x in state)), 0.002)
    path = core.braking(2.0)
    assert "not finite" in core.fault and np.abs(path[0] - arm.position).max() < 0.02
    assert (np.diff(path, axis=0) >= 0).all() and (path[-1] - path[0]).max() < 0.11
    np.testing.assert_allclose((path[1] - path[0]) / 0.002, arm.velocity, atol=0.4)


def test_a_floating_arm_hands_over_if_it_may_not_carry_its_load():
    arm, core = carrying(3.0), Core(loaded(3.0), max_departure=[1.0], **FLOATING)
    run(core, arm, 0.01)
    assert "max_departure" in core.fault and not core.going
