"""Designed motions: their limits, checked independently, and the information that they gain."""

import xml.etree.ElementTree as ET
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path

import coal
import numpy as np
import pinocchio as pin
import pytest
from analysis_support import URDFS, believing, unlearned

from probdyn_ros import write_motion
from probdyn_ros.analysis.excitation import design as excitation
from probdyn_ros.analysis.excitation.collisions import Scene
from probdyn_ros.analysis.excitation.design import excite
from probdyn_ros.analysis.excitation.information import Information, information_gain
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.settings.analysis import ExcitationSettings
from probdyn_ros.simulation.motions import random_motion

BOX = (0.3, 0.2, 0.0, 0.6, 0.5, 0.5)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """benchmarks/excitation.py runs the whole search."""
    monkeypatch.setattr(excitation, "STEPS", 16)
    monkeypatch.setattr(excitation, "STARTS", 2)


@pytest.fixture(scope="module")
def ur5():
    try:
        return next(
            Path(file.locate()) for file in files("example-robot-data") if file.name == "ur5_robot.urdf"
        )
    except PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")


def test_the_motion_is_smooth_from_rest_to_rest_and_within_its_limits():
    model, shares = unlearned("two_link"), []
    limits = ExcitationSettings(
        start=(1.4, 0),
        lower=(0, -1),
        upper=(2, 0.5),
        max_velocity=(0.8, 1.5),
        max_acceleration=3,
        max_torque=(12, 9),
        rate=1000,
    )
    motion = excite(model, 6, limits, progress=shares.append).motion
    q, v, a = motion.position, motion.velocity, motion.acceleration
    assert motion.time[-1] == 6 and len(q) == 6001 and shares == sorted(shares) and shares[-1] == 1
    np.testing.assert_allclose([q[[0, -1]] - limits.start, v[[0, -1]], a[[0, -1]]], 0, atol=1e-12)
    np.testing.assert_allclose(np.gradient(q, 0.001, axis=0), v, atol=1e-4)
    np.testing.assert_allclose(np.gradient(v, 0.001, axis=0), a, atol=0.05)
    assert (q >= limits.lower).all() and (q <= limits.upper).all()
    assert (np.abs(v) <= limits.max_velocity).all() and 2 < np.abs(a).max() <= 3
    torque = np.abs(
        [pin.rnea(model.robot.model, model.robot.data, *row).copy() for row in zip(q, v, a, strict=True)]
    )
    assert (torque <= limits.max_torque).all() and torque[:, 0].max() > 10


def test_the_defaults_are_cautious_and_a_long_motion_rests_between_its_pieces():
    model = unlearned("pendulum")
    result = excite(model, 31)
    motion = result.motion
    assert np.abs(motion.position).max() <= 1.5 and np.abs(motion.acceleration).max() <= 2
    assert 0.9 < np.abs(motion.velocity).max() <= 1 and motion.velocity[1550, 0] == 0
    np.testing.assert_allclose(np.diff(motion.time), 0.01)
    assert result.gain == pytest.approx(information_gain(model, motion), rel=0.005)


def test_continuous_and_prismatic_joints_without_limits_get_defaults():
    urdf = (URDFS / "two_link.urdf").read_text().replace('1" type="revolute', '1" type="continuous')
    root = ET.fromstring(urdf.replace("revolute", "prismatic"))
    for joint in root.findall("joint[limit]"):
        joint.remove(joint.find("limit"))
    motion = excite(Model.from_urdf(Robot(ET.tostring(root, "unicode"))), 3).motion
    assert (np.abs(motion.velocity).max(axis=0) <= [1, 0.25]).all()
    assert np.ptp(motion.position, axis=0).min() > 0.05


