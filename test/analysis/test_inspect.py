"""Base parameters, and what `inspect` says of a model."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from analysis_support import URDFS, learned, random_states, unlearned

from probdyn_ros.analysis.inspection.base_parameters import base_parameters
from probdyn_ros.analysis.inspection.summary import inspect, torque_bound
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import LINK_PARAMETERS, Robot
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.estimator.batch import fit
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track


@pytest.mark.parametrize(("arm", "joints", "count"), [("ur10e", 6, 36), ("panda", 7, 43)])
def test_real_arms_have_their_known_number_of_base_parameters(recordings, arm, joints, count):
    whole = Robot.from_file(recordings / arm / "robot.urdf")
    model = Model.from_urdf(Robot(whole.urdf, whole.joints[:joints]))
    assert inspect(model)["base_parameters"]["count"] == count
    rounded = re.sub(r"1\.5707\d+", "1.5708", whole.urdf)
    assert len(base_parameters(Robot(rounded, whole.joints[:joints])).names) == count


@pytest.mark.parametrize(("name", "count"), [("pendulum", 3), ("two_link", 6), ("seven_joint", 43)])
def test_the_named_combinations_give_the_torque_of_any_links(name, count):
    robot = unlearned(name).robot
    base, states = base_parameters(robot), random_states(robot, 20)
    links = np.random.default_rng(0).normal(size=len(robot.parameters))
    rows = robot.regressor(*states)
    assert len(base.names) == count
    np.testing.assert_allclose(rows[..., base.leading] @ base.matrix @ links, rows @ links, atol=1e-6)

    values = dict(zip((f"{link}.{p}" for link in robot.links for p in LINK_PARAMETERS), links, strict=True))
    for text, value in zip(base.combinations, base.matrix @ links, strict=True):
        terms = re.findall(r"([+-]) (?:([\d.e-]+) )?(\w+\.\w+)", f"+ {text}")
        total = sum(float(sign + (size or "1")) * values[key] for sign, size, key in terms)
        assert total == pytest.approx(value, abs=2e-3)


def test_without_data_everything_is_from_the_prior():
    found = inspect(unlearned("two_link"))
    assert found["base_parameters"]["identified"] == 0 and len(found["base_parameters"]["prior_only"]) == 6
    assert found["regressor"] == {"rank": 0, "condition_number": None}
    assert found["payload"]["mass"] == 0
    json.dumps(found, allow_nan=False)


def test_one_pose_identifies_one_combination_for_each_joint():
    arm = SimulatedArm((URDFS / "two_link.urdf").read_text(), SimulationSettings(rate=250))
    recording = track(arm, random_motion(arm.robot, 5, size=0))
    found = inspect(fit([recording.samples()], arm.robot))
    assert found["base_parameters"]["identified"] <= 2
    assert "link2.Iyy" in found["base_parameters"]["prior_only"]


def test_learned_values_are_the_simulated_arm_s():
    model, arm = learned("two_link")
    found, truth = inspect(model), base_parameters(model.robot).matrix @ arm.truth.parameters
    assert found["base_parameters"]["identified"] >= 3 and found["regressor"]["rank"] == 6
    for entry, value in zip(found["base_parameters"]["parameters"], truth, strict=True):
        assert abs(entry["mean"] - value) < 4 * entry["std"] < 4 * entry["prior_std"]
    for index, friction in enumerate(found["friction"].values()):
        sliding = arm.truth.friction[index] + arm.truth.damping[index] * np.array(friction["speed"])
        np.testing.assert_allclose(friction["mean"][1:], sliding[1:], rtol=0.15)


def test_the_condition_number_is_that_of_the_stacked_regressor():
    model, _ = learned("two_link")
    motion = random_motion(model.robot, 20)
    rows = model.robot.regressor(motion.position, motion.velocity, motion.acceleration)
    weighted = rows * np.sqrt(model.information_rate)[:, None]
    stacked = weighted[..., base_parameters(model.robot).leading].reshape(-1, 6)
    expected = np.linalg.cond(stacked / np.linalg.norm(stacked, axis=0))
    assert inspect(model)["regressor"]["condition_number"] == pytest.approx(expected, rel=0.3)


def test_the_bound_is_above_the_spread_that_monte_carlo_finds():
    model, _ = learned("two_link")
    states = random_states(model.robot, 10)
    along = torque_bound(model, Motion(model.robot.joints, np.arange(10.0), *states))
    rows, errors = model.regressor.rows(*states), model.belief.draw(4000, seed=0) - model.belief.mean
    np.testing.assert_allclose(
        along.spread, np.sqrt(np.sum((rows @ errors.T) ** 2, axis=1).mean(axis=1)), rtol=0.05
    )
    assert along.parameter_error == pytest.approx(np.sqrt(np.sum(errors**2, axis=1).mean()), rel=0.05)
    norms = np.linalg.norm(rows[..., model.belief.std > 0], 2, axis=(1, 2))
    np.testing.assert_allclose(along.bound, norms * along.parameter_error)
    assert (along.bound > along.spread).all()


def test_the_payload_is_reported():
    model = unlearned("two_link")
    load = Load(np.array([2, 0.6, 0, 0, 0.01, 0, 0.19, 0, 0, 0.19]), 0.01 * np.eye(10))
    payload = inspect(replace(model, loads=(load,)))["payload"]
    assert (payload["mass"], payload["mass_std"]) == (2, 0.1)
    np.testing.assert_allclose(payload["center"], [0.3, 0, 0], atol=1e-9)


def test_the_command_prints_json_or_tables(tmp_path, capsys):
    model, _ = learned("two_link")
    model.save(tmp_path / "model.npz")
    write_motion(tmp_path / "motion.csv", random_motion(model.robot, 3))
    words = ["inspect", str(tmp_path / "model.npz"), "--motion", str(tmp_path / "motion.csv")]
    assert main([*words, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["base_parameters"]["count"] == 6 and {"mass", "mass_std"} <= found["payload"].keys()
    assert found["torque_error"]["bound"]["rms"] > found["torque_error"]["spread"]["rms"] > 0
    assert main(words) == 0
    text = capsys.readouterr().out
    assert all(entry["combination"] in text for entry in found["base_parameters"]["parameters"])
    assert "rank 6 of 6" in text and "bound" in text


def test_names_cannot_steer_the_terminal(tmp_path, capsys):
    urdf = (URDFS / "pendulum.urdf").read_text().replace("link1", "link&#x9b;2J&#13;")
    Model.from_urdf(Robot(urdf)).save(tmp_path / "model.npz")
    assert main(["inspect", str(tmp_path / "model.npz")]) == 0
    assert r"link\x9b2J\r.mx" in capsys.readouterr().out
