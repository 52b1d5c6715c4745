"""The same cases for the Python controller and the C++ one, so that they cannot drift apart.

test_reflex.py has their hits.
"""

import re
from itertools import groupby

import numpy as np
import pytest
from fault_support import CASES, PERIOD, SOUND, START, new_arm, reversals, suffer, swing

from probdyn_ros import Controller, ControllerSettings, Model
from probdyn_ros.control.controller import Activity
from probdyn_ros.control.fault import Cause
from probdyn_ros.control.trajectory import Trajectory


class Python:
    """The Python controller behind the C++ one's interface. It streams `reference(time)` as that is given."""

    def __init__(self, robot, reference, **settings):
        settings = ControllerSettings.from_mapping({"feedforward": "urdf", **settings})
        self.controller, self.reference = Controller(robot, settings, PERIOD), reference
        self.clear_fault, self.commands = self.controller.clear_fault, []

    fault = property(lambda self: self.controller.fault or "")
    activity = property(lambda self: self.controller.activity)

    def step(self, stamp, position, velocity, effort=None):
        controller = self.controller
        if not controller.enabled:
            controller.step(stamp - 1, position, velocity)
            controller.enable()
        if not controller.fault and (point := self.reference(stamp / 1e9)) is not None:
            controller.follow(
                Trajectory(controller.robot.joints, [0], *([row] for row in point)), stamp, True
            )
        if (command := controller.step(stamp, position, velocity, effort)) is not None:
            self.commands.append(command)
        return command


def realtime(robot, reference, **settings):
    from realtime_support import GAINS, Core

    return Core(Model.from_urdf(robot), reference, **GAINS | settings)


@pytest.fixture(params=[Python, pytest.param(realtime, marks=pytest.mark.realtime)], ids=["python", "c++"])
def kind(request):
    return request.param


def cause_of(controller):
    """The cause whose words the fault has, so the two must also say the same."""
    (cause,) = [each for each in Cause if re.fullmatch(each.value.format(joint=r"\w+"), controller.fault)]
    return cause


def still(_):
    return None


@pytest.mark.parametrize("name", CASES)
def test_when_feedback_fails_it_hands_over_and_the_arm_comes_to_rest(kind, name):
    arm, case = new_arm(), CASES[name]
    controller = kind(arm.robot, swing(arm, case.travel).sample)
    speeds = suffer(case, arm, controller.step)
    assert speeds.max() < 6 and speeds[-50:].max() < 0.01 and arm.holding
    assert cause_of(controller) in case.causes and controller.activity is Activity.INACTIVE
    steps = np.abs(np.diff(controller.commands, axis=0))
    assert (steps <= arm.robot.effort_limit * PERIOD / 0.05 + 1e-9).all()


@pytest.mark.parametrize("case", [SOUND, SOUND._replace(velocity=False), SOUND._replace(late=0.002)])
def test_noisy_sensors_and_a_wrong_urdf_trip_nothing(kind, case):
    arm = new_arm(inertia_error=0.2, position_noise=2e-5, velocity_noise=0.02)
    controller = kind(arm.robot, swing(arm, case.travel).sample)
    suffer(case, arm, controller.step)
    assert not controller.fault and np.abs(arm.velocity).max() < 0.1


def test_joints_that_stick_as_the_reference_turns_round_trip_nothing(kind):
    for arm, motion in reversals():
        controller = kind(arm.robot, motion.sample)
        suffer(SOUND, arm, controller.step)
        assert not controller.fault


def test_it_holds_then_follows_and_holds_again_after_its_reference_stops(kind):
    arm, activities = new_arm(), []
    motion = swing(arm, 0.8).sample
    controller = kind(arm.robot, lambda time: motion(time - 0.2) if 0.2 < time < 0.8 else None)

    def control(*state):
        command = controller.step(*state)
        activities.append(controller.activity)
        return command

    suffer(SOUND, arm, control)
    np.testing.assert_allclose(controller.commands[0], arm.robot.gravity_torque(START), atol=0.01)
    assert [each for each, _ in groupby(activities)] == [
        Activity.HOLDING,
        Activity.FOLLOWING,
        Activity.HOLDING,
    ]
    assert cause_of(controller) is Cause.REFERENCE_LOST and np.abs(arm.velocity).max() < 0.01
    controller.clear_fault()
    suffer(SOUND, arm, controller.step, 0.2)
    assert not controller.fault and controller.activity is Activity.HOLDING


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"max_speed": [0.3]}, Cause.SPEED), ({"max_tracking_error": [0.01]}, Cause.TRACKING)],
)
def test_a_shove_trips_and_the_arm_is_held(kind, limit, cause):
    arm = new_arm()
    controller = kind(arm.robot, still, **limit)
    for force, seconds in ((np.array([0.0, 30.0, 0.0]), 0.1), (None, 1.5)):
        arm.tool_force = force
        suffer(SOUND, arm, controller.step, seconds)
    assert cause_of(controller) is cause and controller.activity is Activity.HOLDING
    assert np.abs(arm.velocity).max() < 0.01


@pytest.mark.parametrize(("seconds", "is_fault"), [(PERIOD, False), (0.2, True)])
def test_one_state_that_is_not_finite_is_skipped_and_more_end_in_gravity_support(kind, seconds, is_fault):
    arm = new_arm()
    controller = kind(arm.robot, swing(arm, 0.8).sample)
    suffer(SOUND, arm, controller.step, 0.6)
    last = arm.position
    suffer(SOUND, arm, lambda stamp, *state: controller.step(stamp, *np.nan * np.array(state)), seconds)
    if is_fault:
        assert cause_of(controller) is Cause.STATES_INVALID and controller.activity is Activity.INACTIVE
        np.testing.assert_allclose(controller.commands[-1], arm.robot.gravity_torque(last), atol=0.1)
    else:
        suffer(SOUND, arm, controller.step, 0.2)
        assert not controller.fault and controller.activity is Activity.FOLLOWING


@pytest.mark.realtime
def test_with_the_same_gains_they_move_the_arm_alike():
    from realtime_support import GAINS

    paths = []
    for kind in (Python, realtime):
        arm, path = new_arm(inertia_error=0.2), []
        controller = kind(arm.robot, (motion := swing(arm, 0.8)).sample, **GAINS)
        for _ in range(15):
            suffer(SOUND, arm, controller.step, 0.1)
            path.append(arm.position - motion.sample(arm.time).position)
        paths.append(np.array(path))
    assert np.abs(paths[0] - paths[1]).max() < 0.1 * np.abs(paths[0]).max()
