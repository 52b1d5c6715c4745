"""`Loop` holds every command of these tests against the effort and slew limits."""

import numpy as np
import pytest
from control_support import JOINTS, POSE, SWING, Loop, arm_urdf, swing

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot

LOADED = arm_urdf(load=1.0)


def moving(**settings):
    loop = Loop(LOADED, **settings).start(learned=LOADED)
    loop.controller.follow(swing())
    loop.run(0.6)
    assert np.abs(loop.velocity).min() > 0.5
    return loop


def assert_comes_to_rest_nearby(loop, distance=0.2):
    before = loop.position
    loop.run(1.2)
    assert np.abs(loop.velocity).max() < 0.01 and np.abs(loop.position - before).max() < distance


def released(loop):
    while (command := loop.controller.release()) is not None:
        loop.note(command)
    return loop.command


def test_it_is_silent_until_enabled_and_starts_with_gravity_support():
    loop = Loop()
    loop.run(0.05)
    assert loop.command is None and loop.controller.request() is None
    with pytest.raises(ProbdynError, match="enable"):
        loop.controller.follow(swing())
    loop.start().run(0.1)
    np.testing.assert_allclose(loop.commands - loop.true.gravity_torque(POSE), 0, atol=1e-9)


def test_it_ramps_in_to_a_reference_that_starts_beside_the_arm():
    loop = Loop().start()
    loop.controller.follow(Trajectory(JOINTS, [0.0, 2.0], [POSE + 0.09] * 2))
    assert np.abs(loop.run(1.0)).max() < 0.01
    np.testing.assert_allclose(loop.position, POSE + 0.09, atol=1e-3)


@pytest.mark.parametrize(
    "reference, reason",
    [
        (lambda q: Trajectory(JOINTS, [0], [q + 0.5]), "distance from the arm is 0.5"),
        (lambda q: swing(q, np.array([0, 2.0, 0, 0]), 5), "position of lift"),
        (lambda q: Trajectory(JOINTS, [0, 9], [q, q], [[0, 1.5, 0, 0], [0] * 4]), "position of lift"),
        (lambda q: Trajectory(JOINTS, [0, 1, 1.001, 2], [q, q, q + 0.1, q + 0.1]), "velocity of turn"),
        (lambda q: Trajectory(JOINTS, [0], [q], [[0] * 4], [[1e9] * 4]), "acceleration"),
        (lambda q: Trajectory(JOINTS[:3], [0], [q[:3]]), "lacks wrist"),
        (lambda q: Trajectory(JOINTS, [0, 0.2, 0.4, 9], [q, q + 0.3, q, q]), "sudden change of velocity"),
        (lambda q: Trajectory(JOINTS, [0, 0.5], [q, q + 0.3], [[0] * 4, [1] * 4]), "last velocity"),
        (lambda q: Trajectory(JOINTS, [0], [q], [[1] * 4], [[20] * 4]), "extrapolated velocity"),
        (lambda q: swing(q, np.array([0, 0.05, 0, 0]), 0.04), "torque of lift"),
    ],
    ids=[
        "far",
        "outside",
        "outside between points",
        "step inside",
        "absurd",
        "joint missing",
        "reverses at speed",
        "ends in motion",
        "stream runs away",
        "too strong",
    ],
)
def test_a_bad_reference_is_refused_and_the_motion_goes_on(reference, reason):
    loop = moving()
    with pytest.raises(ProbdynError, match=reason):
        loop.controller.follow(reference(loop.position))
    assert loop.controller.status.startswith("following; refused: ")
    loop.run(1.0)
    np.testing.assert_allclose(loop.position, POSE + SWING, atol=1e-3)


@pytest.mark.parametrize("offset", [-10, 10**9])
def test_a_trajectory_stamped_by_another_clock_is_refused(offset):
    loop = Loop().start()
    with pytest.raises(ProbdynError, match="joint states' clock"):
        loop.controller.follow(swing(), start=loop.stamp + offset * 10**9)


def test_stopping_brakes_without_a_fault():
    loop = moving()
    loop.controller.stop()
    assert_comes_to_rest_nearby(loop)
    assert loop.controller.status == "holding"


