"""Arms on rails and lifts, and joints that are held or never reported. The truth is Pinocchio's."""

import xml.etree.ElementTree as ET
from dataclasses import replace
from functools import cache

import numpy as np
import pinocchio as pin
import pytest
from cell_support import SEVEN, TWO_ARMS, Cell, predicted, rms, taught, watch
from robot_support import ARM, HANDED, LIFT, RAIL, extended, part, recorded, with_joint

from probdyn_ros import Estimator, Model, ProbdynError, Robot, Sample, Settings, export_urdf, fit, inspect

NOISE = np.random.default_rng(0).normal(size=1300)
AXES = {
    "a rail without efforts": (RAIL, lambda effort, _: np.nan * effort, "moving"),
    "a rail that reports zero": (RAIL, lambda effort, _: 0 * effort, "moving"),
    "a rail in amperes": (RAIL, lambda effort, _: effort / 80, "moving"),
    "a self-locking lift": (
        LIFT,
        lambda _, speed: 60 * np.tanh(speed / 0.005) + NOISE[: len(speed)],
        "moving",
    ),
    "a lift that measures": (LIFT, None, "learned"),
}


@cache
def learned(case):
    urdf, axis_effort, _ = AXES[case]
    return fit([recorded(urdf, 12, axis_effort=axis_effort).samples()], Robot(urdf))


def drive(urdf, joint):
    dynamics = ET.fromstring(urdf).find(f"joint[@name='{joint}']/dynamics")
    return [float(dynamics.get(key)) for key in ("damping", "friction")]


@pytest.mark.parametrize("case", AXES)
def test_an_axis_counts_in_the_dynamics_and_its_effort_only_if_it_is_sound(case, caplog):
    (urdf, _, role), model, test = AXES[case], learned(case), recorded(AXES[case][0], 4, seed=1)
    assert inspect(model)["roles"] == {"axis": role} | dict.fromkeys(ARM, "learned")
    assert model.proven and not caplog.records
    errors = rms(predicted(model, test).torque.mean - test.effort) / Cell(urdf).noise
    assert (errors[1:] < 3).all() and (role == "moving" or errors[0] < 3)

    exported = export_urdf(model)
    mass, described = (pin.computeTotalMass(pin.buildModelFromXML(each)) for each in (exported, urdf))
    assert described < mass < 1.2 * described  # the moving links are 15 % heavier
    assert (drive(exported, "axis") == [40, 7]) == (role == "moving")


def test_a_saved_model_keeps_its_roles_and_does_not_warn_of_the_lift(tmp_path):
    urdf, axis_effort, _ = AXES["a self-locking lift"]
    learned("a self-locking lift").save(tmp_path / "arm.npz")
    estimator, felt = watch(Model.load(tmp_path / "arm.npz"), recorded(urdf, 3, 1, axis_effort))
    assert estimator.model.roles["axis"] == "moving" and not any(each.contact for each in felt)
    assert not (estimator.health().dead or estimator.health().hints)


def test_the_setting_leaves_a_sound_effort_unused():
    estimator = Estimator(Robot(LIFT), Settings(joint_roles=["joint3=moving"]))
    blocks = list(estimator.run(recorded(LIFT, 1).samples()))
    assert all(np.isnan(block.effort[:, 3]).all() for block in blocks) and not estimator.health().dead


def warnings(robot, samples, **settings):
    estimator = Estimator(robot, Settings(**settings))
    for sample in samples:
        estimator.update(sample)
    return "".join(estimator.health().warnings)


def test_a_joint_that_carries_weight_and_is_not_counted_is_named():
    motion, on_rail = recorded(SEVEN, 1), Robot(RAIL, ARM)
    rows = np.arange(len(motion.time))
    assert "weight rides on 'axis'" in warnings(on_rail, motion.samples())
    assert "weight rides on 'joint6', 'joint7'" in warnings(Robot(SEVEN, ARM[:5]), [])
    assert "holds 'axis' at zero" in warnings(on_rail, with_joint(motion, "axis", 0.001 * rows))
    assert not warnings(on_rail, with_joint(motion, "axis", 0.2 + 0 * rows))  # a parked rail changes nothing
    assert not warnings(on_rail, motion.samples(), joint_roles=["axis=fixed"])
    assert not warnings(Robot(HANDED, ARM), motion.samples())
    assert not warnings(Robot(TWO_ARMS, [f"left_{index}" for index in range(4)]), [])


