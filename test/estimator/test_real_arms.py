"""What the product must do on recordings of real arms. The bounds are requirements, not its figures."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from export_support import MuJoCo, diagonal, export

from probdyn_ros import (
    Estimator,
    Model,
    Robot,
    Settings,
    fit,
    physical_model,
    predict,
    read_motion,
    robot_for,
)
from probdyn_ros.analysis.change.comparison import compare
from probdyn_ros.analysis.change.weighing import weigh
from probdyn_ros.estimator.batch import fit_from
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.recordings.reading import open_recording

pytestmark = pytest.mark.real_arms

ROOT = Path(__file__).resolve().parents[2]
LOAD = 2.805  # kg, in the UR10e's `fourier_payload`, which moves from 3.8 s on
MASS_ERROR = 0.1  # a mass is right within this share, and no load within this many kg
SAME = 0.05  # two models are as good as each other if their errors differ by less than this share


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


def rms_error(model, samples):
    return np.sqrt(np.mean(Estimates.join(list(predict(model, samples))).external ** 2, axis=0))


def scored(recordings, *arguments):
    """Run the scorer, which fails unless the error is 0.7 of FIGAROH's and every case is calibrated."""
    command = [sys.executable, recordings.parent / "score.py", *arguments]
    command += ["--probdyn", f"'{sys.executable}' -m probdyn_ros"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)


def test_every_case_beats_figaroh_with_honest_intervals(recordings):
    result = scored(recordings)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.xfail(strict=True, reason="with learning off, the intervals of one joint are too narrow")
@pytest.mark.parametrize("name", ["med7-faster", "med7-ramp"])
def test_the_med7_has_honest_intervals_too(recordings, name):
    assert scored(recordings, "--cases", recordings / "more_cases.json", name).returncode == 0


def test_replay_is_as_good_as_fit_on_an_arm_that_starts_by_creeping(recordings):
    training, other = (open_recording(recordings / f"kuka_kr300/{n}.csv.gz") for n in ("learn", "motion_b"))
    robot = Robot.from_file(recordings / "kuka_kr300/robot.urdf")
    models = replay(Model.from_urdf(robot), training.samples())[0], fit([training.samples()], robot)
    online, offline = (rms_error(each, other.samples()) for each in models)
    assert np.mean(online / offline) < 1 + SAME


def test_a_rough_model_does_not_take_its_own_error_for_a_tilt(recordings):
    training, other = (open_recording(recordings / f"viperx300/{n}.csv.gz") for n in ("learn", "fourier_2"))
    robot = robot_for(training, (recordings / "viperx300/robot.urdf").read_text(), Settings())
    estimator = Estimator.from_model(fit([training.samples()], robot))
    assert max(estimator.model.tilt for _ in estimator.run(other.samples())) == 0


def test_weigh_finds_the_real_load_within_its_interval(model, ur10e):
    payload = weigh(ur10e("fourier_payload"), model, "tool0")[0].payload
    assert abs(payload.mass - LOAD) < 1.96 * payload.mass_std < MASS_ERROR * LOAD


@pytest.mark.parametrize("name", ["fourier", "point_to_point"])
def test_another_day_is_no_change(model, ur10e, name):
    assert not list(compare(model, fit([ur10e(name)], model.robot)).findings())


@pytest.mark.parametrize("joint", range(6))
def test_a_third_more_friction_is_named_at_that_joint_alone(model, ur10e, joint):
    stream = ur10e("fourier")
    extra = model.friction([sample.velocity for sample in stream]).mean * np.eye(6)[joint] / 3
    worn = [each._replace(effort=each.effort + more) for each, more in zip(stream, extra, strict=True)]
    (finding,) = compare(model, fit([worn], model.robot)).findings()
    assert repr(model.robot.joints[joint]) in finding and "more friction" in finding