@pytest.mark.parametrize("law", ["pd", "computed_torque"])
@pytest.mark.parametrize("how", ["silent", "nan"])
def test_stale_feedforward_holds_the_pose_with_the_learned_load_and_latches(law, how):
    loop = moving(law=law)
    loop.answering, loop.bias = how == "nan", np.full(4, np.nan)
    loop.run(0.25)
    assert "feedforward is stale" in loop.controller.fault
    loop.controller.set_model(arm_urdf())  # a restarted estimator has forgotten the load
    loop.answering, loop.bias = True, 0.0
    assert_comes_to_rest_nearby(loop)
    assert np.abs(loop.run(0.1)).max() < 1e-3
    with pytest.raises(ProbdynError, match="clear the fault"):
        loop.controller.follow(swing(loop.position, -SWING / 2))
    loop.controller.clear_fault()
    loop.controller.follow(swing(loop.position, -SWING / 2))
    loop.run(0.5)
    assert loop.controller.status == "following"


def test_an_answer_to_someone_elses_request_is_ignored():
    loop = Loop().start()
    for _ in range(150):
        loop.stamp += 2_000_000
        loop.controller.step(loop.stamp, POSE)
        if request := loop.controller.request():
            loop.controller.answer(request.stamp, np.ones(4), position=POSE + 1)
    assert "feedforward is stale" in loop.controller.fault


@pytest.mark.parametrize("end", ["lose_states", "disable"])
def test_the_last_command_is_gravity_support_at_the_last_pose(end):
    loop = moving(max_effort_rate=50)
    getattr(loop.controller, end)()
    np.testing.assert_allclose(
        released(loop), loop.true.gravity_torque(loop.controller.arm.position), atol=1e-9
    )
    assert bool(loop.controller.fault) == (end == "lose_states")


def test_when_the_states_return_it_holds_where_the_arm_is_now():
    loop = moving()
    loop.controller.lose_states()
    released(loop)
    with pytest.raises(ProbdynError, match="still stale"):
        loop.controller.clear_fault()
    loop.position, loop.velocity, loop.stamp = loop.position + 0.4, np.zeros(4), loop.stamp + 10**9
    assert_comes_to_rest_nearby(loop, 0.01)
    assert "stale" in loop.controller.fault


@pytest.mark.parametrize("jump, reason", [(-5, "clock jumped back"), (0.3, "paused")])
def test_a_jump_of_the_clock_ends_the_motion(jump, reason):
    loop = moving()
    loop.stamp += round(jump * 1e9)
    assert_comes_to_rest_nearby(loop)
    assert reason in loop.controller.fault


@pytest.mark.parametrize("value", [np.nan, np.inf, 1.9, 1e300])
def test_one_spoiled_position_is_skipped(value):
    loop = moving()
    loop.report = lambda stamp, q, v, bad=loop.stamp + 2_000_000: (
        stamp,
        np.array([*q[:3], value]) if stamp == bad else q,
        v,
    )
    assert np.abs(loop.run(0.5)[1:]).max() < 2e-3 and loop.controller.fault is None


def test_lasting_nan_counts_as_stale():
    loop = moving()
    last = loop.controller.arm.position
    loop.report = lambda stamp, q, v: (stamp, q * np.nan, v)
    loop.run(0.2)
    assert "not finite" in loop.controller.fault and len(loop.commands) < 50
    np.testing.assert_allclose(loop.command, loop.true.gravity_torque(last), atol=1e-9)


@pytest.mark.parametrize(
    "settings, reason", [({"max_speed": 0.2}, "speed"), ({"max_tracking_error": 0.02}, "tracking error")]
)
def test_a_shove_trips_and_the_arm_is_held(settings, reason):
    loop = Loop(**settings).start()
    loop.push = np.array([0, 25.0, 0, 0])
    loop.run(0.1)
    loop.push = 0.0
    assert reason in loop.controller.fault
    assert_comes_to_rest_nearby(loop)
    loop.controller.disable()
    with pytest.raises(ProbdynError, match="fault is latched"):
        loop.controller.enable()


@pytest.mark.parametrize("law", ["pd", "computed_torque"])
@pytest.mark.parametrize("change", ["urdf", "feedforward", "both", "mode"])
def test_a_change_of_model_is_a_ramp_even_without_the_slew_limit(law, change):
    loop = Loop(law=law, max_effort_rate=1e9).start(learned=LOADED if change == "mode" else None)
    loop.controller.follow(Trajectory(JOINTS, [0, 9], [POSE, POSE + np.array([0.02, 0, 0, 0])]))
    loop.frozen, loop.position = True, POSE + 0.005
    loop.run(0.5)
    before = loop.command
    if change in ("urdf", "both"):
        loop.controller.set_model(LOADED)
    if change in ("feedforward", "both"):
        loop.believed = Robot(LOADED)
    if change == "mode":
        loop.controller.set_feedforward("gravity")
    loop.run(1.0)
    steps = np.abs(np.diff(np.vstack([before, loop.commands]), axis=0))
    assert (steps <= 2 * loop.controller.limits.departure * 0.002 / 0.5).all()
    if change != "urdf":  # there the estimator's feedforward has the last word
        load = Robot(arm_urdf(load=1.0, scale=0)).gravity_torque(POSE)
        assert abs(loop.command - before)[1] == pytest.approx(abs(load[1]), rel=0.2)