@pytest.mark.parametrize("joints", [ARM, ()])
def test_an_export_leaves_fingers_and_a_joint_that_never_moved_as_they_were(joints):
    urdf = HANDED.replace(
        '<child link="link3"/>', '<child link="link3"/><dynamics damping="3" friction="2"/>'
    )
    cell = Cell()
    moving, still = cell.moving(8), np.arange(7) != 2
    moving = replace(
        moving, **{k: getattr(moving, k) * still for k in ("position", "velocity", "acceleration")}
    )
    opening = 0.02 + 0.02 * np.sin(moving.time)
    model = fit([with_joint(cell.record(moving), "a", opening, 20 + opening)], Robot(urdf, joints))
    exported = export_urdf(model)
    assert drive(exported, "joint3") == [3, 2] and drive(exported, "joint2")[1] > 0
    for finger in ("a_link", "b_link"):
        mass = ET.fromstring(exported).find(f"link[@name='{finger}']/inertial/mass").get("value")
        assert float(mass) == pytest.approx(0.03, rel=0.01)


def test_a_frame_that_is_added_after_learning_needs_no_new_model(tmp_path):
    frame = part("tcp", "fixed", "tool", 0.001, xyz="0.05 0 0.2")
    urdf, cell, force = extended(SEVEN, frame), Cell(extended(SEVEN, frame)), np.array([25.0, 0, 0])
    model = taught().with_urdf(urdf).with_settings(Settings(tool_link="tcp_link"))
    model.save(tmp_path / "arm.npz")
    estimator = Estimator.from_model(Model.load(tmp_path / "arm.npz"))
    estimator.set_payload(1.0, (-0.05, 0, -0.1))
    assert estimator.model.payload_at("tool").center == pytest.approx([0, 0, 0.1])
    estimator.restore(taught())
    assert estimator.model.payload.link == "tcp_link" and estimator.model.payload.mass == 1

    pushed = cell.record(cell.resting(2), force=lambda time: force * (time > 1), link="tcp_link")
    now = watch(model, pushed)[1][-1]
    lever = cell.data.oMf[cell.arm.getFrameId("tcp_link")].rotation @ [0.05, 0, 0.2]
    assert now.wrench == pytest.approx([*force, 0, 0, 0], abs=1.5)
    assert now.wrench_at("tool").mean == pytest.approx([*force, *np.cross(lever, force)], abs=1.5)
    with pytest.raises(ProbdynError, match="other inertias"):
        taught().with_urdf(extended(SEVEN, part("camera", "fixed", "tool", 0.3)))
    with pytest.raises(ProbdynError, match="tool's link 'link5'"):
        now.wrench_at("link5")


def test_the_other_tool_can_become_the_first_and_each_keeps_its_load():
    estimator = Estimator(Robot(TWO_ARMS))
    estimator.update(Sample(1, estimator.robot.joints, np.zeros(8)))
    estimator.set_payload(0.5, link="right4", stamp=0)
    model = estimator.model.with_settings(Settings(tool_link="right4"))
    assert [(each.link, each.mass) for each in model.payloads] == [("right4", 0.5), ("left4", 0)]
    assert model.gravity_torque(np.ones(8)) == pytest.approx(estimator.model.gravity_torque(np.ones(8)))


def test_a_stored_model_keeps_a_tool_on_its_fingertip(tmp_path):
    """Version 0.2.0 chose such tools, and its files list them."""
    Model.from_urdf(Robot(HANDED), Settings(tool_link="a_link")).save(tmp_path / "arm.npz")
    with np.load(tmp_path / "arm.npz") as file:
        arrays = dict(file)
    arrays["header"] = np.bytes_(
        arrays["header"].item().replace(b'"tool_link": "a_link"', b'"tool_link": ""', 1)
    )
    np.savez(tmp_path / "arm.npz", **arrays)
    model = Model.load(tmp_path / "arm.npz")
    assert not model.settings.tool_link and model.robot.joints == (*ARM, "a")
    assert [each.link for each in Estimator.from_model(model).model.payloads] == ["a_link"]
