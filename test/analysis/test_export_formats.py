"""MJCF as MuJoCo sees it, YAML as xacro does, and what a URDF loses."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pinocchio as pin
import pytest
import yaml
from analysis_support import URDFS, believing, learned, random_states
from cell_support import TWO_ARMS
from export_support import JOINTS, URDF, MuJoCo, diagonal, export
from simulation_support import LINKAGE

from probdyn_ros import Model, Robot, physical_model, read_urdf
from probdyn_ros.cli.main import main
from probdyn_ros.estimator.projection import Holds
from probdyn_ros.inference.gaussian import Z_95

ROTOR, SPRING, REST = np.array([0.8, 0.3]), np.array([5.0, 0.0]), 0.7
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture(scope="module")
def geared():
    """A model whose every term has a place in MJCF."""
    model = learned("two_link")[0]
    others = {name: 0.0 for name in model.regressor.slices if name != "links"}
    drives = {"rotor": ROTOR, "viscous": [0.5, 0.2], "coulomb": [1.5, 0.4], "spring": SPRING}
    drives["offset"] = -SPRING * REST
    return believing(model, links=1.2 * model.robot.parameters, **others | drives)


def test_mujoco_needs_the_learned_torque(geared, tmp_path):
    arm = MuJoCo(export(geared, tmp_path, "mjcf"), geared.robot.joints)
    for position, velocity, acceleration in zip(*random_states(geared.robot, 10), strict=True):
        state = position, velocity + 0.2 * np.sign(velocity), acceleration
        np.testing.assert_allclose(arm.torque(*state), geared.torque(*state).mean, atol=0.03)
    np.testing.assert_allclose(arm.model.dof_armature, ROTOR, rtol=0.02)
    assert arm.model.qpos_spring[0] == pytest.approx(REST, abs=0.01) and arm.model.nu == 2


def test_the_mjcf_holds_still_under_its_friction_and_has_a_site_at_the_tool(geared, tmp_path):
    arm, pose = MuJoCo(export(geared, tmp_path, "mjcf"), geared.robot.joints), np.array([0.5, -0.4])
    for share, slides in ((0.9, False), (1.2, True)):
        arm.data.qpos[:], arm.data.qvel[:] = pose, 0
        arm.data.ctrl[:] = arm.torque(pose, 0 * pose, 0 * pose) + share * arm.model.dof_frictionloss
        arm.api.mj_forward(arm.model, arm.data)
        site = arm.data.site(geared.payload.link).xpos.copy()
        arm.api.mj_step(arm.model, arm.data, round(10 / arm.model.opt.timestep))
        assert (np.abs(arm.data.qpos - pose).max() > 1e-3) == slides
    model = pin.buildModelFromXML(geared.robot.urdf)
    pin.framesForwardKinematics(model, data := model.createData(), pose)
    np.testing.assert_allclose(site, data.oMf[model.nframes - 1].translation, atol=1e-9)


def test_each_branch_has_a_site(tmp_path):
    arm = MuJoCo(export(Model.from_urdf(Robot(TWO_ARMS)), tmp_path, "mjcf"), ())
    assert {arm.model.site(index).name for index in range(arm.model.nsite)} == {"left4", "right4"}


def test_the_mjcf_says_whose_inertia_is_too_uncertain(geared, tmp_path, caplog):
    assert "uncertain" not in export(geared, tmp_path, "mjcf").read_text() + caplog.text
    covariance, second = geared.belief.covariance.copy(), geared.regressor.names.index("joint2.rotor")
    covariance[second, second] = 0.5**2
    path = export(believing(geared, covariance), tmp_path, "mjcf")
    for said in (caplog.text, ET.parse(path).find("custom/text").get("data")):
        assert "the inertia of 'joint2' is too uncertain" in said
    assert MuJoCo(path, ()).model.ntext == 1


@pytest.mark.parametrize("kind", ["urdf", "mjcf"])
def test_exported_draws_are_the_librarys_one_to_a_file(kind, tmp_path):
    model, pose = learned("two_link")[0], np.array([0.5, -0.4])
    paths = sorted(export(model, tmp_path, kind, "--draws", "20", "--seed", "3").iterdir())
    for path, draw in zip(paths, model.draw(20, seed=3), strict=True):
        if kind == "urdf":
            found, physical = Robot.from_file(path).gravity_torque(pose), physical_model(draw)
        else:
            found = MuJoCo(path, model.robot.joints).torque(pose, 0 * pose, 0 * pose)
            physical = physical_model(draw, Holds.SPRINGS)
        springs = physical.stiffness * (pose - physical.spring_rest)
        wanted = model.robot.copy(physical.parameters).gravity_torque(pose) + springs
        np.testing.assert_allclose(found, wanted, atol=1e-4)
        # In a learned pose, what the format has no place for must be too small for the sensors to show.
        assert (np.abs(found - draw.gravity_torque(pose)) < Z_95 * model.noise_std).all()


def test_draws_that_cannot_be_written_are_refused_and_nothing_is_lost(geared, tmp_path, capsys):
    folder = export(geared, tmp_path, "urdf", "--draws", "2")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}
    for flags, cause in (
        (["--draws", "1"], "draw_0002.urdf would be left"),
        (["--draws", "0"], "count of draws"),
        (["--draws", "1000000"], "count of draws"),
        (["--draws", "2", "--seed", "-1"], "seed"),
        (["--draws", "2", "--format", "snapshot"], "urdf or mjcf"),
        (["--draws", "2", "--out", str(tmp_path / "arm.npz")], "cannot make the folder"),
    ):
        assert main(["export", str(tmp_path / "arm.npz"), "--out", str(folder), *flags]) == 1
        assert cause in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}


def test_the_armature_is_what_the_urdf_lacks(geared, tmp_path, capsys):
    model = pin.buildModelFromUrdf(str(export(geared, tmp_path, "urdf")))
    said = capsys.readouterr().out
    model.armature = np.array(yaml.safe_load(re.search("rotor_inertia: .*", said)[0])["rotor_inertia"])
    assert "of a joint's inertia is missing" in said
    for position in random_states(geared.robot, 5)[0]:
        wanted = diagonal(lambda *state: geared.torque(*state).mean, position)
        np.testing.assert_allclose(np.diag(pin.crba(model, model.createData(), position)), wanted, rtol=0.15)


def test_odd_names_and_massless_links_load_and_meshes_are_optional(tmp_path, caplog):
    parts = (
        '<mesh filename="package://parts/a.obj" scale="0.1 0.2 0.3"/>',
        '<cylinder radius="0.1" length="0.4"/>',
    )
    shapes = "".join(f"<collision><geometry>{part}</geometry></collision>" for part in parts)
    model = Model.from_urdf(Robot(URDF.replace("<!-- inside -->", shapes), JOINTS))
    without = MuJoCo(export(model, tmp_path, "mjcf"), JOINTS)
    assert without.model.ngeom == 1 and without.model.njnt == 3 and "left out" in caplog.text
    np.testing.assert_allclose(without.model.geom_size[0], [0.1, 0.2, 0])

    (tmp_path / "elsewhere" / "parts").mkdir(parents=True)
    (mesh := tmp_path / "elsewhere" / "parts" / "a.obj").write_text(TETRAHEDRON)
    path = export(model, tmp_path, "mjcf", "--mesh-path", str(tmp_path / "elsewhere"))
    mesh.unlink()
    arm = MuJoCo(path, JOINTS)
    corners = np.array(ET.parse(path).find("asset/mesh").get("vertex").split(), float).reshape(-1, 3)
    assert arm.model.ngeom == 2 and corners.max(axis=0) == pytest.approx([0.1, 0.2, 0.3])
    rigid = model.robot.copy(physical_model(model, Holds.SPRINGS).parameters)
    position, _, acceleration = random_states(model.robot, 1)[:, 0]
    state = position, 0 * position, acceleration
    np.testing.assert_allclose(arm.torque(*state), rigid.torque(*state), atol=1e-3)


def test_mimic_joints_follow_in_mujoco(tmp_path):
    robot = Robot(LINKAGE)
    arm = MuJoCo(export(Model.from_urdf(robot), tmp_path, "mjcf"), robot.movers)
    arm.api.mj_step(arm.model, arm.data, 500)
    start = arm.data.qpos[arm.places]
    arm.data.qvel[arm.places] = robot.spread(np.ones(len(robot.joints)))
    arm.api.mj_step(arm.model, arm.data, 100)
    moved = arm.data.qpos[arm.places] - start
    assert np.abs(moved).max() > 0.05
    np.testing.assert_allclose(moved, robot.spread(moved[robot.bodies]), atol=0.01)


def test_the_yaml_gives_the_exported_urdf_through_xacro(geared, tmp_path):
    odd = geared.robot.urdf
    for name, other in {"joint2": "no: #2", "link1": "1e3", "joint1": "007"}.items():
        odd = odd.replace(f'"{name}"', f'"{other}"')
    model = Model.from_urdf(Robot(odd))
    model = Model.of(model.regressor, model.settings, geared.knowledge)
    values, exported = export(model, tmp_path, "yaml"), Robot.from_file(export(model, tmp_path, "urdf"))

    root, xacro = ET.fromstring(odd), "{http://www.ros.org/wiki/xacro}"
    ET.register_namespace("xacro", xacro[1:-1])
    root.insert(0, ET.Element(f"{xacro}include", filename=str(URDFS / "calibration.xacro")))
    root.insert(1, ET.Element(f"{xacro}property", name="learned", value=f"${{xacro.load_yaml('{values}')}}"))
    listed = yaml.safe_load(values.read_text())
    for kind, tag in (("link", "inertial"), ("joint", "dynamics")):
        for element in root.findall(kind):
            if (name := element.get("name")) in listed[f"{kind}s"]:
                element[:] = [child for child in element if child.tag != tag]
                quoted = {kind: name, "calibration": "${learned}"}
                ET.SubElement(element, f"{xacro}calibrated_{tag}", quoted)
    ET.ElementTree(root).write(tmp_path / "arm.xacro")

    again = Robot(read_urdf(tmp_path / "arm.xacro"))
    for name in ("parameters", "damping", "friction"):
        np.testing.assert_allclose(getattr(again, name), getattr(exported, name), atol=1e-9)
    assert np.abs(again.parameters - model.robot.parameters).max() > 0.1
    assert listed["joints"]["no: #2"]["armature"] == pytest.approx(physical_model(model).armature[1])
