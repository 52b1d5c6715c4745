"""Work in contact, against forces that Pinocchio's Jacobians put into the efforts."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from cell_support import BENT, Cell, chained, column, predicted, rms, taught, watch

from probdyn_ros import Estimator, Model, ProbdynError, Settings

UP, DOWN, SIDE = np.array([0, 0, 20.0]), np.array([0, 0, -20.0]), np.array([12.0, 16.0, 0])


@pytest.fixture
def cell():
    return Cell(seed=3)


def ramped(force, start, end, rise=1.0):
    return lambda time: force * np.clip(min(time - start, end - time) / rise, 0, 1)


def gentle(cell, seconds, size=0.2):
    return cell.moving(seconds, size=size, center=BENT)


def holding(model):
    return model.torque(BENT, 0 * BENT, 0 * BENT).mean


def error(cell, model):
    """On another motion, over that of the model that was taught."""
    exam = cell.record(cell.moving(5, seed=9))
    return np.linalg.norm(rms(predicted(model, exam).external)) / np.linalg.norm(
        rms(predicted(taught(), Cell(seed=9).record(cell.moving(5, seed=9))).external)
    )


@pytest.mark.parametrize("told", [False, True], ids=["untold", "told"])
@pytest.mark.parametrize("force", [UP, DOWN, SIDE], ids=["up", "down", "sideways"])
def test_a_force_that_rises_slowly_and_lasts_is_felt_and_never_learned(cell, force, told):
    motion = gentle(cell, 20)
    events = {1.9: Estimator.expect_contact, 17.1: lambda each: each.expect_contact(False)} if told else {}
    seen = []
    events[15.0] = lambda each: seen.append((each.model, each.health()))
    estimator = Estimator.from_model(taught(), settings=Settings(contact_timeout=3.0))
    felt = watch(estimator, cell.record(motion, force=ramped(force, 2, 17)), events)[1]
    during = (motion.time > 3) & (motion.time < 16)
    assert column(felt, "contact")[during].all() and not column(felt, "contact")[motion.time > 17.5].any()
    assert np.median(np.linalg.norm(column(felt, "wrench")[during, :3] - force, axis=1)) < 3
    [(model, health)] = seen
    assert health.state == "contact" and not health.hints
    for each in (model, estimator.model):
        assert each.payload.mass == 0 and np.abs(holding(each) - holding(taught())).max() < 0.3


def test_a_downward_force_at_rest_is_only_a_possible_load_until_it_is_tared(cell):
    estimator, felt = watch(taught(), cell.record(cell.resting(4), load=lambda time: 2.0 * (time > 1)))
    assert felt[-1].contact and felt[-1].payload.mass == pytest.approx(2, abs=0.3)
    assert estimator.model.payload.mass == 0 and "may be a load of" in estimator.health().warnings[0]
    estimator.tare()
    payload = estimator.model.payload
    assert not estimator.interaction().contact and abs(payload.mass - 2) < 2 * payload.mass_std < 1


def test_a_tables_reaction_is_never_shown_as_a_load(cell):
    felt = watch(taught(), cell.record(gentle(cell, 6), force=ramped(2 * UP, 1, 9, rise=0.01)))[1]
    assert felt[-1].contact and not column(felt, "mass").any()


@pytest.mark.parametrize("told", [False, True], ids=["untold", "told"])
def test_tare_zeroes_the_wrench_and_the_next_force_is_felt_from_there(cell, told):
    recording = cell.record(cell.resting(7), force=lambda time: SIDE * (time > 1) + UP * (time > 5))
    events = {0.5: lambda each: each.expect_contact(told), 3.0: Estimator.tare}
    felt = watch(taught(), recording, events)[1]
    contact, force = column(felt, "contact"), column(felt, "wrench")[:, :3]
    assert contact[150:300].all() and not contact[300:500].any() and contact[510:].all()
    assert np.abs(force[300:500].mean(axis=0)).max() < 1
    np.testing.assert_allclose(force[520:].mean(axis=0), UP, atol=3)


def test_there_is_nothing_to_tare_before_the_efforts_come():
    with pytest.raises(ProbdynError, match="no efforts to tare"):
        Estimator.from_model(taught()).tare()


def test_a_force_too_light_to_feel_is_kept_from_the_model_when_it_is_expected(cell):
    estimator = Estimator.from_model(taught())
    estimator.expect_contact(True)
    felt = watch(estimator, cell.record(gentle(cell, 10, size=0.5), force=lambda time: SIDE / 20))[1]
    estimator.flush()
    np.testing.assert_array_equal(estimator.model.belief.mean, taught().belief.mean)
    late = np.mean(column(felt[500:], "torque") ** 2) / np.mean(column(felt[100:500], "torque") ** 2)
    assert late > 0.5  # it does not fade into the drift either


def test_an_announcement_waits_for_the_end_of_work(cell):
    recording = cell.record(cell.resting(6), load=lambda time: 2.0 * (time > 1))
    events = {0.5: Estimator.expect_contact, 1.0: Estimator.payload_changed}
    seen = []
    events[3.0] = lambda each: (seen.append(each.model.payload.mass), each.expect_contact(False))
    estimator, felt = watch(taught(), recording, events)
    assert seen == [0] and not felt[-1].contact
    assert estimator.model.payload.mass == pytest.approx(2, abs=0.25)


def test_a_process_force_is_allowed_and_more_is_reported_and_neither_is_learned(cell):
    motion = gentle(cell, 12)
    recording = cell.record(
        motion, force=lambda time: UP / 20 * np.interp(time, [1, 2, 5, 6], [0, 30, 30, 60])
    )
    estimator = Estimator.from_model(taught(), settings=Settings(contact_force=50.0))
    felt = watch(estimator, recording, {9.0: lambda each: each.set_contact_limits(force=80.0)})[1]
    contact = column(felt, "contact")
    assert not contact[:540].any() and contact[600:900].all() and not contact[900:].any()
    estimator.flush()
    assert estimator.model.seconds < taught().seconds + 1
    assert estimator.model.settings.contact_force == 50  # a later run must not inherit the allowance


def test_an_allowed_force_at_the_tool_does_not_hide_a_push_on_the_elbow(cell):
    estimator = Estimator.from_model(taught(), settings=Settings(contact_force=50.0))
    recording = cell.record(cell.resting(3), force=lambda time: 2 * SIDE * (time > 1), link="link4")
    assert watch(estimator, recording)[1][-1].contact


def test_a_torque_over_its_limit_is_reported_even_inside_the_friction_band():
    cell = Cell(friction=0.05)
    model = watch(Estimator(cell.robot), cell.record(cell.moving(12)))[0].model
    recording = cell.record(cell.resting(4))
    recording.effort[:, 0] += 0.5 * cell.friction[0] * np.clip(recording.time - 2, 0, 2) / 2
    limits = 0.3 * cell.friction[0], *np.zeros(6)
    for settings, is_reported in (Settings(), False), (Settings(contact_torque=limits), True):
        assert watch(Estimator.from_model(model, settings=settings), recording)[1][-1].contact == is_reported


@pytest.mark.parametrize("limits", [{"force": -1}, {"torque": [1, 2]}, {"force": np.nan}])
def test_a_bad_limit_is_refused_and_changes_nothing(limits):
    estimator = Estimator.from_model(taught())
    with pytest.raises(ProbdynError, match="contact_"):
        estimator.set_contact_limits(**limits)
    cell = Cell()
    assert watch(estimator, cell.record(cell.resting(2), force=lambda time: SIDE * (time > 1)))[1][-1].contact


@pytest.mark.parametrize("moves", [False, True], ids=["at rest", "in motion"])
def test_a_declared_part_that_never_comes_is_called_missed_and_leaves_the_model(cell, moves):
    recording = cell.record(gentle(cell, 5.5, size=0.2 * moves))
    estimator, felt = watch(taught(), recording, {1.0: lambda each: each.set_payload(5.0)})
    health = estimator.health()
    assert "missed or dropped" in health.warnings[0] and health.state != "driver fault" and not health.hints
    assert abs(estimator.model.payload.mass) < 0.1 and not felt[-1].contact


def test_a_part_that_is_held_a_while_after_its_declared_release_is_no_contact(cell):
    recording = cell.record(cell.resting(8), load=lambda time: 2.0 * (1 < time < 6))
    events = {1.0: lambda each: each.set_payload(2.0, (0, 0, 0.1)), 4.5: lambda each: each.set_payload(0.0)}
    estimator, felt = watch(taught(), recording, events)
    assert not column(felt, "contact").any() and not estimator.health().warnings


def test_new_zeros_are_a_contact_at_rest_and_are_learned_in_motion(cell):
    zeros = np.array([1.5, -2, 1, 1.5, -0.6, 0.4, 0.2])
    recording = cell.record(chained(cell.resting(2), cell.moving(10, center=BENT)))
    estimator, felt = watch(taught(), replace(recording, effort=recording.effort + zeros))
    assert felt[190].contact and not column(felt[500:], "contact").any()
    np.testing.assert_allclose(holding(estimator.model) - holding(taught()), zeros, atol=0.3)
    health = estimator.health()
    np.testing.assert_allclose(health.holding_torque, np.abs(zeros), atol=0.3)
    assert any("no load explains it" in line for line in health.warnings)


def test_a_load_moves_the_holding_torque_with_no_warning_and_the_baseline_is_saved(cell, tmp_path):
    estimator = watch(taught(), cell.record(cell.moving(6), load=lambda time: 2.0 * (time > 1)))[0]
    estimator.model.save(tmp_path / "arm.npz")
    later = Estimator.from_model(Model.load(tmp_path / "arm.npz"))
    for health in estimator.health(), later.health():
        assert health.holding_torque[1] > 3 and not any("holding" in line for line in health.warnings)
    np.testing.assert_array_equal(later.model.commissioned, estimator.model.commissioned)


@pytest.mark.parametrize(("share", "timeout"), [(0.05, 30.0), (0.4, 3.0)], ids=["a sister", "a stranger"])
def test_another_arm_is_learned_with_no_hint(cell, share, timeout):
    factors = 1 + share * np.array([0, 1, -1, 1, 1, -1, 1, -1])
    cell.bare = [
        pin.Inertia(i.mass * k, i.lever + 0.1 * (k - 1), i.inertia * k)
        for i, k in zip(cell.bare, factors, strict=True)
    ]
    cell.friction = cell.friction * 1.3
    estimator = Estimator.from_model(taught(), settings=Settings(contact_timeout=timeout))
    felt = watch(estimator, cell.record(cell.moving(25)))[1]
    assert not column(felt[2000:], "contact").any() and error(cell, estimator.model) < 2


@pytest.mark.parametrize(
    ("force", "start", "end"), [(UP, -1, 3), (DOWN, -1, 4), (SIDE, 1, 4), (UP, -1, 8)], ids=str
)
def test_a_steady_push_in_the_first_seconds_leaves_nothing_behind(cell, force, start, end):
    recording = cell.record(cell.moving(24), force=ramped(force, start, end, rise=0.3))
    estimator, felt = watch(Estimator(cell.robot), recording)
    assert abs(estimator.model.payload.mass) < 0.1 and not felt[-1].contact
    assert error(cell, estimator.model) < 1.3


def test_real_work_soon_after_the_start_is_not_taken_for_the_end_of_a_push(cell):
    estimator, felt = watch(Estimator(cell.robot), cell.record(cell.moving(22), force=ramped(UP, 8, 99, 0.3)))
    assert felt[-1].contact and error(cell, estimator.model) < 1.5


def test_a_joint_that_first_moves_late_is_learned_with_its_friction():
    cell = Cell(friction=0.001)
    cell.friction[2] = 1.5
    first, second = cell.moving(8, center=BENT), cell.moving(8, seed=2, center=BENT)
    others = np.arange(7) != 2
    first = replace(
        first,
        position=np.where(others, first.position, BENT),
        velocity=others * first.velocity,
        acceleration=others * first.acceleration,
    )
    estimator, felt = watch(Estimator(cell.robot), cell.record(chained(first, second)))
    assert not column(felt[1200:], "contact").any()
    assert estimator.model.friction(np.full(7, 0.3)).mean[0, 2] == pytest.approx(1.5 * 1.3, rel=0.2)
