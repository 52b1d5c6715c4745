"""What the Python controller does not take on trust: a worse model, and the driver's load."""

import numpy as np
import pytest
from control_support import Loop, arm_urdf, rms, swing
from fault_support import PERIOD, SOUND, START, TRAVEL, moveit_goal, new_arm, suffer

from probdyn_ros import Controller, ControllerSettings, Estimator, ProbdynError, export_urdf
from probdyn_ros.control.status import Status
from probdyn_ros.estimator.gate import Standing


def test_an_estimator_that_starts_again_does_not_drop_the_load():
    loop = Loop(arm_urdf(load=1.5)).start(Status(Standing.CHECKED).added_to(arm_urdf(load=1.5)))
    controller = loop.controller
    with pytest.raises(ProbdynError, match="not yet proven"):
        loop.learn(Status(Standing.UNPROVEN).added_to(arm_urdf()))
    answer = controller.answer
    controller.answer = lambda *given: answer(*given, standing=Standing.UNPROVEN)
    controller.follow(swing())
    assert rms(loop.run(1.5)) < 1e-3 and not controller.fault


@pytest.mark.parametrize("status", ["[]", '{"standing": 9}', '{"payload": [1]}', '{"effort_scale": ["a"]}'])
def test_a_damaged_status_is_refused(status):
    with pytest.raises(ProbdynError, match="status is damaged"):
        Loop().controller.set_model(f"{arm_urdf()}<!-- probdyn status {status} -->")


def started(arm, urdf=None, **settings):
    controller, sample = Controller(arm.robot, ControllerSettings(**settings), PERIOD), arm.step()
    controller.step(sample.stamp, sample.position, sample.velocity)
    if urdf:
        controller.set_model(urdf)
    controller.enable()
    return controller


@pytest.mark.parametrize("told", [0.0, 2.0])
def test_a_load_is_carried_once_whether_or_not_the_driver_has_been_told_of_it(told):
    arm = new_arm(load_mass=2.0)
    estimator = Estimator(arm.robot)
    estimator.set_payload(2.0, (0, 0, 0.05), stamp=0, link=arm.tool.name)
    urdf = Status.of(estimator.model).added_to(export_urdf(estimator.model))
    controller = started(arm, urdf, driver_adds_gravity=True)
    suffer(SOUND, arm, controller.step, 1.0, new_arm(load_mass=told).truth)
    assert np.abs(arm.position - START).max() < 4e-3 and not controller.fault


def test_a_goal_at_full_speed_is_followed_and_the_arm_rests_there():
    arm = new_arm(friction=0.0, damping=0.0)
    controller, goal = started(arm, feedforward="urdf"), moveit_goal(TRAVEL, 2.5, 9.0)
    controller.follow(goal)
    suffer(SOUND, arm, controller.step, goal.time[-1] + 0.5)
    assert np.abs(arm.position - START - TRAVEL).max() < 1e-3 and controller.status == "holding"


@pytest.mark.parametrize("effort", [True, False])
@pytest.mark.parametrize("force", [(0, 30, 0), (-10, -10, -10)])
def test_a_shove_in_motion_is_not_taken_for_late_commands(force, effort):
    arm = new_arm()
    controller = started(arm, feedforward="urdf")
    controller.follow(moveit_goal(np.full(7, 0.8), 0.8, 2.0))
    for pushing, seconds in ((None, 0.5), (np.array(force, float), 0.15), (None, 0.5)):
        arm.tool_force = pushing
        suffer(SOUND._replace(effort=effort), arm, controller.step, seconds)
    assert not controller.fault


@pytest.mark.parametrize("declaration", [0, 7])
def test_a_resting_arm_takes_a_load_only_if_it_is_declared(declaration):
    loop = Loop(arm_urdf(load=0.5)).start(arm_urdf())
    sag = np.abs(loop.run(1.0)[-1]).max()
    loop.learn(Status(Standing.CHECKED, declaration).added_to(arm_urdf(load=0.5)))
    assert np.abs(loop.run(1.2)[-1]).max() / sag == pytest.approx(0 if declaration else 1, abs=0.1)