def test_the_gain_is_the_rise_in_the_log_determinant_and_has_that_gradient():
    model = believing(unlearned("two_link"), 0.01)
    motion = random_motion(model.robot, 3, rate=20)
    states = np.array([motion.position, motion.velocity, motion.acceleration])
    rows = model.regressor.rows(*states)
    added = np.einsum("sjp,j,sjq->pq", rows, 0.05 * model.information_rate, rows)
    assert information_gain(model, motion) == pytest.approx(
        np.linalg.slogdet(np.eye(len(added)) + 0.01 * added)[1]
    )

    information = Information(believing(model, 0.01 * ~model.regressor.is_friction))
    direction = np.random.default_rng(0).normal(size=states.shape)
    ahead, behind = (information.gain_with(states + size * direction, 0.05) for size in (1e-5, -1e-5))
    assert np.sum(information.gradient(states, 0.05) * direction) == pytest.approx(
        (ahead - behind) / 2e-5, rel=0.01
    )


def test_the_design_depends_on_the_belief():
    model = unlearned("pendulum")
    names = np.array(model.regressor.names)
    beliefs = [believing(model, 0.1 * (names == name)) for name in ("link1.mx", "link1.mz")]
    motions = [excite(belief, 8).motion for belief in beliefs]
    gains = np.array([[information_gain(belief, motion) for motion in motions] for belief in beliefs])
    assert gains[0, 0] > gains[0, 1] + 0.3 and gains[1, 1] > gains[1, 0] + 0.3


def test_the_design_beats_the_published_motion_of_the_ur10e(recordings):
    model = Model.from_urdf(Robot.from_file(recordings / "ur10e" / "robot.urdf"))
    published = read_motion(recordings / "ur10e" / "learn.csv.gz", model.robot)
    limits = ExcitationSettings(
        lower=published.position.min(axis=0),
        upper=published.position.max(axis=0),
        max_velocity=np.abs(published.velocity).max(axis=0),
        max_acceleration=np.abs(published.acceleration).max(axis=0),
        no_collision_check=True,
    )
    first = Information(model)
    states = np.array([published.position, published.velocity, published.acceleration])
    rows = published.time <= published.time[0] + 30
    first.add(states[:, rows], np.gradient(published.time)[rows])
    assert information_gain(model, excite(model, 30, limits).motion) > first.gain


def test_the_motion_keeps_its_distance_by_the_meshes(ur5, tmp_path):
    words = ["excite", "--urdf", str(ur5), "--seconds", "5", "--out", str(tmp_path / "motion.csv")]
    assert main([*words, "--box", *map(str, BOX), "--max-velocity", "2", "--max-acceleration", "6"]) == 0
    poses = read_motion(tmp_path / "motion.csv", Robot.from_file(ur5)).position
    assert np.ptp(poses, axis=0).min() > 0.2

    model = pin.buildModelFromUrdf(str(ur5))
    shapes = pin.buildGeomFromUrdf(
        model, str(ur5), pin.GeometryType.COLLISION, package_dirs=[*map(str, ur5.parents)]
    )
    joints = [shape.parentJoint for shape in shapes.geometryObjects]
    for place, size in (([0.45, 0.35, 0.25], (0.3, 0.3, 0.5)), ([0, 0, -1.0], (9, 9, 2))):
        shapes.addGeometryObject(
            pin.GeometryObject(str(size), 0, pin.SE3(np.eye(3), np.array(place)), coal.Box(*size))
        )
    least = []
    for first, joint in enumerate(joints):
        others = {other: 0.002 for other in range(first) if joint - joints[other] > 1}
        others |= {len(joints): 0.0299, len(joints) + 1: 0.0299 if joint > 2 else 0.01} if joint else {}
        for other, gap in others.items():
            shapes.addCollisionPair(pin.CollisionPair(other, first))
            least.append(gap)
    data, found = model.createData(), shapes.createData()
    for pose in poses[::5]:
        pin.computeDistances(model, data, shapes, found, pose)
        assert (np.array([result.min_distance for result in found.distanceResults]) >= least).all()


