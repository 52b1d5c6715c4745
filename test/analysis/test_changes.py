"""Weighing, comparing, wear and sister arms, on a simulated arm whose truth is known."""

import json
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import URDFS
from cell_support import TWO_ARMS, Cell
from robot_support import extended, part

from probdyn_ros import (
    Estimator,
    ExcitationSettings,
    Model,
    ProbdynError,
    Robot,
    Settings,
    SimulatedArm,
    SimulationSettings,
    excite,
    fit,
    inspect,
    physical_model,
    random_motion,
    track,
    write_motion,
    write_report,
)
from probdyn_ros.analysis.change.comparison import compare
from probdyn_ros.analysis.change.vendors import requests
from probdyn_ros.analysis.change.weighing import weigh
from probdyn_ros.analysis.excitation import design as excitation
from probdyn_ros.analysis.excitation.information import Information
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.tool import Load, Tool

URDF = (URDFS / "seven_joint.urdf").read_text()
ROBOT = Robot(URDF)
TRUTH = SimulationSettings(rate=200, inertia_error=0.3, seed=1)
ELBOW = np.eye(7)[3]


@cache
def record(seconds, seed, **changes):
    arm = SimulatedArm(URDF, replace(TRUTH, **changes))
    return track(arm, random_motion(arm.robot, seconds, seed=seed))


@cache
def bare():
    return fit([record(25, 0).samples()], ROBOT, Settings(arm_name="<b>cell 4</b>"))


def altered(motion, friction=0.0, zero=0.0, load=None):
    """The same motion with a share more friction, a shifted zero, or a load's ten parameters."""
    effort = motion.effort + friction * bare().friction(motion.velocity).mean + zero
    if load is not None:
        effort += ROBOT.regressor(motion.position, motion.velocity, motion.acceleration)[..., -10:] @ load
    return replace(motion, effort=effort)


def body(mass, center):
    frame = ROBOT.model.frames[ROBOT.model.getFrameId("tool")]
    return frame.placement.act(pin.Inertia(mass, np.array(center), 0.01 * np.eye(3))).toDynamicParameters()


