import subprocess
import sys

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


def test_three_kinds_of_arm_beat_figaroh_with_honest_intervals(recordings, urdfs):
    command = [
        sys.executable,
        recordings.parent / "score.py",
        "ur10e-fourier",
        "panda-other-lab",
        "baxter-helix",
    ]
    command += ["--probdyn", f"'{sys.executable}' -m probdyn_ros"]
    result = subprocess.run(command, cwd=urdfs.parent, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "3 of 3 calibrated" in result.stdout


def test_replay_is_as_good_as_fit_on_an_arm_that_starts_by_creeping(recordings):
    lesson, exam = (open_recording(recordings / f"kuka_kr300/{n}.csv.gz") for n in ("learn", "motion_b"))
    robot = Robot.from_file(recordings / "kuka_kr300/robot.urdf")
    models = replay(Model.from_urdf(robot), lesson.samples())[0], fit([lesson.samples()], robot)
    errors = [Estimates.join(list(predict(each, exam.samples()))).external.std(axis=0) for each in models]
    np.testing.assert_allclose(*errors, rtol=0.1)


def test_weigh_finds_the_real_load(model, ur10e):
    payload = weigh(ur10e("fourier_payload"), model, "tool0")[0].payload
    assert abs(payload.mass - 2.805) < min(0.03 * 2.805, 1.96 * payload.mass_std)


@pytest.mark.parametrize("name", ["fourier", "point_to_point"])
def test_a_third_more_friction_is_named_and_another_day_is_not(model, ur10e, name):
    stream = ur10e(name)
    extra = model.friction([sample.velocity for sample in stream]).mean * np.eye(6)[2] / 3
    worn = [each._replace(effort=each.effort + more) for each, more in zip(stream, extra, strict=True)]
    assert not list(compare(model, fit([stream], model.robot)).findings())
    (finding,) = compare(model, fit([worn], model.robot)).findings()
    assert "'elbow_joint'" in finding and "more friction" in finding


def test_mujoco_has_the_learned_inertia_and_beats_the_exported_urdf(recordings, model, tmp_path):
    arm, rigid = MuJoCo(export(model, tmp_path, "mjcf"), model.robot.joints), physical_model(model)
    motion = read_motion(recordings / "ur10e/fourier.csv.gz", model.robot)
    states = np.array([motion.position, motion.velocity, motion.acceleration])[:, ::5]
    for position in states[0, ::100]:
        wanted = diagonal(lambda *state: model.torque(*state).mean, position)
        np.testing.assert_allclose(diagonal(arm.torque, position), wanted, rtol=0.15)
    urdf = model.robot.copy(rigid.parameters).torque(*states)
    urdf += rigid.damping * states[1] + rigid.friction * np.sign(states[1])
    mujoco = np.array([arm.torque(*state) for state in states.swapaxes(0, 1)])
    errors = [np.sqrt(np.mean((each - motion.effort[::5]) ** 2, axis=0)) for each in (mujoco, urdf)]
    assert np.mean(errors[0] / errors[1]) < 1


def test_five_seconds_after_a_sister_panda_beat_five_after_the_urdf(recordings):
    first, second = (open_recording(recordings / f"panda/{name}.csv.gz") for name in ("learn", "other_lab"))
    robot, stream = (
        robot_for(first, (recordings / "panda/robot.urdf").read_text(), Settings()),
        list(second.samples()),
    )
    lesson = [sample for sample in stream if sample.stamp < stream[0].stamp + 5e9]
    errors = []
    for start in (fit([first.samples()], robot).for_sister(), Model.from_urdf(robot)):
        unseen = Estimates.join(list(predict(fit_from(start, [lesson]).model, stream[len(lesson) :])))
        errors.append(np.sqrt(np.mean(unseen.external**2, axis=0)))
    assert np.mean(errors[0] / errors[1]) < 0.97


def test_a_real_load_is_weighed_without_a_hint(model, ur10e):
    after, estimates = replay(model, ur10e("fourier_payload", 8.8))  # the motion begins at 3.8 s
    assert after.payload.mass == pytest.approx(2.805, abs=0.25)
    mass, std = np.array([each.payload[1:3] for each in estimates.interactions[::5]]).T
    assert np.mean(np.abs(mass - 2.805) < 1.96 * std) > 0.95


@pytest.mark.parametrize("name", ["fourier", "point_to_point"])
def test_free_motion_shows_no_load_and_few_contacts(model, ur10e, name):
    after, estimates = replay(model, ur10e(name))
    assert abs(after.payload.mass) < 0.1
    assert estimates.contact.mean() < 0.01


def test_a_fit_keeps_a_dropped_load_off_when_the_arm_comes_to_rest(model, ur10e):
    both = fit([ur10e("fourier_payload"), ur10e("learn")], model.robot)
    assert both.payload.mass == pytest.approx(-2.805, rel=0.1)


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
