import subprocess
import sys

import numpy as np
import pytest

from probdyn_ros import Estimator, Robot, predict
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.recordings.reading import open_recording


@pytest.fixture(scope="module")
def ur10e(recordings):
    def samples(name, seconds=np.inf):
        found = open_recording(recordings / "ur10e" / f"{name}.csv.gz").samples()
        return [sample for sample in found if sample.stamp < seconds * 1e9]

    return samples


@pytest.fixture(scope="module")
def model(recordings, ur10e):
    return replay(Estimator(Robot.from_file(recordings / "ur10e/robot.urdf")).model, ur10e("learn"))[0]


def replay(model, samples):
    estimator = Estimator.from_model(model)
    estimates = Estimates.join(list(estimator.run(samples)))
    return estimator.model, estimates


def test_all_cases_beat_figaroh_with_honest_intervals(recordings, urdfs):
    command = [
        sys.executable,
        recordings.parent / "score.py",
        "--probdyn",
        f"'{sys.executable}' -m probdyn_ros",
    ]
    result = subprocess.run(command, cwd=urdfs.parent, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "7 of 7 calibrated" in result.stdout


def test_a_real_load_is_weighed_without_a_hint(model, ur10e):
    assert replay(model, ur10e("fourier_payload", 10))[0].payload.mass == pytest.approx(2.805, abs=0.2)


@pytest.mark.parametrize("name", ["fourier", "point_to_point"])
def test_free_motion_shows_no_load_and_few_contacts(model, ur10e, name):
    after, estimates = replay(model, ur10e(name))
    assert abs(after.payload.mass) < 0.1
    assert estimates.contact.mean() < 0.01


def test_real_pushes_are_flagged_and_not_learned(model, ur10e):
    after, estimates = replay(model, ur10e("pushed"))
    flagged = estimates.stamp[estimates.contact] / 1e9
    assert all(np.sum(np.abs(flagged - push) < 0.5) > 20 for push in (5, 9, 12.5))
    assert flagged.min() > 1.5 and flagged.max() < 15
    errors = [
        Estimates.join(list(predict(each, ur10e("fourier")))).external.std(axis=0) for each in (model, after)
    ]
    np.testing.assert_allclose(*errors, rtol=0.02)


def test_a_repeated_stretch_does_not_wear_away_the_rest(model, ur10e):
    stretch = [sample for sample in ur10e("learn", 24) if sample.stamp > 20e9][::2]
    repeats = (
        sample._replace(stamp=sample.stamp + turn * 5 * 10**9) for turn in range(25) for sample in stretch
    )
    before, after = (
        Estimates.join(list(predict(m, ur10e("fourier", 30)))) for m in (model, replay(model, repeats)[0])
    )
    assert np.mean(after.external.std(axis=0) / before.external.std(axis=0)) < 1.03
    assert np.mean(np.abs(after.external) < 1.96 * after.torque.std) > 0.94
