"""URDF and xacro files as vendors ship them."""

import math

import numpy as np
import pytest
from simulation_support import body, joint

from probdyn_ros import Model, ProbdynError, Robot, read_urdf
from probdyn_ros.cli.main import main
from probdyn_ros.recordings.motion import read_motion

HEAD = '<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">'
ARM = '<link name="base"/>' + body("arm", "$(arg mass)") + joint("a", "continuous", "base", "arm")


def package(folder, name, **files):
    (folder / "urdf").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    for stem, text in files.items():
        (folder / "urdf" / f"{stem}.xacro").write_text(f"{HEAD}{text}</robot>")
    return folder / "urdf"


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    """Its folders are not named as its packages are, and no workspace is sourced."""
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    package(tmp_path / "src" / "other repository" / "parts", "parts_description", body=ARM)
    include = '<xacro:include filename="$(find {})/urdf/{}.xacro"/>'
    files = {
        "arm": include.format("arm_description", "middle"),
        "middle": include.format("parts_description", "body"),
    }
    return package(tmp_path / "src" / "Arm-main", "arm_description", **files) / "arm.xacro"


@pytest.mark.parametrize("arguments", [{"name": "my arm", "mass": 2.5}, ["name:='my arm' mass:=2.5"]])
def test_arguments_are_passed_and_packages_are_found_in_the_checkout(vendor, arguments):
    robot = Robot.from_file(vendor, xacro_arguments=arguments)
    assert robot.parameters[0] == 2.5 and 'name="my arm"' in robot.urdf


def test_a_sourced_workspace_beats_the_checkout(vendor, tmp_path, monkeypatch):
    pytest.importorskip("ament_index_python")
    share = tmp_path / "install" / "share"
    package(share / "parts_description", "parts_description", body=ARM.replace("$(arg mass)", "7"))
    (index := share / "ament_index" / "resource_index" / "packages").mkdir(parents=True)
    (index / "parts_description").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(share.parent))
    assert Robot.from_file(vendor, xacro_arguments={"name": "a", "mass": 1}).parameters[0] == 7


def test_packages_are_found_without_ros(vendor, tmp_path, monkeypatch):
    (tmp_path / "ament_index_python.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert Robot.from_file(vendor, xacro_arguments={"name": "a", "mass": 1}).parameters[0] == 1


def test_the_flag_beats_the_parameter_file(vendor, tmp_path):
    (tmp_path / "arm.yaml").write_text(
        "probdyn: {ros__parameters: {xacro_arguments: ['name:=a', 'mass:=1']}}"
    )
    (tmp_path / "swing.csv").write_text(
        "time,a.position,a.effort\n"
        + "".join(f"{i / 100},{math.sin(i / 50)},{math.cos(i / 9)}\n" for i in range(600))
    )
    words = ["fit", f"{tmp_path}/swing.csv", "--urdf", str(vendor), "--config", f"{tmp_path}/arm.yaml"]
    words += ["--xacro-arg", "mass:=3", "--xacro-arg", "name:=it's mine"]
    assert main([*words, "--out", f"{tmp_path}/m.npz"]) == 0
    assert Model.load(tmp_path / "m.npz").robot.parameters[0] == 3


def test_what_is_missing_is_named(vendor, tmp_path):
    with pytest.raises(ProbdynError, match="argument 'name': give name:=VALUE with --xacro-arg"):
        read_urdf(vendor)
    with pytest.raises(ProbdynError, match="name:=value"):
        read_urdf(vendor, ["name=arm"])
    (tmp_path / "src" / "other repository" / "parts" / "package.xml").unlink()
    with pytest.raises(ProbdynError, match="package 'parts_description': source its workspace"):
        read_urdf(vendor, ["name:=arm"])


def test_a_moment_that_is_negative_by_round_off_is_zero():
    def robot(moment):
        arm = ARM.replace("$(arg mass)", "1").replace('ixx="0.01"', f'ixx="{moment}"')
        return Robot(f'<robot name="r">{arm}</robot>')

    np.testing.assert_array_equal(robot(-5e-20).parameters, robot(0).parameters)
    with pytest.raises(ProbdynError, match="negative moment"):
        robot(-1e-4)


def test_a_small_arm_with_placeholder_limits_works_with_defaults(tmp_path, capsys):
    limit = '<limit lower="-1.5" upper="1.5" effort="1000" velocity="4.8"/>'
    text = '<robot name="small"><link name="l0"/>'
    for index, axis in enumerate(("0 0 1", "0 1 0", "0 1 0", "0 1 0")):
        text += body(f"l{index + 1}", 0.1, (3e-5,) * 3).replace("0.1 0.02 0.05", "0.05 0 0")
        text += joint(f"j{index}", "revolute", f"l{index}", f"l{index + 1}", axis, limit).replace(
            "0.1 0 0.2", "0.1 0 0"
        )
    (urdf := tmp_path / "small.urdf").write_text(text + "</robot>")
    for command in (
        f"excite --seconds 6 --no-collision-check --out {tmp_path}/motion.csv",
        f"simulate {tmp_path}/motion.csv --inertia-error 0.2 --out {tmp_path}/run.csv",
        f"fit {tmp_path}/run.csv --out {tmp_path}/arm.npz",
    ):
        assert main([*command.split(), "--urdf", str(urdf)]) == 0
    output, model = capsys.readouterr(), Model.load(tmp_path / "arm.npz")
    assert not output.err and "hint" not in output.out
    assert np.abs(read_motion(tmp_path / "run.csv", model.robot).effort).max() < 1.5
    assert model.noise_std.max() < 0.02
