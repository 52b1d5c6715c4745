"""The Python controller through the table of faults."""

import re

import numpy as np
import pytest
from fault_support import CASES, SOUND, following, new_arm, reversals, suffer, swing

from probdyn_ros import ProbdynError


@pytest.mark.parametrize("name", CASES)
def test_a_fault_ends_with_a_resting_arm(name):
    arm, case = new_arm(), CASES[name]
    controller = following(arm, case)
    speeds = suffer(case, arm, controller.step)
    assert speeds.max() < 6 and speeds[-50:].max() < 0.01 and arm.holding
    assert re.search(case.reason, controller.fault)
    with pytest.raises(ProbdynError):
        controller.follow(swing(arm, 0.0))


@pytest.mark.parametrize("case", [SOUND, SOUND._replace(velocity=False), SOUND._replace(late=0.002)])
def test_noisy_sensors_and_a_wrong_urdf_trip_nothing(case):
    arm = new_arm(inertia_error=0.2, position_noise=2e-5, velocity_noise=0.02)
    controller = following(arm, case)
    suffer(case, arm, controller.step)
    assert controller.status == "holding" and np.abs(arm.velocity).max() < 0.1


def test_joints_that_stick_as_the_reference_turns_round_trip_nothing():
    for arm, motion in reversals():
        controller = following(arm, SOUND)
        controller.follow(motion)
        suffer(SOUND, arm, controller.step)
        assert controller.status == "holding"
