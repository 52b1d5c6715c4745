import numpy as np
import pytest
from control_support import JOINTS, POSE, SWING, Loop, arm_urdf, rms, swing

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.controller import Controller
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import ControllerSettings

LAWS = ["pd", "computed_torque"]
TRUE = arm_urdf(load=1.0, scale=1.2, friction=0.3)


def tracking_error(true, **settings):
    loop = Loop(true, **settings).start(learned=true)
    loop.controller.follow(swing())
    error = rms(loop.run(1.5))
    assert loop.controller.fault is None
    return error


@pytest.mark.parametrize("law", LAWS)
def test_learned_feedforward_tracks_far_better_than_the_urdfs(law):
    learned = tracking_error(TRUE, law=law)
    assert learned < 1e-3
    assert learned < tracking_error(TRUE, law=law, feedforward="urdf") / 20


def test_gravity_alone_tracks_worse_than_the_whole_of_a_right_urdf():
    assert (
        tracking_error(arm_urdf(), feedforward="urdf") < tracking_error(arm_urdf(), feedforward="gravity") / 5
    )


def test_given_gains_are_plain_pd_in_the_order_of_the_joints_setting():
    stiffness, damping = np.array([40.0, 30, 20, 10]), np.array([4.0, 3, 2, 1])
    loop = Loop(joints=JOINTS[::-1], stiffness=stiffness[::-1], damping=damping[::-1]).start()
    loop.frozen = True
    loop.position, loop.velocity = POSE + 0.01, np.full(4, 0.1)
    loop.run(0.1)
    np.testing.assert_allclose(
        loop.command, loop.true.gravity_torque(POSE) - 0.01 * stiffness - 0.1 * damping
    )


def test_computed_torque_is_inverse_dynamics_of_the_pd_acceleration():
    true = arm_urdf(scale=1.2)
    loop = Loop(law="computed_torque", stiffness=0, damping=0, natural_frequency=10).start(learned=true)
    loop.frozen = True
    loop.position, loop.velocity = POSE + 0.02, np.array([0.3, -0.2, 0.4, 0.1])
    loop.run(0.1)
    wanted = -100 * 0.02 - 20 * loop.velocity
    np.testing.assert_allclose(
        loop.command, Robot(true).torque(loop.position, loop.velocity, wanted), atol=1e-9
    )


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("period", [0.001, 0.004, 0.01])
@pytest.mark.parametrize("pose", [np.zeros(4), POSE])
def test_default_gains_settle_a_lighter_arm_without_friction(law, period, pose):
    true = arm_urdf(scale=0.75)
    loop = Loop(true, period=period, pose=pose, law=law, max_stiffening=4).start(learned=true)
    loop.std += 100
    loop.run(0.5)
    loop.velocity += 0.2
    loop.run(1.2)
    assert np.abs(loop.velocity).max() < 2e-3 and loop.controller.fault is None


@pytest.mark.parametrize("law", LAWS)
def test_a_dropped_load_leaves_the_loop_stable_and_tracking_recovers(law):
    loaded = arm_urdf(load=1.0)
    unbraked = arm_urdf().replace('velocity="3"', 'velocity="30"')  # the light wrist flicks up
    loop = Loop(loaded, unbraked, law=law).start(learned=loaded)
    loop.controller.follow(swing(seconds=3))
    loop.run(0.5)
    loop.true, loop.controller.contact = Robot(arm_urdf()), True
    during = loop.run(1.0)
    loop.learn(arm_urdf())
    loop.controller.contact = False
    loop.run(1.0)
    assert rms(loop.run(0.4)) < rms(during) / 20 and loop.controller.fault is None


def deflection(loop):
    loop.push = np.array([2.0, 2.0, 0, 0])
    return abs(loop.run(1.0)[-1, 1])


def test_feedback_stiffens_within_its_bound_where_unsure_but_not_in_a_contact():
    loops = [Loop(max_stiffening=2).start() for _ in range(3)]
    sure, unsure, touched = loops
    unsure.std = touched.std = np.full(4, 1e3)
    touched.run(0.6)
    touched.controller.contact = True
    sure, unsure, touched = map(deflection, loops)
    assert 0.49 * sure < unsure < 0.7 * sure
    assert touched == pytest.approx(sure, rel=1e-3)


