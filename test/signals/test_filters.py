import numpy as np
import pytest

from probdyn_ros.signals.lowpass import LowPass
from probdyn_ros.signals.smoother import Frame, Smoother


def smooth(time, position, velocity=None, cuts=()):
    missing = np.full_like(position, np.nan)
    table = np.column_stack([time, position, missing if velocity is None else velocity, missing, missing])
    smoother = Smoother(position.shape[1], 0.1)
    frames = [smoother.extend(np.arange(len(part)), part) for part in np.split(table, cuts)]
    return Frame(*map(np.concatenate, zip(*filter(None, [*frames, smoother.finish()]), strict=True)))


def uneven(rate, seconds=6):
    return np.cumsum(np.random.default_rng(0).uniform(0.6, 1.4, rate * seconds)) / rate


def wave(time):
    angle = 4 * time[:, None] + [0, 1]
    return np.sin(angle), 4 * np.cos(angle), -16 * np.sin(angle)


@pytest.mark.parametrize("rate", [30, 100, 5000])
def test_a_sine_is_differentiated_at_any_rate(rate):
    time = uneven(rate)
    frame = smooth(time, wave(time)[0])
    np.testing.assert_array_equal(frame.time, time)
    for found, true in zip((frame.position, frame.velocity, frame.acceleration), wave(time), strict=True):
        assert np.abs(found - true)[frame.settled].max() < 1.5 / rate * np.abs(true).max() + 2e-3


def test_constant_acceleration_is_exact_to_the_very_ends():
    time = uneven(100)
    np.testing.assert_allclose(smooth(time, 1.5 * time[:, None] ** 2).acceleration, 3, atol=1e-8)


def test_the_result_does_not_depend_on_the_blocks():
    time = uneven(200)
    position, velocity, _ = wave(time)
    whole, pieces = smooth(time, position, velocity), smooth(time, position, velocity, range(1, 1200, 7))
    for name in ("position", "velocity", "acceleration", "settled"):
        np.testing.assert_allclose(getattr(pieces, name), getattr(whole, name), atol=1e-7)


@pytest.mark.parametrize("fault", ["late", "scaled", "zero", "one joint zero", "noisy"])
def test_a_reported_velocity_that_disagrees_is_not_used(fault):
    time = uneven(100)
    position, velocity, acceleration = wave(time)
    reported = {
        "late": wave(time - 0.1)[1],
        "scaled": 1.2 * velocity,
        "zero": 0 * velocity,
        "one joint zero": velocity * [1, 0],
        "noisy": velocity + np.random.default_rng(1).normal(size=velocity.shape),
    }[fault]
    frame = smooth(time, position, reported)
    assert np.abs(frame.acceleration - acceleration)[frame.settled & (time > 1)].max() < 0.3


def test_a_good_reported_velocity_rescues_a_coarse_encoder():
    time = uneven(30)
    position, velocity, acceleration = wave(time)
    coarse = np.round(position / 0.01) * 0.01
    alone, helped = (
        np.std((smooth(time, coarse, v).acceleration - acceleration)[30:-5]) for v in (None, velocity)
    )
    assert helped < alone / 4


def test_the_low_pass_keeps_a_linear_law_and_skips_invalid_rows():
    random, time = np.random.default_rng(2), uneven(300, 2)
    rows, valid = random.normal(size=(600, 2, 3)), random.uniform(size=(600, 2)) > [0.0, 0.3]
    rows[..., 2] = np.where(valid, rows[..., :2] @ [2.0, -1.0], 1e6)
    lowpass = LowPass(0.05)
    means = [
        mean
        for part in np.split(np.arange(600), 40)
        for mean in lowpass.extend(time[part], rows[part], valid[part])
    ]
    table = np.array([each.mean for each in means])
    np.testing.assert_allclose(np.diff([each.time for each in means]), 0.05)
    np.testing.assert_allclose(table[..., 2], table[..., :2] @ [2.0, -1.0], atol=1e-12)
    np.testing.assert_allclose(np.mean([each.share for each in means], axis=0), [1, 0.7], atol=0.05)
    assert table[..., 0].std() < 0.35


def test_a_coarse_encoder_is_smoothed_more_and_fast_motion_is_not():
    time = np.arange(1000) / 100
    slow, fast = np.sin(time[:, None]), 0.1 * np.sin(15 * time[:, None])
    coarse = smooth(time, np.round(slow / 0.002) * 0.002)
    assert np.std((coarse.acceleration + slow)[100:-20]) < 0.15  # the sharp kernel alone leaves 0.4
    np.testing.assert_allclose(
        smooth(time, fast).acceleration[100:-20].max(), 22.5, rtol=0.04
    )  # the soft, 19