def test_each_kind_of_collision_is_found_and_named(ur5):
    scene = Scene(Robot.from_file(ur5), ExcitationSettings(mesh_path=map(str, ur5.parents), box=BOX))
    assert scene.obstruction(np.array([0, -1.57, 0, -1.57, 0, 0])) == ""
    assert "the floor" in scene.obstruction(np.array([-1.5, 0.4, 0, -1.57, 0, 0]))
    assert "box 1" in scene.obstruction(np.array([0.6, -0.4, 0, -1.57, 0, 0]))
    assert scene.obstruction(np.array([-1.5, -1.57, 3.0, 0, 0, 0])).count("link '") == 2


def test_the_last_check_mends_what_the_search_missed(monkeypatch):
    monkeypatch.setattr(excitation, "_search", lambda spline, *_: np.full((spline.size, 1), 3.0))
    limits = ExcitationSettings(start=0, box=(-0.6, 0, 0.3, -0.3, 0.2, 0.7))
    motion = excite(unlearned("pendulum"), 6, limits).motion
    assert 0.2 < motion.position.max() < np.arcsin((0.3 - 0.03) / 0.425)
    assert np.abs(motion.velocity).max() <= 1 and np.abs(motion.acceleration).max() <= 2


@pytest.mark.parametrize("shape", ['<mesh filename="package://absent/link.stl"/>', None])
def test_missing_shapes_are_refused_unless_waived(tmp_path, capsys, shape):
    root = ET.parse(URDFS / "pendulum.urdf").getroot()
    link = root.find("link[@name='link1']")
    link.remove(link.find("collision"))
    if shape:
        link.append(ET.fromstring(f"<collision><geometry>{shape}</geometry></collision>"))
    Model.from_urdf(Robot(ET.tostring(root, "unicode"))).save(tmp_path / "model.npz")
    words = ["excite", "--model", str(tmp_path / "model.npz"), "--seconds", "2"]
    words += ["--out", str(tmp_path / "m.csv")]
    assert main(words) == 1 and not (tmp_path / "m.csv").exists()
    assert "--no-collision-check" in capsys.readouterr().err
    assert main([*words, "--no-collision-check"]) == 0
    assert "NOT checked" in capsys.readouterr().out
    assert "joint1.acceleration" in (tmp_path / "m.csv").read_text()


@pytest.mark.parametrize(
    ("seconds", "settings", "message"),
    [
        (float("nan"), {}, "ask for 1 to 600 s"),
        (5, {"max_velocity": 9}, "keep it from 0 to 4"),
        (5, {"lower": 1, "upper": 0}, "'upper' is 0 for joint1"),
        (5, {"lower": 0, "upper": 0}, "room to move"),
        (5, {"start": (0, 0, 0)}, "one for each of joint1, joint2"),
        (5, {"start": 0, "max_torque": 1}, "joint1 needs over its torque limit"),
        (5, {"start": (-1.57, 0), "floor": 0.4}, "too close to the floor"),
        (5, {"floor": 5}, "no start pose"),
        (5, {"box": (0, 0, 0, 1, 1)}, "six numbers"),
        (5, {"box": BOX, "no_collision_check": True}, "without the collision check"),
    ],
)
def test_impossible_requests_name_their_cause(seconds, settings, message):
    with pytest.raises(ProbdynError, match=message):
        excite(unlearned("two_link"), seconds, ExcitationSettings(**settings))


def test_a_model_finds_the_meshes_that_its_urdf_did(ur5, tmp_path, monkeypatch):
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    robot = Robot.from_file(ur5)
    motion = random_motion(robot, 1.5)
    torque = robot.torque(motion.position, motion.velocity, motion.acceleration)
    write_motion(tmp_path / "run.csv", replace(motion, effort=torque))
    monkeypatch.chdir(ur5.parent)
    words = ["fit", str(tmp_path / "run.csv"), "--urdf", ur5.name, "--out", str(tmp_path / "arm.npz")]
    assert main(words) == 0
    monkeypatch.chdir(tmp_path)
    start = ["--start", "0", "-1.5", "1", "0", "0", "0"]
    assert main(["excite", "--model", "arm.npz", "--seconds", "2", "--out", "out.csv", *start]) == 0
