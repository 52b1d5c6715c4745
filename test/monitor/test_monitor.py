"""Contact and the wrench, against forces that Pinocchio's Jacobians put into the efforts."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from cell_support import BENT, Cell, column, taught, watch

from probdyn_ros import Estimator, Motion, Settings, fit

FORCE = np.array([25.0, -30.0, 15.0])


@pytest.fixture
def cell():
    return Cell(seed=1)


def between(start, end, force=FORCE):
    return lambda time: force if start <= time < end else None


@pytest.mark.parametrize("velocity", [True, False], ids=["with velocity", "without"])
def test_a_hit_is_felt_at_once_with_its_force_and_then_let_go(cell, velocity):
    motion = cell.moving(5, rate=500)
    recording = cell.record(motion, force=between(3, 3.3))
    if not velocity:
        recording = replace(recording, velocity=np.empty((len(motion.time), 0)))
    felt = watch(taught(), recording)[1]
    flagged = motion.time[column(felt, "contact")]
    assert 3 <= flagged[0] < 3.03 and 3.3 <= flagged[-1] < 3.5
    now = felt[motion.time.searchsorted(3.25)]
    assert (
        np.abs(now.wrench[:3] - FORCE) < np.minimum(3 * np.sqrt(now.wrench_covariance.diagonal()[:3]), 9)
    ).all()
    expected = -FORCE @ cell.jacobian(motion.position[motion.time.searchsorted(3.25)], "link7")[:3]
    assert (np.abs(now.torque - expected) < 4 * now.torque_std).all()


def test_the_wrench_is_inside_its_covariance_and_finite_at_a_singular_pose(cell):
    felt = watch(taught(), cell.record(cell.moving(6)))[1][100::10]
    inside = [np.abs(each.wrench) < 1.96 * np.sqrt(each.wrench_covariance.diagonal()) for each in felt]
    assert np.mean(inside) > 0.9
    upright = watch(taught(), cell.record(cell.resting(1, pose=0 * BENT)))[1][-1]
    sideways, _, along = np.sqrt(upright.wrench_covariance.diagonal()[:3])
    assert np.isfinite(upright.wrench).all() and along > 20 * sideways


@pytest.mark.parametrize("link", ["link2", "link4"])
def test_the_touched_link_is_named(cell, link):
    """The push is on the link, at the origin of the next joint."""
    beyond = cell.robot.links[cell.robot.links.index(link) + 1]
    recording = cell.record(cell.resting(2), force=between(1, 2.1, 3 * FORCE), link=beyond)
    felt = watch(taught(), recording)[1]
    assert felt[90].link is None and felt[130].link == link


def test_an_unlearned_resting_arm_feels_a_touch_in_its_first_second(cell):
    motion = cell.resting(1.6, rate=200)
    felt = watch(Estimator(cell.robot), cell.record(motion, force=between(0.9, 1.1, FORCE / 4)))[1]
    flagged = motion.time[column(felt, "contact")]
    assert 0.9 <= flagged[0] < 0.95 and flagged[-1] < 1.3


@pytest.mark.parametrize("way", [1, -1])
def test_an_unlearned_joint_that_breaks_free_is_no_contact(way):
    cell = Cell(friction=0.02, noise=0.0005)
    motion = cell.resting(2, rate=250)
    creep = way * 0.005 * np.outer(motion.time > 1, np.eye(7)[0])
    motion = replace(motion, position=motion.position + creep * (motion.time[:, None] - 1), velocity=creep)
    assert not column(watch(Estimator(cell.robot), cell.record(motion))[1], "contact").any()


def test_a_slow_push_is_found_without_an_onset(cell):
    motion = cell.resting(8)
    felt = watch(taught(), cell.record(motion, force=lambda time: FORCE * max(time - 2, 0) / 6))[1]
    assert 2 < motion.time[column(felt, "contact")][0] < 5 and felt[-1].contact


def test_the_felt_force_is_what_it_takes_and_follows_the_users_setting(cell):
    least = []
    for rate in (1e-9, 1e-3):
        estimator = Estimator.from_model(taught(), settings=Settings(false_alarm_rate=rate))
        least.append(watch(estimator, cell.record(cell.resting(3)))[0].health().felt_force)
    assert (least[1] < least[0]).all()
    for axis, (size, found) in product(np.eye(3), [(0.3 * least[0][0], False), (2 * least[0][1], True)]):
        estimator = Estimator.from_model(taught(), settings=Settings(false_alarm_rate=1e-9))
        felt = watch(estimator, cell.record(cell.resting(3), force=between(2.5, 2.8, size * axis)))[1]
        assert column(felt, "contact").any() == found


def test_gaussian_noise_raises_no_more_alarms_than_the_user_allows():
    cell = Cell(friction=0.0)
    model = fit([cell.record(cell.moving(10)).samples()], cell.robot)
    recording = cell.record(cell.resting(20))
    for rate, least in (1e-4, 0), (0.1, 0.001):
        estimator = Estimator.from_model(model, settings=Settings(false_alarm_rate=rate))
        alarms = np.diff(column(watch(estimator, recording)[1], "contact").astype(int)) > 0
        assert least <= alarms.mean() <= rate


def test_no_later_sample_changes_what_was_felt(cell):
    recording = cell.record(cell.moving(4))
    changed = recording.effort + 9.0 * (recording.time > 4)[:, None]
    first, second = (watch(taught(), each)[1] for each in (recording, replace(recording, effort=changed)))
    np.testing.assert_array_equal(column(first[:301], "wrench"), column(second[:301], "wrench"))
    assert second[305].contact and not first[305].contact


def test_reading_the_health_or_the_interaction_changes_nothing(cell):
    recording = cell.record(cell.moving(10), load=lambda time: 2.0 * (time > 7))
    quiet, read = Estimator(cell.robot), Estimator(cell.robot)
    list(quiet.run(recording.samples()))
    for _ in read.run(recording.samples()):
        assert read.health().accepted and np.isfinite(read.interaction().wrench).all()
    np.testing.assert_array_equal(read.model.belief.mean, quiet.model.belief.mean)
    np.testing.assert_array_equal(read.model.belief.covariance, quiet.model.belief.covariance)


def test_a_joints_first_reversal_is_no_contact():
    cell = Cell(friction=0.03)
    motion = cell.moving(12)
    phase = np.pi * motion.time / 8
    columns = [each.copy() for each in (motion.position, motion.velocity, motion.acceleration)]
    for values, one_way in zip(columns, (-np.cos(phase), np.sin(phase), np.cos(phase)), strict=True):
        values[:, 0] = one_way
    columns[1][:, 0] *= np.pi / 8
    columns[2][:, 0] *= (np.pi / 8) ** 2
    felt = watch(Estimator(cell.robot), cell.record(Motion(motion.joints, motion.time, *columns)))[1]
    assert column(felt, "contact").sum() <= 3


def test_an_effort_that_lags_is_no_contact():
    cell = Cell(friction=0.02)
    recording = cell.record(cell.moving(20))
    late = np.vstack([recording.effort[:2], recording.effort[:-2]])
    felt = watch(Estimator(cell.robot), replace(recording, effort=late))[1]
    assert not column(felt, "contact").any()


def test_pushes_on_a_resting_arm_leave_the_model_as_it_was(cell):
    recording = cell.record(cell.resting(10), force=lambda time: FORCE * max(np.sin(2 * time), 0) / 3)
    estimator = watch(taught(), recording)[0]
    estimator.flush()
    np.testing.assert_allclose(estimator.model.belief.mean, taught().belief.mean, atol=1e-9)


@pytest.mark.parametrize("factor", [-1.0, 0.1, 1000.0, [1, -1, 1, 1, 1, 1, 1]], ids=str)
def test_a_driver_that_goes_wrong_in_mid_run_never_overwrites_the_model(cell, factor):
    recording = cell.record(cell.moving(22))
    wrong = ((recording.time > 6) & (recording.time < 18))[:, None]
    recording = replace(recording, effort=np.where(wrong, factor * recording.effort, recording.effort))
    seen = []
    estimator = Estimator.from_model(taught(), settings=Settings(contact_timeout=4.0))
    watch(estimator, recording, {16.5: lambda each: seen.append((each.health(), each.model))})
    [(health, model)], rest = seen, np.zeros(7)
    assert health.state == "driver fault" and "effort_scale" in health.hints[0]
    assert model.seconds < taught().seconds + 5
    for each in (model, estimator.model):
        np.testing.assert_allclose(*(m.torque(BENT, rest, rest).mean for m in (each, taught())), atol=0.3)
    assert estimator.health().state in ("learning", "resting")


@pytest.mark.parametrize("factor", [1e-9, 1e6, 1e12])
@pytest.mark.parametrize("offset", [False, True], ids=["scaled", "offset"])
def test_efforts_that_become_absurd_and_recover_leave_a_working_estimator(cell, factor, offset):
    recording = cell.record(cell.moving(12))
    recording.effort[200:600] = (
        recording.effort[200:600] + factor if offset else recording.effort[200:600] * factor
    )
    estimator, felt = watch(taught(), recording)
    assert np.isfinite(column(felt, "wrench")).all() and not felt[-1].contact
    rest = np.zeros(7)
    np.testing.assert_allclose(
        *(m.torque(BENT, rest, rest).mean for m in (estimator.model, taught())), atol=0.3
    )


def test_a_saved_model_is_not_in_doubt(cell, tmp_path):
    estimator = watch(taught(), cell.record(cell.resting(2), force=between(1, 3)))[0]
    estimator.model.save(tmp_path / "arm.npz")
    saved = type(estimator.model).load(tmp_path / "arm.npz")
    assert estimator.model.in_doubt and not saved.in_doubt and saved.payload.mass_std == 0


def test_a_reset_in_mid_stream_learns_the_arm_again(cell):
    estimator, felt = watch(taught(), cell.record(cell.moving(12)), {2.0: Estimator.reset})
    assert 7 < estimator.model.seconds < 10 and not column(felt, "contact").any()
