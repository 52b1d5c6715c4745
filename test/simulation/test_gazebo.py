"""Gazebo against Pinocchio, in this process."""

import os
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from simulation_support import LINKAGE, ODD_ARM

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.demo.isolation import isolate
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.gazebo import GazeboArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.world import ARM, world_sdf

pytestmark = pytest.mark.gazebo


@pytest.fixture(autouse=True)
def sim():
    isolate(os.environ.get("PROBDYN_DOMAIN_ID"))
    return pytest.importorskip("gz.sim8", reason="Gazebo is not installed; `make setup-gazebo` installs it")


def disagreement(arm, seconds):
    """Move the arm, and return how far its torque is from Pinocchio's at each step, on the sliding joints."""
    motion = random_motion(arm.robot, seconds, rate=1000, center=arm.position, size=0.4)
    residuals = []
    for goal, speed, acceleration in zip(motion.position, motion.velocity, motion.acceleration, strict=True):
        position, velocity, truth = arm.position, arm.velocity, arm.truth
        wanted = acceleration + 2500 * (goal - position) + 100 * (speed - velocity)
        arm.command(truth.torque(position, velocity, wanted) + truth.friction * np.sign(speed))
        arm.advance()
        torque = truth.torque(position, velocity, (arm.velocity - velocity) / arm.period)
        torque += truth.damping * arm.velocity + truth.friction * np.sign(arm.velocity)
        residuals.append(np.abs(arm.effort - torque) * (np.abs(arm.velocity) > 0.01))
    assert np.count_nonzero(residuals) > len(motion.time)
    return np.array(residuals)


@pytest.mark.parametrize("start_loaded", [True, False])
def test_gazebo_has_the_true_arm_as_its_load_comes_and_goes(urdfs, start_loaded):
    pose = [0.3, 0.5, 0.2, -1.0, 0.3, 0.6, 0.0]
    settings = SimulationSettings(
        rate=1000, inertia_error=0.3, load_mass=2, start_loaded=start_loaded, start_position=pose
    )
    arm = GazeboArm((urdfs / "seven_joint.urdf").read_text(), settings)
    for loaded in (start_loaded, not start_loaded, start_loaded):
        arm.set_load(2.0 * loaded)
        assert disagreement(arm, 1.2)[20:].max() < 0.1


def test_gazebo_takes_an_odd_urdf_on_a_wall():
    settings = SimulationSettings(rate=1000, gravity=[9.81, 0, 0], load_mass=1, tool_link="finger")
    arm = GazeboArm(ODD_ARM, settings)
    assert set(arm.robot.joints) == {"slide", "turn", "bend", "side"}
    assert disagreement(arm, 1.5).max() < 0.2


def test_a_linkage_needs_pinocchios_torque_apart_from_its_reversals():
    assert np.quantile(disagreement(GazeboArm(LINKAGE, SimulationSettings(rate=1000)), 1.5), 0.9) < 0.1


def test_a_missing_mesh_is_left_out_with_a_warning(urdfs, tmp_path, caplog):
    (tmp_path / "arm").mkdir()
    corners = "vertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\n"
    stl = f"solid s\nfacet normal 0 0 1\nouter loop\n{corners}endloop\nendfacet\nendsolid s\n"
    (tmp_path / "arm" / "here.stl").write_text(stl)
    root = ET.parse(urdfs / "pendulum.urdf").getroot()
    for geometry, name in zip(root.findall("link/visual/geometry"), ["here", "gone"], strict=True):
        geometry[:] = [ET.Element("mesh", filename=f"package://arm/{name}.stl")]
    arm = GazeboArm(ET.tostring(root, encoding="unicode"), visible=True, folder=tmp_path)
    assert arm.step().stamp == 2_000_000
    assert "gone.stl" in caplog.text
    assert "here.stl" not in caplog.text


@pytest.mark.parametrize("name", ["ur10e", "panda"])
def test_an_exported_urdf_loads(sim, recordings, tmp_path, name):
    words = [recordings / name / "learn.csv.gz", "--urdf", recordings / name / "robot.urdf"]
    assert main(["fit", *map(str, words), "--out", str(tmp_path / "model.npz")]) == 0
    model = Model.load(tmp_path / "model.npz")
    exported = export_urdf(model)
    root = ET.fromstring(exported)
    for link in root.findall("link"):  # the recordings come without the mesh files
        link[:] = [part for part in link if part.find("geometry/mesh") is None]
    ET.ElementTree(root).write(tmp_path / "arm.urdf")
    robot = Robot(exported, model.robot.joints)
    assert not np.allclose(robot.parameters, model.robot.parameters, atol=1e-3)

    ET.ElementTree(world_sdf(robot, tmp_path / "arm.urdf", 0.001, visible=False)).write(
        tmp_path / "world.sdf"
    )
    fixture = sim.TestFixture(str(tmp_path / "world.sdf"))
    positions = []

    def read(_, entities):
        arm = sim.Model(sim.World(sim.world_entity(entities)).model_by_name(entities, ARM))
        joints = [sim.Joint(arm.joint_by_name(entities, joint)) for joint in robot.joints]
        for joint in joints:
            joint.enable_position_check(entities, True)
        positions[:] = [joint.position(entities) for joint in joints]

    fixture.on_pre_update(read)
    fixture.finalize()
    assert all(fixture.server().has_entity(entity, 0) for entity in (*robot.joints, *robot.links))
    assert fixture.server().run(True, 20, False)
    assert np.shape(positions) == (len(robot.joints), 1)
    assert np.isfinite(positions).all()

    arm = GazeboArm(exported, SimulationSettings(rate=1000, joints=robot.joints))
    assert (disagreement(arm, 1.5).mean(axis=0) < 0.01 * robot.effort_limit).all()
