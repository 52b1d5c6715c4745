"""When a model is proven, and what is served until then."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cell_support import BENT, Cell, taught

from probdyn_ros import Estimator, Model, ProbdynError, Trajectory, fit, with_feedforward
from probdyn_ros.cli.main import main
from probdyn_ros.estimator import gate
from probdyn_ros.estimator.fingerprint import Fingerprint
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.signals.stream import Row

REST = np.zeros(7)


def holding(model):
    return model.torque(BENT, REST, REST).mean


def recorded(seconds, gain=1.0, seed=1, **options):
    cell = Cell(**options)
    motion = cell.record(cell.moving(seconds, seed=seed))
    return replace(motion, effort=gain * motion.effort)


def served_along(estimator, motion):
    """Each model that is served, in turn."""
    served = [estimator.served]
    for sample in motion.samples():
        estimator.update(sample)
        served += [estimator.served] * (estimator.served is not served[-1])
    return served


def test_the_urdf_serves_until_the_model_has_predicted_new_motion(monkeypatch):
    monkeypatch.setattr(gate, "COMMISSIONING", 11.0)
    robot = Cell().robot
    first, *later = served_along(estimator := Estimator(robot), recorded(15))
    assert first.standing == Standing.UNPROVEN
    np.testing.assert_allclose(holding(first.model), robot.gravity_torque(BENT), atol=1e-9)
    assert (later[0].standing, later[-1].standing) == (Standing.YOUNG, Standing.CHECKED)
    assert later[0].model.moving_seconds > 5 and not estimator.health().doubts
    for each in later:
        np.testing.assert_allclose(holding(each.model), 1.15 * robot.gravity_torque(BENT), atol=1.0)
    estimator.reset()
    assert estimator.served.standing == Standing.UNPROVEN


@pytest.mark.parametrize(
    ("gain", "why"), [(-1, "wrong sign"), (0.5, "torque constant"), (1.5, "torque constant")]
)
def test_a_model_of_wrong_efforts_is_never_served_or_exported(gain, why, tmp_path, capsys):
    estimator = Estimator(Cell().robot)
    assert [each.standing for each in served_along(estimator, recorded(12, gain))] == [Standing.UNPROVEN]
    estimator.model.save(file := tmp_path / "arm.npz")
    restarted = Estimator.from_model(Model.load(file))
    assert restarted.served.standing == Standing.UNPROVEN and why in restarted.health().doubts[0]
    assert main(["export", str(file), "--format", "snapshot", "--out", str(tmp_path / "arm.json")]) == 1
    assert why in capsys.readouterr().err and not (tmp_path / "arm.json").exists()
    assert main(["inspect", str(file), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert not found["proven"] and why in found["doubts"][0]
    with pytest.raises(ProbdynError, match=why):
        with_feedforward(restarted.model, Trajectory(estimator.robot.joints, [1.0], [BENT]))


def test_rest_or_noise_proves_nothing():
    cell = Cell()
    assert "0.0 s of motion" in fit([cell.record(cell.resting(10)).samples()], cell.robot).doubts[0]
    assert "unexplained" in fit([recorded(10, noise=0.5).samples()], cell.robot).doubts[0]


def test_a_saved_model_is_checked_in_motion_and_outlasts_a_driver_fault():
    standings = [each.standing for each in served_along(Estimator.from_model(taught()), recorded(5, seed=3))]
    assert (standings[0], standings[-1]) == (Standing.SAVED, Standing.CHECKED)
    estimator = Estimator.from_model(taught())
    for each in served_along(estimator, recorded(8, gain=-1, seed=3)):
        assert each.standing == Standing.SAVED
        np.testing.assert_allclose(holding(each.model), holding(taught()), atol=0.1)
    assert "sign" in estimator.health().doubts[0]


def test_the_urdf_carries_a_declared_load():
    cell = Cell()
    estimator = Estimator(cell.robot)
    estimator.set_payload(2.0, (0, 0, 0.1), stamp=0, link=cell.robot.links[-1])
    served = served_along(estimator, cell.record(cell.resting(1), load=lambda time: 2.0))[-1]
    assert (served.standing, served.declared) == (Standing.UNPROVEN, 1)
    assert served.model.payload.mass == pytest.approx(2.0)


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_a_released_model_without_a_hint_is_proven(name):
    assert Model.load(Path(__file__).parents[1] / "data" / f"{name}.npz").proven


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_a_fingerprint_tells_how_much_of_a_stream_was_learned(share):
    values = np.random.default_rng(0).normal(size=(30_000, 2, 3))
    rows = [Row(0, 0.0, position, (), effort, (), False) for position, effort in values]
    learned = Fingerprint.of(rows[:10_000]).joined(Fingerprint.of(rows[10_000:20_000]))
    first = round(20_000 - share * 10_000)
    copied = [row._replace(position=row.position.round(7)) for row in rows[first : first + 10_000]]
    assert learned.share_of(Fingerprint.of(copied)) == pytest.approx(share, abs=0.06)
