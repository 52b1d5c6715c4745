"""One table of hits for both controllers, against MuJoCo. `-s` prints figures."""

from itertools import islice

import numpy as np
import pytest
from contact_support import CYCLE, Felt, drive, gains, pick_and_place, picks, towards_the_post
from fault_support import SOUND, START, new_arm, suffer
from mujoco_support import SENSORED, Scene, build, taught  # noqa: F401

from probdyn_ros import ProbdynError, fit, random_motion, track


@pytest.fixture(params=["python", pytest.param("c++", marks=pytest.mark.realtime)])
def kind(request):
    if request.param == "python":
        return Felt
    from realtime_support import Core

    def core(model, motion=None, start=0.0, **settings):
        return Core(model, lambda time: motion and motion.sample(time - start), **settings)

    return core


def hitting(kind, build=SENSORED, soft=None, **settings):
    scene = Scene(build=build, period=CYCLE, post=0.08, soft=soft)
    return scene, kind(taught(build), towards_the_post(scene), 1.3, **gains(build), **settings)


def holding(kind, **settings):
    scene = Scene(period=CYCLE)
    controller = kind(taught(), **gains(SENSORED), **settings)
    drive(scene, controller, 0.6)
    return scene, controller


def pushed(scene, controller, force, seconds):
    """Return how far the tool goes."""
    before, scene.hand = scene.tool, np.array(force, float)
    drive(scene, controller, seconds)
    return scene.tool - before


def default_force(build):
    return 2 * taught(build).regressor.mount.usual_force


@pytest.mark.parametrize("soft", [None, 3000.0], ids=["hard", "padded"])
def test_at_a_post_it_acts_at_once_and_stops_pushing(kind, build, soft):
    scene, controller = hitting(kind, build, soft)
    log = drive(scene, controller, 2.0)
    # The estimator's wrench is smoother, and misses a bounce of a few milliseconds.
    over = log.force[: log.at(log.acted) + 1] > default_force(build)
    delay = CYCLE * (over.sum() if kind is Felt else len(over) - over.argmax())
    later = log.force[log.at(log.acted + 0.5) :].max()
    print(f"\n{1e3 * delay:.0f} ms, at most {log.force.max():.0f} N, later {later:.1f} N")
    assert controller.fault.startswith("reflex") and over.any()
    # Against the pad the force rises so slowly that each newton of error costs over 2 ms.
    assert delay <= (0.05 if kind is Felt else 0.02 if soft else 0.01) and later < 15
    assert np.abs(scene.data.qvel).max() < 0.02


def test_a_declared_pick_and_place_at_full_speed_does_not_trip_it(kind, build):
    scene, controller = Scene(build=build, period=CYCLE), kind(taught(build), **gains(build))
    pick_and_place(scene, controller, islice(picks(scene, seed=0), 4), default_force(build) / 20)
    assert not controller.fault


def test_backing_off_goes_further_from_the_post_than_holding(kind):
    gaps = []
    for reaction in ("hold", "back_off"):
        log = drive(*hitting(kind, reflex_reaction=reaction), 2.0)
        gaps.append(log.tool[:, 1].max() - log.tool[-1, 1])
    assert 0 < 1.5 * gaps[0] < gaps[1] < 0.15


@pytest.mark.parametrize("reaction", ["hold", "float"])
def test_after_a_hit_a_hand_moves_the_arm_for_good_only_if_it_floats(kind, reaction):
    scene, controller = hitting(kind, reflex_reaction=reaction)
    drive(scene, controller, 1.8)
    gone = pushed(scene, controller, (0, -20, 0), 0.7) + pushed(scene, controller, (0, 0, 0), 1.0)
    assert gone[1] < -0.1 if reaction == "float" else np.linalg.norm(gone) < 0.03
    assert controller.fault.startswith("reflex") and np.abs(scene.data.qvel).max() < 0.02


def test_an_arm_does_not_float_with_what_may_be_a_load(kind):
    scene, controller = holding(kind, reflex_reaction="float", reflex_force=20.0)
    assert -0.15 < pushed(scene, controller, (0, 0, -30), 2.0)[2] < 0
    assert controller.fault.startswith("reflex") and np.abs(scene.data.qvel).max() < 0.02


def test_whoever_presses_on_purpose_raises_the_force_while_it_runs(kind):
    scene, controller = holding(kind)
    controller.set_reflex(reflex_force=120.0)
    pushed(scene, controller, (0, 0, 80), 0.5)
    assert not controller.fault
    controller.set_reflex(reflex_force=60.0)
    drive(scene, controller, 0.05)
    assert "'reflex_force'" in controller.fault


def test_by_default_the_python_controller_waits_until_a_force_is_beyond_doubt():
    for settings, std, acts in (({}, 3.0, True), ({}, 30.0, False), ({"reflex_force": 55.0}, 30.0, True)):
        scene, felt = holding(Felt, **settings)
        felt.controller.feel([0, 70, 0], std**2 * np.eye(3), np.ones(7))
        drive(scene, felt, CYCLE)
        assert bool(felt.fault) == acts


def test_giving_way_from_a_standstill_is_not_taken_for_states_that_repeat(kind):
    teacher, arm = (new_arm(inertia_error=0.3, position_noise=0.0, velocity_noise=0.0) for _ in range(2))
    model = fit([track(teacher, random_motion(arm.robot, 15, center=START)).samples()], arm.robot)
    controller = kind(model, reflex_force=120.0, **gains(SENSORED))
    suffer(SOUND, arm, controller.step, 0.5)
    arm.tool_force = np.array([0.0, 70.0, 0.0])
    suffer(SOUND, arm, controller.step, 1.5)
    assert not arm.velocity.any() and not controller.fault
    controller.set_reflex(reflex_force=40.0)
    suffer(SOUND, arm, controller.step, 0.1)
    assert controller.fault.startswith("reflex") and "repeat" not in controller.fault


def test_a_joints_own_threshold_names_it(kind):
    scene, controller = holding(kind, reflex_torque=[5.0, 0, 0, 0, 0, 0, 0])
    pushed(scene, controller, (0, 0, 25), 0.3)
    assert not controller.fault
    pushed(scene, controller, (0, 25, 0), 0.3)
    assert "joint1 was over 'reflex_torque'" in controller.fault


def test_once_cleared_it_stays_where_it_is_and_acts_again(kind):
    scene, controller = holding(kind)
    for _ in range(2):
        pushed(scene, controller, (0, 80, 0), 0.15)
        pushed(scene, controller, (0, 0, 0), 1.0)
        assert controller.fault.startswith("reflex")
        controller.clear_fault()
        assert np.linalg.norm(pushed(scene, controller, (0, 0, 0), 0.7)) < 0.005 and not controller.fault


@pytest.mark.parametrize(
    "name, value",
    [
        ("reflex_force", -1.0),
        ("reflex_torque", [-1.0]),
        ("reflex_torque", [1.0, 2.0]),
        ("reflex_reaction", "flee"),
    ],
)
def test_a_bad_setting_is_refused_by_its_name_and_changes_nothing(kind, name, value):
    scene, controller = holding(kind, reflex_force=20.0)
    with pytest.raises(ProbdynError, match=name):
        controller.set_reflex(**{name: value})
    pushed(scene, controller, (0, 30, 0), 0.3)
    assert controller.fault.startswith("reflex")
