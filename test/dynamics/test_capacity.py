"""Loads that an arm could carry, and those that it could not."""

import re

import numpy as np
import pytest

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.resources import resource
from probdyn_ros.control.driver import Driver
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.settings.controller import DriverSettings

TEXT = resource("urdf", "seven_joint.urdf").read_text()
ARMS = {
    "as it is": Robot(TEXT),
    "without gravity": Robot(TEXT, gravity=(0, 0, 0)),
    "without limits": Robot(re.sub(r'effort="\d+"', 'effort="0"', TEXT)),
    "with placeholders": Robot(re.sub(r'effort="\d+"', 'effort="1"', TEXT)),
}


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize(
    "load",
    [
        (1500.0,),
        (1e60,),
        (1e308, (1.0, 1.0, 1.0)),
        (2.0, (0, 0, 120.0)),
        (0.0, (1e200, 0, 0)),
        (2.0, (0, 0, 0.1), 4e4 * np.eye(3)),
        (2.0, (0, 0, 0.1), 1.7e308 * np.eye(3)),
    ],
    ids=["grams", "huge", "overflow", "millimetres", "far", "g·cm²", "huge inertia"],
)
def test_an_absurd_load_is_refused_and_changes_nothing(arm, load):
    estimator = Estimator(ARMS[arm])
    with pytest.raises(ProbdynError, match="in kg, m and kg·m²"):
        estimator.set_payload(*load)
    assert estimator.model.payload.mass == 0


@pytest.mark.parametrize("arm", ARMS)
def test_a_usual_load_is_taken_whatever_the_urdf_leaves_out(arm):
    tool = Estimator(ARMS[arm]).model.regressor.mount
    assert tool.declared(5.0, (0, 0, 0.1), 0.02 * np.eye(3)).mean[0] == 5


def test_the_bound_follows_the_effort_limits():
    stronger = Robot(re.sub(r'effort="(\d+)"', r'effort="\g<1>0"', TEXT))
    assert Estimator(stronger).model.regressor.mount.declared(100.0, (0, 0, 0.1), None).mean[0] == 100
    with pytest.raises(ProbdynError, match="cannot carry a payload of 100 kg"):
        Estimator(Robot(TEXT)).set_payload(100.0, (0, 0, 0.1))


@pytest.mark.parametrize(
    ("arm", "rated"), [("panda", 3), ("ur10e", 12.5), ("ur3", 3), ("kinova_gen3", 4), ("kuka_kr300", 300)]
)
def test_real_arms_take_their_rated_load_but_not_its_grams(recordings, arm, rated):
    tool = Estimator(Robot.from_file(recordings / arm / "robot.urdf")).model.regressor.mount
    assert tool.declared(rated, tool.tip, None).mean[0] == pytest.approx(rated)
    with pytest.raises(ProbdynError, match="cannot carry"):
        tool.declared(1000 * rated, tool.tip, None)


@pytest.mark.parametrize(("mass", "height"), [(1500.0, 0.1), (2.0, 120.0)])
def test_the_drivers_tool_is_held_to_the_same_bound(mass, height):
    robot = Robot(TEXT)
    settings = DriverSettings(
        driver_adds_gravity=True,
        driver_tool_mass=mass,
        driver_tool_center=(0, 0, height),
        driver_tool_link=robot.links[-1],
    )
    with pytest.raises(ProbdynError, match="cannot carry a 'driver_tool_mass'"):
        Driver(robot, settings)
