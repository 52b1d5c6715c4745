"""A base that is not level. The efforts are Pinocchio's, under the true gravity."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from cell_support import Cell, column, predicted, rms, taught, tilted, tilted_cell, watch
from export_support import MuJoCo, export

from probdyn_ros import Controller, ControllerSettings, Estimator, Model, export_urdf, inspect, write_report
from probdyn_ros.cli.main import main


@pytest.mark.parametrize("degrees", [2, 10])
def test_a_tilt_is_learned_and_costs_no_accuracy(degrees):
    model, cell = tilted(degrees), tilted_cell(degrees)
    np.testing.assert_allclose(model.arm.gravity, cell.arm.gravity.linear, atol=0.05)
    assert (
        model.proven
        and (rms(predicted(model, cell.record(cell.moving(6, seed=3))).external) < 1.5 * cell.noise).all()
    )


def test_a_level_base_has_none_and_a_sister_starts_level():
    assert taught().tilt == 0 and tilted(10).for_sister().tilt == 0


def test_a_running_estimator_learns_it_without_a_contact_and_weighs_a_load_downwards():
    cell = tilted_cell(10)
    recording = cell.record(cell.moving(20), load=lambda time: 3.0 * (time > 15))
    estimator, felt = watch(Estimator(cell.robot), recording, {15: Estimator.payload_changed})
    assert np.degrees(estimator.model.tilt) == pytest.approx(10, abs=0.3)
    assert estimator.model.payload.mass == pytest.approx(3, abs=0.1)
    assert not column(felt, "contact")[700:].any() and not estimator.health().hints


@pytest.mark.parametrize("degrees", [2, 10])
def test_a_base_that_was_tilted_between_runs_is_learned_again(degrees):
    cell = tilted_cell(degrees)
    estimator, felt = watch(taught(), cell.record(cell.moving(10)))
    assert estimator.served.is_news_after(replace(estimator.served, model=taught()))
    assert np.degrees(estimator.model.tilt) == pytest.approx(degrees, abs=0.4)
    assert not column(felt, "contact")[100:].any() and estimator.model.seconds > taught().seconds + 4


def test_a_sideways_force_from_the_start_is_no_tilt():
    cell = Cell()
    estimator, felt = watch(taught(), cell.record(cell.moving(8), force=lambda time: [10, 0, 0]))
    assert felt[-1].contact and estimator.model.tilt == 0


def test_the_report_names_a_tilt_that_the_model_lacks(tmp_path):
    cell = tilted_cell(10)
    verdict = write_report(cell.record(cell.moving(7)), taught(), tmp_path / "report.html")
    assert verdict.level == "bad" and any("tilt differs" in line for line in verdict.reasons)


def test_it_is_saved_shown_and_exported(tmp_path, capsys):
    model = tilted(10)
    arm = MuJoCo(export(model, tmp_path, "mjcf"), model.robot.joints)
    again = Model.load(tmp_path / "arm.npz")
    assert np.degrees(inspect(again)["tilt"]["angle"]) == pytest.approx(10, abs=0.3)
    assert (
        main(["inspect", str(tmp_path / "arm.npz")]) == 0
        and f"tilted by {np.degrees(model.tilt):.1f}°" in capsys.readouterr().out
    )
    export(model, tmp_path, "urdf")
    assert "gravity: [1.0" in capsys.readouterr().out
    given, pose, cell = again.pinocchio(), np.full(7, 0.6), tilted_cell(10)
    true = 1.15 * pin.computeGeneralizedGravity(cell.arm, cell.data, pose)
    pinocchio = pin.computeGeneralizedGravity(given, given.createData(), pose)
    for found in (again.gravity_torque(pose), pinocchio, arm.torque(pose, 0 * pose, 0 * pose)):
        np.testing.assert_allclose(found, true, atol=0.2)


@pytest.mark.parametrize("departure", [None, 0.1])
def test_the_python_controller_holds_the_tilted_arm_within_its_cap(departure):
    model, pose = tilted(10), np.full(7, 0.6)
    settings = ControllerSettings(**{"max_departure": (departure,)} if departure else {})
    controller = Controller(model.robot, settings, 0.002)
    controller.set_model(export_urdf(model))
    controller._model.advance("learned", np.inf)
    level, wanted = model.robot.gravity_torque(pose), model.gravity_torque(pose)
    wanted = level + np.clip(wanted - level, -departure, departure) if departure else wanted
    np.testing.assert_allclose(
        controller._model.gravity(pose), wanted, atol=0.1 if departure is None else 0.05
    )
