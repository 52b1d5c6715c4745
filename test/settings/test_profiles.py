import pytest
import yaml

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.resources import resource
from probdyn_ros.control.controller import Controller
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.config_file import read_settings
from probdyn_ros.settings.controller import ControllerSettings

PROFILES = ["universal_robots", "franka", "kinova_gen3", "kuka_lbr"]


def chosen(name, folder):
    """The profile as a user has it once the efforts are said to be torques."""
    file = yaml.safe_load(resource("config", f"{name}.yaml").read_text())
    estimator, controller = (
        file[f"/**/{node}"]["ros__parameters"] for node in ("probdyn", "probdyn_controller")
    )
    if name == "universal_robots":
        estimator["effort_scale"] = 1.0
    (folder / "profile.yaml").write_text(yaml.safe_dump(file))
    controller.pop("command_topic", None)
    return estimator, read_settings(folder / "profile.yaml"), ControllerSettings.from_mapping(controller)


@pytest.mark.parametrize("name", PROFILES)
def test_both_sections_load_and_agree_on_the_arm_and_its_driver(name, tmp_path):
    given, estimator, controller = chosen(name, tmp_path)
    assert estimator.joints == controller.joints
    unless_given = ControllerSettings(
        **{key: value for key, value in given.items() if key.startswith("driver_")}
    )
    for key in vars(controller):
        assert not key.startswith("driver_") or getattr(unless_given, key) == getattr(controller, key)


def test_the_universal_robots_profile_makes_the_user_choose_currents_or_torques():
    with pytest.raises(ProbdynError, match=r"effort_scale.*torques.*currents"):
        read_settings(resource("config", "universal_robots.yaml"))


@pytest.mark.parametrize("name, folder", [("universal_robots", "ur10e"), ("franka", "panda")])
def test_an_arm_whose_driver_adds_gravity_is_held_with_no_torque(name, folder, recordings, tmp_path):
    _, _, settings = chosen(name, tmp_path)
    urdf = (recordings / folder / "robot.urdf").read_text().replace("fer_", "fr3_")
    controller = Controller(Robot(urdf, settings.joints), settings, 0.002)
    pose = [0.3, -1.0, 0.5, -1.0, 0.5, 1.0, 0.0][: len(settings.joints)]
    controller.step(1, pose)
    controller.enable()
    assert controller.step(2_000_001, pose) == pytest.approx(0, abs=1e-9)
