"""What is learned, and how sure it is, on an arm whose efforts are Pinocchio's."""

import re
from dataclasses import replace

import numpy as np
import pytest
from cell_support import BENT, GANTRY, SEVEN, Cell, predicted, rms, taught, watch
from scipy.signal import lfilter

from probdyn_ros import Estimator, Model, Motion, Robot, batch_posterior, fit, inspect
from probdyn_ros.learning.bands import BLOCKS
from probdyn_ros.learning.drift import Drift
from probdyn_ros.learning.evidence import Evidence


def covered(estimates):
    return np.mean(np.abs(estimates.external) < 1.96 * estimates.torque.std, axis=0)


def slowed(motion, times):
    columns = motion.position, motion.velocity / times, motion.acceleration / times**2
    return Motion(motion.joints, motion.time * times, *columns)


def test_the_estimators_recursion_equals_batch_regression_on_the_rows_that_it_took(monkeypatch):
    taken, add = [], Evidence.add

    def spy(self, rows, weights, *others):
        taken.append((rows, weights))
        return add(self, rows, weights, *others)

    monkeypatch.setattr(Evidence, "add", spy)
    cell = Cell(GANTRY)
    estimator = watch(Estimator(cell.robot), cell.record(cell.moving(12)))[0]
    estimator.flush()
    rows, weights = map(np.concatenate, zip(*taken, strict=True))
    evidence, belief = estimator.model.knowledge.evidence.solve(0)

    # A band is what block means of one length hold beyond those of the next length.
    means = []
    for block in BLOCKS:
        group = np.arange(len(rows)) // block
        total = np.add.reduceat(weights, np.arange(0, len(rows), block))[group, :, None]
        sums = np.add.reduceat(rows * weights[..., None], np.arange(0, len(rows), block))[group]
        means.append(sums / np.maximum(total, 1e-100))
    bands = -np.diff(means, axis=0, append=0)
    table = bands * np.sqrt(weights * evidence.band_weights[:, None])[..., None]
    table = table.reshape(-1, table.shape[-1])
    prior = estimator.model.prior
    batch = batch_posterior(prior, table[:, :-1], table[:, -1], 1.0)
    assert len(taken) > 20
    np.testing.assert_allclose(belief.mean, batch.mean, atol=1e-5 * prior.std.max())
    np.testing.assert_allclose(belief.std, batch.std, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_step_of_the_drift_never_shrinks_a_doubt(seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(6, 6)) * 10 ** random.uniform(-3, 1, 6)
    before = Drift(np.zeros(6), root @ root.T)
    for std in (0.0, 0.01, 0.25, 5.0):
        for after in (before.predicted(std), before.stepped(std)):
            assert np.linalg.eigvalsh(after.covariance - before.covariance)[0] > -1e-9


def test_replay_learns_what_fit_does():
    cell = Cell(friction=0.02)
    lesson, exam = cell.record(cell.moving(20)), cell.record(cell.moving(10, seed=2))
    estimator = Estimator(cell.robot)
    list(estimator.run(lesson.samples()))
    errors = [
        rms(predicted(m, exam).external) for m in (estimator.model, fit([lesson.samples()], cell.robot))
    ]
    np.testing.assert_allclose(*errors, rtol=0.05)


@pytest.mark.parametrize("urdf", [SEVEN, GANTRY], ids=["seven joints", "gantry"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_slow_lesson_does_no_harm_at_eight_times_its_speed(urdf, seed):
    cell = Cell(urdf, friction=0.04, seed=seed)
    lesson = cell.record(slowed(cell.moving(6, seed=seed, rate=800), 8))
    exam = predicted(fit([lesson.samples()], cell.robot), cell.record(cell.moving(12, seed=seed + 5)))
    assert (rms(exam.external) < rms(exam.effort - exam.urdf_torque)).all()
    assert covered(exam).mean() > 0.85


def test_effort_limits_do_not_change_what_is_learned():
    cell = Cell()
    lesson = cell.record(cell.moving(8))
    others = [Robot(re.sub(r'effort="\d+"', f'effort="{limit}"', SEVEN)) for limit in (200, 100000)]
    first, second = (fit([lesson.samples()], robot).belief.mean for robot in others)
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_where_nothing_was_learned_the_mean_falls_back_and_the_spread_grows():
    cell = Cell(friction=0.02)
    lesson = cell.moving(20, size=0.1, center=BENT)
    model = fit([cell.record(lesson).samples()], cell.robot)
    near, far = (predicted(model, cell.record(motion)) for motion in (lesson, cell.moving(10, center=-BENT)))
    assert (rms(far.torque.std) > 1.25 * rms(near.torque.std)).all() and covered(far).min() > 0.85
    assert (rms(far.external) < rms(far.effort - far.urdf_torque)).all()


def test_a_joint_that_rests_may_hold_any_torque_in_its_friction_band():
    cell = Cell(friction=0.03)
    model = fit([cell.record(cell.moving(20)).samples()], cell.robot)
    velocity = np.where(np.arange(7) == 1, 0.0, 0.5)
    resting, sliding = (model.torque(BENT, each, 0 * BENT).std[1] for each in (velocity, 0 * BENT + 0.5))
    assert 1.96 * resting > cell.friction[1] > 3 * sliding


@pytest.mark.parametrize(("delay", "smoothing"), [(0.05, 0.0), (0.02, 0.0), (0.0, 0.1)])
def test_a_sensor_that_lags_is_learned_as_such(delay, smoothing):
    cell = Cell()
    truth = cell.record(cell.moving(20, rate=500))
    late = np.column_stack([np.interp(truth.time - delay, truth.time, each) for each in truth.effort.T])
    kept = smoothing / (smoothing + 0.002)
    late = lfilter([1 - kept], [1, -kept], late - late[0], axis=0) + late[0]
    model = fit([replace(truth, effort=late).samples()], cell.robot)
    assert sum(model.arm.lag) == pytest.approx(delay + smoothing, abs=0.006)
    slope = np.diff(model.friction([[0.3] * 7, [0.8] * 7]).mean, axis=0)[0] / 0.5
    np.testing.assert_allclose(slope, cell.friction, rtol=0.35, atol=0.03)
    needed = model.torque(truth.position, truth.velocity, truth.acceleration).mean
    assert (rms(needed - truth.effort) < 1.5 * cell.noise).all()


@pytest.mark.parametrize("repeats", [1, 4], ids=["as measured", "republished"])
def test_the_edges_of_a_run_and_of_a_gap_are_near_the_truth(repeats):
    cell = Cell()
    whole = cell.record(cell.moving(10, rate=100 * repeats))
    rows = np.flatnonzero((np.abs(whole.time - 6) < 2) & (np.abs(whole.time - 6) > 0.4))
    held = rows // repeats * repeats
    columns = (each[held] for each in (whole.position, whole.velocity, whole.acceleration, whole.effort))
    found = predicted(taught(), Motion(whole.joints, whole.time[rows], *columns))
    assert np.abs(found.external).max() < 3 and found.torque.std.max() < 10
    assert np.abs(found.external / found.torque.std).max() < 4.5


def test_the_learned_range_is_told_and_leaving_it_is_a_warning():
    cell = Cell()
    lesson = cell.moving(10, size=0.3)
    model = fit([cell.record(lesson).samples()], cell.robot)
    told = inspect(model)["learned_range"]["joint2"]
    for key, values in (("position", lesson.position), ("velocity", lesson.velocity)):
        assert told[key] == pytest.approx([values[:, 1].min(), values[:, 1].max()], abs=0.02)
    for motion, outside in ((lesson, False), (cell.resting(2), True)):
        warnings = watch(model, cell.record(motion))[0].health().warnings
        assert any("outside the learned poses" in line and "'joint2'" in line for line in warnings) == outside


def test_the_mean_only_call_is_the_predictions_mean():
    motion = Cell().moving(3)
    state = motion.position, motion.velocity, motion.acceleration
    rows = taught().regressor.rows(*state)
    np.testing.assert_allclose(taught().evaluator().mean(*state), rows @ taught().belief.mean, atol=1e-9)
    np.testing.assert_allclose(taught().torque(*state).mean, rows @ taught().belief.mean, atol=1e-9)


def test_an_unlearned_model_is_the_urdfs_rigid_body():
    cell = Cell(GANTRY)
    motion = cell.moving(2)
    state = motion.position, motion.velocity, motion.acceleration
    np.testing.assert_allclose(Model.from_urdf(cell.robot).torque(*state).mean, cell.robot.torque(*state))
