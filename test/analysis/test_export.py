"""The exported URDF, as Pinocchio and an XML parser see it."""

import runpy
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import URDFS, believing, learned, random_states
from export_support import HAND, JOINTS, URDF

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.analysis.export.urdf_rewriting import rewrite_urdf
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.possible_set import PossibleSet
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import physical_model


def assert_every_inertia_is_comfortably_possible(urdf):
    inertials = ET.fromstring(urdf).findall("link/inertial")
    assert inertials
    for inertial in inertials:
        entry = {key: float(value) for key, value in inertial.find("inertia").attrib.items()}
        small, middle, large = np.linalg.eigvalsh(
            [[entry["i" + "".join(sorted(a + b))] for a in "xyz"] for b in "xyz"]
        )
        assert float(inertial.find("mass").get("value")) > 1e-5
        assert small > 0 and small + middle > (1 + 1e-6) * large


def without_dynamics(urdf):
    root = ET.fromstring(urdf, ET.XMLParser(target=ET.TreeBuilder(insert_comments=True)))
    for parent in root:
        for child in parent.findall("inertial") + parent.findall("dynamics"):
            parent.remove(child)
    return [(item.tag, item.attrib, (item.text or "").strip()) for item in root.iter()]


@pytest.mark.parametrize("seed", range(15))
def test_any_possible_bodies_reload_exactly_with_every_link_possible(seed):
    robot, random = Robot(URDF, JOINTS), np.random.default_rng(seed)
    spread = 10.0 ** (seed % 3 - 2) * np.tile([3, 1, 1, 1, *[0.3] * 6], 2)
    wanted = robot.parameters + spread * random.normal(size=20)
    bodies = PossibleSet(robot.parameters).closest(wanted, np.eye(20))
    urdf = rewrite_urdf(robot, bodies, np.array([1.5, 2.5]), np.array([0.25, 0.0]))
    whole = pin.buildModelFromXML(urdf)
    model = pin.buildReducedModel(whole, [whole.getJointId("finger")], pin.neutral(whole))
    np.testing.assert_allclose(
        np.concatenate([i.toDynamicParameters() for i in model.inertias][1:]), bodies, atol=1e-9
    )
    assert whole.damping[:2].tolist() == [1.5, 2.5] and whole.friction[:2].tolist() == [0.25, 0]
    assert_every_inertia_is_comfortably_possible(urdf)


def test_everything_else_survives():
    model = Model.from_urdf(Robot(URDF, JOINTS))
    urdf = export_urdf(believing(model, viscous=2.0, coulomb=1.0))
    assert without_dynamics(urdf) == without_dynamics(URDF)
    assert "<!-- before: größe -->" in urdf and 'vendor:k="7"' in urdf and "ISO" not in urdf
    hand = ET.fromstring(urdf).find("link[@name='hand']/inertial")
    # Once imported, xacro makes minidom sort attributes and drop blank text.
    assert ET.canonicalize(ET.tostring(hand), strip_text=True) == ET.canonicalize(HAND, strip_text=True)


def test_a_urdf_without_inertias_gets_possible_ones():
    root = ET.parse(URDFS / "two_link.urdf").getroot()
    for link in root.findall("link[inertial]"):
        link.remove(link.find("inertial"))
    assert_every_inertia_is_comfortably_possible(
        export_urdf(Model.from_urdf(Robot(ET.tostring(root, "unicode"))))
    )


def test_the_export_has_the_simulated_arm_s_gravity_and_friction():
    model, arm = learned("seven_joint")
    exported, poses = Robot(export_urdf(model)), random_states(model.robot, 50)[0]
    errors = [
        [r.gravity_torque(q) - arm.truth.gravity_torque(q) for q in poses] for r in (exported, arm.robot)
    ]
    assert np.std(errors[0]) < 0.1 * np.std(errors[1])
    np.testing.assert_allclose(
        exported.friction + exported.damping, arm.truth.friction + arm.truth.damping, rtol=0.15
    )


def test_what_a_urdf_cannot_hold_is_refitted_or_reported():
    model, _ = learned("two_link")
    plain, slices = physical_model(model), model.regressor.slices
    rotor = physical_model(believing(model, rotor=model.belief.mean[slices["rotor"]] + [0.3, 0]))
    inertia = [model.robot.copy(found.parameters).mass_matrix([0, 1])[0, 0] for found in (plain, rotor)]
    assert inertia[1] - inertia[0] == pytest.approx(0.3, abs=0.05)
    offset = physical_model(believing(model, offset=[0, 5]))
    assert offset.unheld > 3 * plain.unheld and offset.gravity_error[1] > 3
    assert max(offset.refitted, key=offset.refitted.get) == "offset"


def test_exporting_in_threads_leaves_the_model_s_predictions_alone():
    model, _ = learned("two_link")
    states = random_states(model.robot, 50)
    torque, urdf = model.torque(*states).mean, export_urdf(model)
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(export_urdf, model) for _ in range(6)]
        while not jobs[-1].done():
            np.testing.assert_array_equal(model.torque(*states).mean, torque)
    assert {job.result() for job in jobs} == {urdf}


@pytest.mark.parametrize(
    ("arm", "joints", "other"),
    [("ur10e", 6, "fourier"), ("ur10e", 6, "point_to_point"), ("panda", 7, "later")],
)
def test_exports_of_real_arms_halve_the_urdf_s_error_on_other_recordings(recordings, arm, joints, other):
    measure = runpy.run_path(URDFS.parent / "benchmarks" / "export.py")["measure"]
    error, _, urdf = measure(recordings / arm, joints, other)
    assert error <= 0.5
    assert_every_inertia_is_comfortably_possible(urdf)
    assert without_dynamics(urdf) == without_dynamics((recordings / arm / "robot.urdf").read_text())


def test_the_command_writes_the_library_s_urdf_and_says_what_it_misses(tmp_path, capsys):
    model, _ = learned("two_link")
    model.save(tmp_path / "model.npz")
    assert main(["export", str(tmp_path / "model.npz"), "--out", str(tmp_path / "arm.urdf")]) == 0
    np.testing.assert_allclose(
        Robot.from_file(tmp_path / "arm.urdf").parameters, physical_model(model).parameters, atol=1e-6
    )
    assert f"misses {physical_model(model).unheld:.1%} of the learned torque" in capsys.readouterr().out
    assert main(["export", str(tmp_path / "model.npz"), "--out", str(tmp_path / "model.npz")]) == 1