def test_mujoco_has_the_learned_inertia_and_beats_the_exported_urdf(recordings, model, tmp_path):
    arm, rigid = MuJoCo(export(model, tmp_path, "mjcf"), model.robot.joints), physical_model(model)
    motion = read_motion(recordings / "ur10e/fourier.csv.gz", model.robot)
    states = np.array([motion.position, motion.velocity, motion.acceleration])[:, ::5]
    for position in states[0, ::100]:
        wanted = diagonal(lambda *state: model.torque(*state).mean, position)
        np.testing.assert_allclose(diagonal(arm.torque, position), wanted, rtol=SAME)
    urdf = model.robot.copy(rigid.parameters).torque(*states)
    urdf += rigid.damping * states[1] + rigid.friction * np.sign(states[1])
    mujoco = np.array([arm.torque(*state) for state in states.swapaxes(0, 1)])
    errors = [np.sqrt(np.mean((each - motion.effort[::5]) ** 2, axis=0)) for each in (mujoco, urdf)]
    assert np.mean(errors[0] / errors[1]) < 1


@pytest.mark.parametrize("names", [("learn", "other_lab"), ("other_lab", "learn")])
def test_a_sister_panda_is_no_worse_a_start_than_the_urdf(recordings, names):
    first, second = (open_recording(recordings / f"panda/{name}.csv.gz") for name in names)
    robot = robot_for(first, (recordings / "panda/robot.urdf").read_text(), Settings())
    stream = list(second.samples())
    training = [sample for sample in stream if sample.stamp < stream[0].stamp + 5e9]
    sister, urdf = (
        rms_error(fit_from(start, [training]).model, stream[len(training) :])
        for start in (fit([first.samples()], robot).for_sister(), Model.from_urdf(robot))
    )
    assert np.mean(sister / urdf) < 1 + SAME


def test_a_real_load_is_weighed_in_five_seconds_without_a_hint(model, ur10e):
    after, estimates = replay(model, ur10e("fourier_payload", 3.8 + 5))
    assert after.payload.mass == pytest.approx(LOAD, rel=MASS_ERROR)
    mass, std = np.array([each.payload[1:3] for each in estimates.interactions[::5]]).T
    assert np.mean(np.abs(mass - LOAD) < 1.96 * std) > 0.95


@pytest.mark.parametrize("name", ["fourier", "point_to_point"])
def test_free_motion_shows_no_load_and_no_contact(model, ur10e, name):
    after, estimates = replay(model, ur10e(name))
    assert abs(after.payload.mass) < MASS_ERROR and not estimates.contact.any()


def test_a_fit_keeps_a_dropped_load_off_when_the_arm_comes_to_rest(model, ur10e):
    both = fit([ur10e("fourier_payload"), ur10e("learn")], model.robot)
    assert both.payload.mass == pytest.approx(-LOAD, rel=MASS_ERROR)


def test_real_pushes_that_stand_out_are_flagged_and_none_is_learned(model, ur10e):
    """The recording has no labels. So each half second is judged by the errors of the unchanged model."""
    after, estimates = replay(model, ur10e("pushed"))
    fixed = Estimates.join(list(predict(model, ur10e("pushed"))))
    errors, window = np.abs(fixed.external / fixed.torque.std), fixed.stamp // 500_000_000
    size = np.array([np.median(errors[window == each], axis=0).max() for each in np.unique(window)])
    flagged = np.array([estimates.contact[window == each].any() for each in np.unique(window)])
    is_quiet = np.convolve(size > 1.96, np.ones(3), "same") == 0
    assert (size > 4).any() and flagged[size > 4].all()
    assert is_quiet.any() and not flagged[is_quiet].any()
    assert (rms_error(after, ur10e("fourier")) < (1 + SAME) * rms_error(model, ur10e("fourier"))).all()


def test_a_repeated_stretch_does_not_wear_away_the_rest(model, ur10e):
    stretch = [sample for sample in ur10e("learn", 24) if sample.stamp > 20e9][::2]
    repeats = (
        sample._replace(stamp=sample.stamp + turn * 5 * 10**9) for turn in range(25) for sample in stretch
    )
    worn, other = replay(model, repeats)[0], ur10e("fourier", 30)
    assert np.mean(rms_error(worn, other) / rms_error(model, other)) < 1 + SAME
    after = Estimates.join(list(predict(worn, other)))
    assert np.mean(np.abs(after.external) < 1.96 * after.torque.std) > 0.92
