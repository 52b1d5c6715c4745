"""The published intervals hold 95 %, whatever the errors are like."""

from dataclasses import replace

import numpy as np
import pytest
from cell_support import Cell, predicted, rms, taught

from probdyn_ros import Estimator, Prediction
from probdyn_ros.base.arrays import fade
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.intervals import IntervalScale
from probdyn_ros.model.evaluator import Expected

FAMILIAR, NEW = np.eye(3)[:2]


def covered(scale, errors, shares=FAMILIAR, moving=True):
    """Follow errors (N, n) at 100 Hz, for which the model's own std is one. Return which were inside."""
    inside = []
    for block in errors.reshape(-1, 4, errors.shape[1]):
        unit = np.tile(np.eye(block.shape[1]), (4, 1, 1))
        own = Expected(
            Prediction(0 * block, 0 * unit, unit), block, np.ones_like(block)[:, None] * shares[:, None]
        )
        published = block / scale.applied(own, moving).std
        scale.learn(published, own.shares, 0.04)
        inside.append(np.abs(published) < 1.96)
    return np.concatenate(inside)


def test_any_errors_are_covered_in_the_long_run():
    random, count = np.random.default_rng(0), 12000
    white = random.normal(size=count)
    errors = [
        0.1 * white,
        30 * white,
        random.standard_cauchy(count),
        fade(white, np.full(count, 0.99), 0.0),
        white * np.where(np.arange(count) % 2000 < 1000, 0.3, 3),
        2 + np.sin(np.arange(count) / 50),
    ]
    np.testing.assert_allclose(covered(IntervalScale(6), np.transpose(errors)).mean(axis=0), 0.95, atol=0.01)


@pytest.mark.parametrize("first", [{"moving": False}, {"shares": NEW}], ids=["a rest", "other motion"])
def test_small_errors_of_one_kind_do_not_narrow_the_intervals_of_another(first):
    scale, random = IntervalScale(1), np.random.default_rng(0)
    covered(scale, 0.01 * random.normal(size=(3000, 1)), **first)
    assert scale.factor < 0.1 and covered(scale, random.normal(size=(100, 1))).mean() > 0.85


def run(recording, learning=True, **events):
    estimator = Estimator.from_model(taught())
    estimator.learning = learning
    for name, value in events.items():
        getattr(estimator, name)(value)
    return estimator, Estimates.join(list(estimator.run(recording.samples())))


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("noise", [0.0003, 0.003], ids=["quieter", "noisier"])
def test_each_joint_holds_95_percent_on_an_arm_whose_noise_is_not_the_lessons(noise, learning):
    cell = Cell(noise=noise)
    estimator, found = run(cell.record(cell.moving(20)), learning)
    inside = (np.abs(found.external) < 1.96 * found.torque.std)[700:]
    np.testing.assert_allclose(inside.mean(axis=0), 0.95, atol=0.03)
    health = estimator.health()
    np.testing.assert_allclose(health.coverage, 0.95, atol=0.04)
    if not learning:
        assert (health.interval_scale > 1).all() == (noise > 0.001)
        assert any("too narrow" in line for line in health.warnings) == (noise > 0.001)


@pytest.mark.parametrize(
    ("rise", "force"),
    [(0.01, [30, 0, 0]), (3.0, [30, 0, 0]), (1.0, [0, 0, -30])],
    ids=["sudden", "slow", "down"],
)
def test_a_contact_does_not_widen_them(rise, force):
    def push(time):
        return min((time - 4) / rise, 1) * np.array(force) if 4 < time < 9 else None

    cell = Cell()
    recording = cell.record(cell.moving(12), force=push)
    found = run(recording, learning=False)[1]
    factor = found.torque.std / predicted(taught(), recording).torque.std
    assert found.contact[700:900].all()
    for rows in (slice(700, 900), slice(1100, None)):
        assert (rms(factor[rows]) < 1.25 * rms(factor[300:400])).all()


def test_work_in_contact_does_not_widen_them_however_light():
    cell = Cell()
    recording = cell.record(cell.moving(5))
    estimator = run(replace(recording, effort=recording.effort + 3 * cell.noise), expect_contact=True)[0]
    assert (estimator.health().interval_scale == 1).all()