def test_the_drivers_gravity_and_tool_are_left_out_and_the_learned_load_stays_in():
    tool = {"driver_tool_mass": 0.4, "driver_tool_link": "tool", "driver_tool_center": (0.01, 0, 0)}
    loaded = arm_urdf(load=1.0)
    loop = Loop(loaded, driver_adds_gravity=True, **tool).start(learned=loaded)
    loop.driver = Robot(arm_urdf(load=0.4)).gravity_torque
    assert rms(loop.run(0.2)) < 1e-9
    rest_of_load = Robot(arm_urdf(load=0.6, scale=0)).gravity_torque(POSE)
    np.testing.assert_allclose(loop.command, rest_of_load, atol=1e-6)


def test_the_drivers_own_urdf_is_what_is_left_out(tmp_path):
    (tmp_path / "driver.urdf").write_text(arm_urdf(scale=0.9))
    loop = Loop(driver_adds_gravity=True, driver_urdf=str(tmp_path / "driver.urdf")).start()
    loop.run(0.002)
    np.testing.assert_allclose(loop.command, 0.1 * loop.true.gravity_torque(POSE), atol=1e-9)


def test_the_drivers_shares_of_friction_are_left_out():
    def command(**shares):
        loop = Loop(stiffness=0, damping=0, **shares).start(learned=arm_urdf(friction=1.0))
        loop.frozen = True
        loop.controller.follow(swing(by=np.full(4, 0.25), seconds=0.5))
        loop.run(0.25)
        return loop.command, loop.controller.setpoint.velocity, loop.believed

    whole, velocity, robot = command()
    less, _, _ = command(driver_coulomb_share=0.7, driver_viscous_share=0.9)
    np.testing.assert_allclose(whole - less, 0.7 * robot.friction + 0.9 * robot.damping * velocity, atol=1e-6)


def test_a_continuous_joint_crosses_the_wrap_and_takes_a_reference_from_any_turn():
    pose = np.array([3.0, *POSE[1:]])
    loop = Loop(pose=pose).start()
    loop.report = lambda stamp, q, v: (stamp, (q + np.pi) % (2 * np.pi) - np.pi, v)
    loop.controller.follow(swing(pose - [4 * np.pi, 0, 0, 0]))
    assert np.abs(loop.run(1.6)).max() < 2e-3
    np.testing.assert_allclose(loop.position, pose + SWING, atol=1e-3)


def test_it_tracks_without_a_reported_velocity():
    loop = Loop().start()
    loop.report = lambda stamp, q, v: (stamp, q, None)
    loop.controller.follow(swing())
    assert np.abs(loop.run(1.5)).max() < 2e-3


def test_a_stamped_trajectory_waits_for_its_start():
    loop = Loop().start()
    loop.controller.follow(swing(), start=loop.stamp + 300_000_000)
    loop.run(0.8)
    np.testing.assert_allclose(loop.controller.setpoint, swing().sample(0.5), atol=1e-6)


def stream(loop, seconds):
    for time in np.arange(0, seconds, 0.02):
        loop.controller.follow(Trajectory(JOINTS, [0], *([row] for row in swing().sample(time))))
        loop.run(0.02)


def test_a_stream_is_followed_and_may_end_at_rest():
    loop = Loop().start()
    stream(loop, 1.56)
    loop.run(0.4)
    np.testing.assert_allclose(loop.position, POSE + SWING, atol=2e-3)
    assert loop.controller.status == "holding"


def test_a_stream_that_stops_in_mid_motion_trips():
    loop = Loop().start()
    stream(loop, 0.7)
    loop.run(1.2)
    assert "stopped in mid-motion" in loop.controller.fault and np.abs(loop.velocity).max() < 1e-2


@pytest.mark.parametrize(
    "urdf, period, reason, fix",
    [
        (arm_urdf(effort=(60, 60, 0, 8)), 0.002, "roll no effort limit.*max_effort", {"max_effort": 30}),
        (arm_urdf(scale=0), 0.002, "no inertia.*rotor_inertia", {"rotor_inertia": 0.1}),
        (arm_urdf(scale=0), 0.002, "no inertia.*stiffness", {"stiffness": 10, "damping": 1}),
        (arm_urdf(), 1 / 30, "too slowly.*state_timeout", {"state_timeout": 0.1}),
    ],
    ids=["effort", "rotors", "gains", "rate"],
)
def test_what_is_missing_is_named_with_a_fix_that_works(urdf, period, reason, fix):
    with pytest.raises(ProbdynError, match=reason):
        Controller(Robot(urdf), ControllerSettings(), period)
    controller = Controller(Robot(urdf), ControllerSettings(**fix), period)
    controller.step(1, POSE)
    controller.enable()
    controller.step(2, POSE)
    assert np.isfinite(controller.step(3, POSE)).all()