def test_a_load_is_weighed_in_any_frame_of_the_tool(tmp_path, capsys):
    center = [0.03, -0.02, 0.1]
    write_motion(tmp_path / "loaded.csv", altered(record(10, 1), friction=0.1, load=body(2.0, center)))
    bare().save(tmp_path / "bare.npz")
    (tmp_path / "frame.yaml").write_text("probdyn: {ros__parameters: {tool_link: tool}}")
    words = ["weigh", str(tmp_path / "loaded.csv"), "--model", str(tmp_path / "bare.npz")]
    assert main([*words, "--json", "--config", str(tmp_path / "frame.yaml")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found.keys() >= inspect(bare())["payload"].keys() and found["link"] == "tool"
    assert abs(found["mass"] - 2.0) < min(0.06, 2 * found["mass_std"])
    error = np.abs(np.subtract(found["center"], center))
    assert (error < 3 * np.array(found["center_std"])).all() and error.max() < 0.01
    assert not {"mass", "x", "y", "z"} & set(found["unrevealed"])
    moments = np.linalg.eigvalsh(found["inertia"])
    assert moments[0] > 0 and moments[2] < moments[0] + moments[1] < 0.1

    assert not {"ur", "franka"} & found.keys()  # this arm is no vendor's


@pytest.mark.parametrize(
    ("last", "flange", "service"),
    [
        ("fr3_link7", "fr3_link8", "SetLoad"),
        ("left_wrist_3_link", "left_tool0", "SetPayload"),
        ("fr3_link7", "tcp", ""),
    ],
)
def test_a_vendor_s_request_is_in_its_flange_frame_whatever_frame_is_asked_for(last, flange, service):
    robot = Robot(URDF.replace('"link7"', f'"{last}"').replace('"tool"', f'"{flange}"'))
    payload = Tool(robot, last).payload(Load(body(2.0, [0.03, -0.02, 0.1]), 1e-8 * np.eye(10)))
    found = {vendor.service.rpartition("/")[2]: request for vendor, request in requests(robot, payload)}
    center = {"x": 0.03, "y": -0.02, "z": 0.1}
    expected = {
        "SetPayload": {"mass": 2.0, "center_of_gravity": center},
        "SetLoad": {
            "mass": 2.0,
            "center_of_mass": list(center.values()),
            "load_inertia": pytest.approx(0.01 * np.eye(3).ravel(), abs=1e-6),
        },
    }
    assert found == ({service: expected[service]} if service else {})


def test_every_tool_is_weighed_and_in_a_frame_that_was_added_later(tmp_path, capsys):
    cell = Cell(TWO_ARMS)
    fit([cell.record(cell.moving(10, seed=0)).samples()], cell.robot).save(tmp_path / "bare.npz")
    write_motion(tmp_path / "loaded.csv", cell.record(cell.moving(6), lambda _: 1.0, link="right4"))
    (tmp_path / "new.urdf").write_text(extended(TWO_ARMS, part("tcp", "fixed", "right4", 0.0, xyz="0 0 0.1")))
    words = ["weigh", str(tmp_path / "loaded.csv"), "--model", str(tmp_path / "bare.npz"), "--json"]
    assert main([*words, "--urdf", str(tmp_path / "new.urdf"), "--link", "tcp_link"]) == 0
    right, left = json.loads(capsys.readouterr().out)["tools"]
    assert (right["link"], left["link"]) == ("tcp_link", "left4")
    assert [right["mass"], left["mass"], *right["center"]] == pytest.approx([1, 0, 0, 0, 0], abs=0.05)


def test_weighing_says_what_it_cannot_tell():
    (nothing,) = weigh(record(10, 1).samples(), bare())
    assert abs(nothing.payload.mass) < 0.03 and "x" in nothing.unrevealed
    motion = record(10, 1)
    state = {name: 1e-4 * getattr(motion, name) for name in ("position", "velocity", "acceleration")}
    effort = bare().torque(**state).mean + np.random.default_rng(0).normal(0, 0.05, motion.effort.shape)
    upright = altered(replace(motion, **state, effort=effort), load=body(2.0, [0, 0, 0.1]))
    assert "z" in weigh(upright.samples(), bare())[0].unrevealed
    with pytest.raises(ProbdynError, match="tool's link"):
        weigh((), bare(), "link2")
    with pytest.raises(ProbdynError, match="too little"):
        weigh((), Model.from_urdf(ROBOT))


def test_a_motion_for_weighing_tells_more_of_a_load_than_one_for_the_arm(monkeypatch):
    monkeypatch.setattr(excitation, "STEPS", 24)
    monkeypatch.setattr(excitation, "STARTS", 2)
    gains = []
    for payload in (True, False):
        motion = excite(bare(), 4, ExcitationSettings(payload=payload, no_collision_check=True)).motion
        states = np.array([motion.position, motion.velocity, motion.acceleration])
        gains.append(Information(bare(), payload=True).gain_with(states, 0.01))
    assert gains[0] > gains[1]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({}, []),
        ({"friction": 0.08}, []),
        ({"friction": ELBOW / 3}, ["'joint4' has 3"]),
        ({"zero": 2 * ELBOW}, ["zero of 'joint4' has moved by +"]),
        ({"load": body(1.0, [0, 0, 0.1])}, ["kg more"]),
    ],
    ids=["nothing", "another day", "friction", "zero", "load"],
)
def test_a_comparison_names_what_has_changed_and_nothing_else(change, named):
    found = compare(bare(), fit([altered(record(15, 2), **change).samples()], ROBOT))
    findings = list(found.findings())
    assert len(findings) == len(named) and all(map(str.__contains__, findings, named)), findings
    for name, truth in (("friction", change.get("friction", 0)), ("zero", change.get("zero", 0))):
        value, std, _ = getattr(found, name)
        assert (np.abs(value - truth) < 3 * std).all()
    assert found.payload.value[0] == pytest.approx(float("load" in change), abs=0.05)