def test_the_departure_from_the_urdf_is_capped_whatever_the_estimator_says():
    loop = Loop(max_departure=(1, 2, 0.5, 0.1)).start(learned=arm_urdf(load=30))
    loop.frozen, loop.bias = True, np.array([1e300, -1e9, 1e9, -1e9])
    loop.run(1.5)
    departure = np.abs(loop.commands - loop.true.gravity_torque(POSE))
    np.testing.assert_allclose(departure.max(axis=0), [1, 2, 0.5, 0.1], atol=1e-9)
    loop.controller.disable()
    assert (
        np.abs(released(loop) - loop.true.gravity_torque(POSE)) <= np.array([1, 2, 0.5, 0.1]) + 1e-9
    ).all()


@pytest.mark.parametrize("flagged", [True, False])
def test_a_hand_that_the_estimator_takes_for_a_load_does_not_become_torque(flagged):
    loop = Loop().start()
    if flagged:
        loop.controller.follow(swing(by=SWING / 4, seconds=3))
    loop.run(0.7)
    loop.controller.contact = flagged
    loop.push = -Robot(arm_urdf(load=0.3, scale=0)).gravity_torque(POSE)
    loop.learn(arm_urdf(load=0.3))
    assert np.abs(loop.run(1.0)[-1]).max() > 1e-2
    loop.push = 0.0
    assert np.abs(loop.run(1.0)[-1]).max() < 1e-3 and loop.controller.fault is None


def test_the_urdfs_own_damping_and_friction_are_not_fed_forward():
    commands = []
    for urdf in (arm_urdf(), arm_urdf(friction=10.0)):
        loop = Loop(arm_urdf(), urdf, feedforward="urdf").start()
        loop.controller.follow(swing())
        loop.run(0.6)
        commands.append(loop.commands)
    np.testing.assert_allclose(*commands, atol=1e-9)


def test_a_load_that_the_driver_is_told_of_while_running_does_not_count_twice():
    loop = Loop(LOADED, driver_adds_gravity=True, driver_tool_link="tool").start(learned=LOADED)
    loop.frozen = True
    loop.run(0.8)
    weight = Robot(arm_urdf(load=1.0, scale=0)).gravity_torque(POSE)
    np.testing.assert_allclose(loop.command, weight, atol=1e-6)
    loop.controller.set_driver_tool(1.0, (0.01, 0, 0))
    loop.run(0.1)
    np.testing.assert_allclose(loop.command, 0, atol=1e-6)
    with pytest.raises(ProbdynError, match="driver_tool_link"):
        loop.controller.set_driver_tool(1.0, link="hand")


def test_a_learned_urdf_of_another_arm_is_refused():
    with pytest.raises(ProbdynError, match="another geometry"):
        Loop().controller.set_model(arm_urdf().replace('xyz="0 0 0.35"', 'xyz="0 0 0.4"'))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_bad_input_breaks_the_limits(seed):
    random = np.random.default_rng(seed)
    loop = Loop(law=("pd", "computed_torque")[seed % 2], max_stiffening=3).start()
    loop.frozen = True

    def spoiled(values):
        junk = random.choice([np.nan, np.inf, -1e308, 1e12, 0.0, 3.0], 4)
        return np.where(random.random(4) < 0.03, junk, values)

    loop.report = lambda t, q, v: (
        t + int(random.choice([0] * 97 + [-t, 10**18, -1])),
        spoiled(q),
        spoiled(v),
    )
    sent = 0
    for _ in range(150):
        loop.bias, loop.std = spoiled(np.zeros(4)), spoiled(np.ones(4))
        try:
            loop.controller.clear_fault()
            loop.controller.follow(Trajectory(JOINTS, [0], [spoiled(POSE)], [spoiled(np.zeros(4))]))
        except ProbdynError:
            pass
        loop.run(0.01)
        sent += len(loop.commands)
    assert sent > 600
