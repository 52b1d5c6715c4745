import numpy as np
import pytest

from probdyn_ros import Gaussian, ProbdynError, RecursiveRegression, batch_posterior
from probdyn_ros.learning.bands import BLOCKS, Bands
from probdyn_ros.learning.evidence import Evidence, Structure


def random_covariance(random, size):
    root = random.normal(size=(size, size))
    return root @ root.T + 0.1 * np.eye(size)


@pytest.mark.parametrize("size", [4, 70])
def test_recursive_equals_batch_equals_the_kalman_update(size):
    random = np.random.default_rng(size)
    prior = Gaussian(random.normal(size=size), random_covariance(random, size))
    noise, rows, torque = (
        random_covariance(random, 3),
        random.normal(size=(40, 3, size)),
        random.normal(size=(40, 3)),
    )
    recursive, mean, covariance = RecursiveRegression(prior, noise), prior.mean, prior.covariance
    for row, value in zip(rows, torque, strict=True):
        recursive.update(row, value)
        gain = covariance @ row.T @ np.linalg.inv(row @ covariance @ row.T + noise)
        mean, covariance = mean + gain @ (value - row @ mean), covariance - gain @ row @ covariance
    for posterior in (recursive.posterior, batch_posterior(prior, rows, torque, noise)):
        np.testing.assert_allclose(posterior.mean, mean, atol=1e-8)
        np.testing.assert_allclose(posterior.covariance, covariance, atol=1e-8)


def test_a_very_weak_prior_gives_least_squares():
    random = np.random.default_rng(0)
    rows, torque = random.normal(size=(50, 5)), random.normal(size=50)
    posterior = batch_posterior(Gaussian(np.ones(5), 1e12), rows, torque, 0.01)
    np.testing.assert_allclose(posterior.mean, np.linalg.lstsq(rows, torque, rcond=None)[0], atol=1e-9)


def test_intervals_hold_the_true_parameters_95_percent_of_the_time():
    random = np.random.default_rng(1)
    prior, noise = Gaussian(np.zeros(4), random_covariance(random, 4)), random_covariance(random, 2)
    held = []
    for truth in random.multivariate_normal(prior.mean, prior.covariance, 1000):
        rows = random.normal(size=(3, 2, 4))
        posterior = batch_posterior(
            prior, rows, rows @ truth + random.multivariate_normal([0, 0], noise, 3), noise
        )
        held.append(np.abs(posterior.mean - truth) < 1.96 * posterior.std)
    assert np.mean(held) == pytest.approx(0.95, abs=0.012)


def test_pendulum_moments_and_monte_carlo():
    belief, row = Gaussian([1.5, 0.8], [0.04, 0.01]), [2.0, np.sin(0.5)]
    torque = belief.predict(row, 0.05**2)
    assert torque.mean[0] == pytest.approx(3.383540, abs=1e-6)
    assert torque.parameter_covariance[0, 0] == pytest.approx(0.162298, abs=1e-6)
    assert torque.covariance[0, 0] == pytest.approx(0.164798, abs=1e-6)
    for draws, variance in ((belief.draw(400_000, 0) @ row, 0.162298), (torque.draw(400_000, 0), 0.164798)):
        assert draws.mean() == pytest.approx(3.383540, abs=2e-3)
        assert draws.var() == pytest.approx(variance, rel=6e-3)


def test_wrong_parameters_miss_and_learning_recovers_the_true_ones():
    time = np.linspace(0, 2, 201)
    position = 0.5 * np.sin(2 * np.pi * time)
    velocity = np.gradient(position, time)
    rows = np.column_stack([np.gradient(velocity, time), velocity, np.sign(velocity), np.sin(position)])
    guess, truth = Gaussian([1.0, 0.02, 0.1, 2.5], 1.0), np.array([0.8, 0.05, 0.2, 3.0])
    assert np.sqrt(np.mean((guess.predict(rows).mean - rows @ truth) ** 2)) == pytest.approx(2.956, abs=5e-4)
    np.testing.assert_allclose(batch_posterior(guess, rows, rows @ truth, 1e-10).mean, truth, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "torque", "noise", "cause"),
    [
        (np.ones((2, 3)), np.ones(2), 1.0, "shape"),
        (np.ones((2, 2)), [1, np.nan], 1.0, "not finite"),
        (np.ones((2, 2)), np.ones(2), 0.0, "positive definite"),
        (np.ones((2, 2)), np.ones(2), np.eye(3), "shape"),
        (np.ones((2, 2)), np.ones(2), [[1, 0.5], [0, 1]], "symmetric"),
    ],
)
def test_bad_input_names_its_cause(rows, torque, noise, cause):
    with pytest.raises(ProbdynError, match=cause):
        batch_posterior(Gaussian([0, 0], 1.0), rows, torque, noise)


def test_an_indefinite_prior_is_refused():
    with pytest.raises(ProbdynError, match="semi-definite"):
        RecursiveRegression(Gaussian([0, 0], [[1, 2], [2, 1]]), 1.0)


def test_bands_hold_the_block_sums_however_the_rows_arrive():
    rows, weights = np.random.default_rng(2).normal(size=(192, 2, 3)), np.ones((192, 2))
    bands = Bands.empty(2, 3)
    for part in np.split(np.arange(192), [1, 4, 70, 128]):
        bands = bands.add(rows[part], weights[part], rows[part], weights[part], 0 * weights[part])
    for scale, block in enumerate(BLOCKS):
        sums = rows.reshape(-1, block, 2, 3).sum(axis=1)
        np.testing.assert_allclose(bands.grams[scale], np.einsum("kji,kjl->jil", sums, sums) / block)
        np.testing.assert_allclose(bands.counts[scale], 192 / block)


def learn(rows, torque, families):
    size = rows.shape[1]
    most, support = np.full(families.max() + 1, np.inf), np.arange(size + 1)[None]
    structure = Structure(
        np.zeros(size), np.ones(size), np.eye(size), families, most, support, np.ones(1), np.zeros(1)
    )
    table, weights = np.column_stack([rows, torque])[:, None], np.ones((len(rows), 1))
    return Evidence.empty(structure).add(table, weights, table, weights, 0 * weights).solve(8)


def test_noise_is_learned_and_an_unneeded_family_shrinks():
    random = np.random.default_rng(3)
    rows, truth = random.normal(size=(2000, 20)), np.r_[3 * random.normal(size=10), np.zeros(10)]
    evidence, _ = learn(rows, rows @ truth + 0.3 * random.normal(size=2000), np.repeat([0, 1], 10))
    assert evidence.variance[-1, 0] == pytest.approx(0.09, rel=0.08)
    assert evidence.scales[0] == pytest.approx(np.sqrt(np.mean(truth[:10] ** 2)), rel=0.1)
    assert evidence.scales[1] < 0.1


def test_intervals_stay_honest_when_the_noise_is_correlated():
    random, held = np.random.default_rng(4), []
    rows = np.sin(np.outer(np.arange(1500), [0.011, 0.023, 0.037]) + 1)
    for _ in range(60):
        truth = random.normal(size=3)
        noise = np.convolve(random.normal(size=1519), np.ones(20) / 20, "valid")
        _, belief = learn(rows, rows @ truth + noise, np.zeros(3, int))
        held.append(np.abs(belief.mean - truth) < 1.96 * belief.std)
    assert np.mean(held) > 0.92  # taking the rows as independent holds about a third