@cache
def worn():
    estimator = Estimator.from_model(bare())
    list(estimator.run(altered(record(15, 2), friction=0.4 * ELBOW).samples()))
    return estimator


def test_wear_is_warned_of_and_exported():
    health = worn().health()
    np.testing.assert_allclose(health.friction, 1 + 0.4 * ELBOW, atol=0.08)
    assert [line[:13] for line in health.warnings if "friction" in line] == ["'joint4' has "]
    lenient = replace(bare().settings, friction_warning=0.5)
    assert "friction" not in str(Estimator.from_model(worn().model, settings=lenient).health().warnings)
    before, after = (physical_model(model) for model in (bare(), worn().model))
    ratio = (after.friction + 0.5 * after.damping) / (before.friction + 0.5 * before.damping)
    np.testing.assert_allclose(ratio, 1 + 0.4 * ELBOW, atol=0.1)


@pytest.mark.parametrize(
    ("change", "named"), [({"friction": 0.4 * ELBOW}, "more friction"), ({"zero": 2 * ELBOW}, "zero")]
)
def test_the_report_names_the_change_and_advises_no_richer_motion(tmp_path, change, named):
    pytest.importorskip("matplotlib")
    verdict = write_report(altered(record(15, 2), **change), bare(), tmp_path / "report.html")
    changes = [reason for reason in verdict.reasons if "has changed" in reason]
    assert len(changes) == 1 and named in changes[0] and "'joint4'" in changes[0], verdict
    assert not any("more combinations" in step for step in verdict.steps)


def test_the_command_gives_json_and_a_page_in_which_names_stay_text(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    paths = [str(tmp_path / name) for name in ("first.npz", "<i>same.npz", "worn.npz")]
    for model, path in zip((bare(), bare(), worn().model), paths, strict=True):
        model.save(path)
    assert main(["compare", *paths, "--json", "--out", str(tmp_path / "trend.html")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [joint for joint, each in found["friction"].items() if each["changed"]] == ["joint4"]
    assert found["friction"]["joint4"]["ratio"] == pytest.approx(1.4, abs=0.08)
    assert found["trend"][0]["friction"]["joint4"]["ratio"] == pytest.approx(1.0)
    page = (tmp_path / "trend.html").read_text()
    assert "&lt;i&gt;same" in page and "&lt;b&gt;cell 4" in page and page.count("<img") == 15
    assert main(["compare", paths[0], paths[2]]) == 0 and "more friction" in capsys.readouterr().out

    Model.from_urdf(ROBOT).save(paths[1])
    assert main(["compare", *paths]) == 1 and "learned nothing" in capsys.readouterr().err


def test_a_sister_arm_starts_ahead_and_its_model_says_where_it_came_from(tmp_path):
    other = {
        "friction": 0.25 * np.cos(np.arange(7)),
        "zero": 0.5 * np.sin(np.arange(7)),
        "load": body(0.8, [0, 0, 0.05]),
    }
    write_motion(tmp_path / "short.csv", altered(record(5, 3), **other))
    bare().save(tmp_path / "sister.npz")
    unseen, errors, start = altered(record(10, 1), **other), [], datetime.now(timezone.utc)
    for flags in (["--urdf", URDFS / "seven_joint.urdf"], ["--model", tmp_path / "sister.npz"]):
        assert main(["fit", *map(str, [tmp_path / "short.csv", *flags, "--out", tmp_path / "new.npz"])]) == 0
        model = Model.load(tmp_path / "new.npz")
        torque = model.torque(unseen.position, unseen.velocity, unseen.acceleration)
        errors.append(np.sqrt(np.mean((unseen.effort - torque.mean) ** 2, axis=0)))
        assert np.mean(np.abs(unseen.effort - torque.mean) < 1.96 * torque.std) > 0.9
    assert np.mean(errors[1] / errors[0]) < 0.95
    found = inspect(model)
    assert (found["sources"], found["name"]) == (["sister.npz", "short.csv"], "")
    assert start <= datetime.fromisoformat(found["made"]) <= datetime.fromisoformat(found["changed"])
    assert worn().model.provenance.made == bare().provenance.made < worn().model.provenance.changed
