import io
import json
import lzma
import pickle
from dataclasses import replace

import numpy as np
import pytest
from export_support import assert_possible

from probdyn_ros import (
    DRIVE_TERMS,
    Estimator,
    Model,
    ProbdynError,
    Robot,
    Settings,
    Term,
    fit,
    open_recording,
    predict,
)
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.learning_steps import LocalSteps
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track


@pytest.fixture(scope="module")
def arm(urdfs):
    return SimulatedArm(read_urdf(urdfs / "two_link.urdf"), SimulationSettings(rate=100.0, inertia_error=0.3))


@pytest.fixture(scope="module")
def lesson(arm):
    return track(arm, random_motion(arm.robot, 16, seed=0))


@pytest.fixture(scope="module")
def exam(arm, lesson):
    return track(arm, random_motion(arm.robot, 8, seed=1))


@pytest.fixture(scope="module")
def model(arm, lesson):
    estimator = Estimator(arm.robot)
    run(estimator, lesson)
    return estimator.model


def run(estimator, recording):
    return Estimates.join(list(estimator.run(recording.samples())))


def predicted(model, recording, **options):
    return Estimates.join(list(predict(model, recording.samples(), **options)))


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_learning_beats_the_urdf_with_honest_intervals_online_and_in_batch(arm, model, lesson, exam):
    online, batch = predicted(model, exam), predicted(fit([lesson.samples()], arm.robot), exam)
    for result in (online, batch):
        assert rms(result.external) < 0.15 * rms(exam.effort - result.urdf_torque)
        assert 0.9 < np.mean(np.abs(result.external) < 1.96 * result.torque.std) < 0.995
    assert rms(online.torque.mean - batch.torque.mean) < 0.2 * rms(batch.external)


def test_a_prediction_uses_no_effort_from_its_own_row_or_later(arm, lesson):
    changed = lesson.effort.copy()
    changed[900:] += 3
    first, second = (
        run(Estimator(arm.robot), lesson),
        run(Estimator(arm.robot), replace(lesson, effort=changed)),
    )
    np.testing.assert_array_equal(first.torque.mean[:901], second.torque.mean[:901])
    np.testing.assert_array_equal(first.torque.covariance[:901], second.torque.covariance[:901])
    assert not np.allclose(first.torque.std[901:], second.torque.std[901:])


class Copied(LocalSteps):
    """Its batches and outcomes are copies, as from another process. Its `late` steps take one more."""

    late = ()

    def __init__(self, *start):
        super().__init__(*pickle.loads(pickle.dumps(start)))
        self.count = 0

    def submit(self, batch):
        super().submit(pickle.loads(pickle.dumps(batch)))

    def collect(self, final):
        self.count += 1
        if self.count in self.late and not final:
            return None
        return pickle.loads(pickle.dumps(super().collect(final)))


def test_a_learner_that_works_on_copies_gives_the_same_numbers(model, exam):
    for start in (model, model.for_sister()):
        copied, own = (run(Estimator.from_model(start, steps=each), exam) for each in (Copied, LocalSteps))
        np.testing.assert_array_equal(copied.torque.mean, own.torque.mean)


def test_a_late_learner_loses_no_rows(arm, lesson):
    class Late(Copied):
        late = range(4, 12)

    prior = Model.from_urdf(arm.robot)
    late, prompt = Estimator.from_model(prior, steps=Late), Estimator.from_model(prior)
    assert len(run(late, lesson).stamp) == len(run(prompt, lesson).stamp)
    assert late.model.seconds == pytest.approx(prompt.model.seconds)
    states = lesson.position, lesson.velocity, lesson.acceleration
    difference = late.model.torque(*states).mean - prompt.model.torque(*states).mean
    assert (np.abs(difference) < prompt.model.noise_std).all()


def test_the_rows_of_a_fast_stream_are_predicted_as_if_each_were_worked_out(arm, model):
    fast = SimulatedArm(arm.robot.urdf, replace(arm.settings, rate=1000.0))
    exam, estimator = track(fast, random_motion(arm.robot, 3, seed=5)), Estimator.from_model(model)
    estimator.learning = False
    interpolated, exact = run(estimator, exam).torque, predicted(model, exam).torque
    assert np.sqrt(np.mean(((interpolated.mean - exact.mean) / exact.std) ** 2)) < 0.1


def test_pausing_keeps_the_belief_and_a_reset_returns_to_the_urdf(arm, model, exam):
    estimator = Estimator.from_model(model)
    estimator.learning = False
    paused = run(estimator, exam)
    np.testing.assert_allclose(paused.torque.mean, predicted(model, exam).torque.mean, atol=1e-6)
    np.testing.assert_array_equal(estimator.model.belief.mean, model.belief.mean)
    assert estimator.health().state == "paused"
    estimator.reset()
    np.testing.assert_array_equal(estimator.model.belief.mean, Model.from_urdf(arm.robot).belief.mean)


def test_draws_have_the_predicted_moments(model, exam):
    short = replace(exam, time=exam.time[:60])
    result = predicted(model, short, draws=4000, seed=0)
    assert np.abs((result.draws.mean(axis=0) - result.torque.mean) / result.torque.std).max() < 0.07
    np.testing.assert_allclose(result.draws.std(axis=0), result.torque.std, rtol=6 / np.sqrt(2 * 4000))


def test_covariance_is_y_sigma_y_plus_noise(model, exam):
    state = exam.position[::40], exam.velocity[::40], exam.acceleration[::40]
    rows, torque = model.regressor.rows(*state), model.torque(*state)
    expected = np.einsum("kip,pq,kjq->kij", rows, model.belief.covariance, rows)
    np.testing.assert_allclose(torque.parameter_covariance, expected, atol=1e-10)
    assert (torque.noise_covariance.diagonal(0, 1, 2) >= model.noise_std**2 - 1e-12).all()


def test_effort_in_other_units_gives_the_same_model_once_scaled(arm, lesson):
    amperes = replace(lesson, effort=lesson.effort / [-8.0, 4.0])
    scaled = fit([amperes.samples()], arm.robot, Settings(effort_scale=(-8.0, 4.0)))
    np.testing.assert_allclose(scaled.belief.mean, fit([lesson.samples()], arm.robot).belief.mean, atol=1e-8)


def test_a_saved_model_predicts_and_learns_as_before(model, exam, tmp_path):
    model.save(tmp_path / "arm.npz")
    before, after = (run(Estimator.from_model(m), exam) for m in (model, Model.load(tmp_path / "arm.npz")))
    np.testing.assert_allclose(after.torque.mean, before.torque.mean, atol=1e-9)
    np.testing.assert_allclose(after.torque.covariance, before.torque.covariance, atol=1e-9)


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_a_released_format_opens_whole_and_learns_on(urdfs, tmp_path, version):
    """Each file is as its format wrote it, and is never to be made again."""
    stem = urdfs.parent / "test" / "data" / f"format_{version}"
    model, expected = Model.load(stem.with_suffix(".npz")), json.loads(stem.with_suffix(".json").read_text())
    model.save(tmp_path / "again.npz")
    for each in (model, Model.load(tmp_path / "again.npz")):
        torque = each.torque(*expected["state"])
        assert_possible(each)
        assert (np.abs(torque.mean - expected["mean"]) < expected["std"]).all()
        np.testing.assert_allclose(torque.std, expected["std"], rtol=0.2)
        np.testing.assert_array_equal(each.belief.mean, model.belief.mean)
        assert each.payload.mass == pytest.approx(expected["payload"], rel=1e-9)

    motion = random_motion(model.robot, 20, seed=3)
    effort = model.torque(motion.position, motion.velocity, motion.acceleration).mean
    effort += 0.1 * np.sign(motion.velocity) + np.random.default_rng(0).normal(0, 0.05, effort.shape)
    estimator, recording = Estimator.from_model(model), replace(motion, effort=effort)
    run(estimator, recording)
    assert estimator.model.seconds > model.seconds + 10
    assert rms(predicted(estimator.model, recording).external) < 0.7 * rms(
        predicted(model, recording).external
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_files_evidence_is_whole(urdfs, version):
    """Without the gain, whose column has changed, the data says of every θ what it said."""
    path = urdfs.parent / "test" / "data" / f"format_{version}.npz"
    model, stored = Model.load(path), np.load(path)
    others = np.array([name not in ("joint1.gain", "joint1.rotor") for name in model.regressor.names])
    assert model.seconds == json.loads(stored["header"].item())["seconds"]
    arm = others & [not name.startswith("payload") for name in model.regressor.names]
    np.testing.assert_allclose(
        model.belief.std[arm], np.sqrt(stored["covariance"].diagonal()[arm]), rtol=1e-3
    )
    if version == 2:
        kept = np.append(model.regressor.names, "effort")[stored["support"][0]] != "joint1.gain"
        grams = model.knowledge.evidence.bands.grams, stored["grams"]
        np.testing.assert_array_equal(*(each[..., kept, :][..., kept] for each in grams))


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_of_a_real_arm_predicts_nearly_what_it_did(recordings, tmp_path, version):
    stem = recordings.parent / "released" / f"format_{version}_ur10e"
    (tmp_path / "arm.npz").write_bytes(lzma.decompress(stem.with_suffix(".npz.xz").read_bytes()))
    model, old = (
        Model.load(tmp_path / "arm.npz"),
        np.genfromtxt(f"{stem}_predicted.csv", delimiter=",", names=True),
    )
    assert_possible(model)
    new = Estimates.join(list(predict(model, open_recording(recordings / "ur10e/fourier.csv.gz").samples())))
    for joint, mean in zip(model.robot.joints, new.torque.mean.T, strict=True):
        moved = np.interp(old["time"], new.stamp / 1e9, mean) - old[f"{joint}mean"]
        assert rms(moved / old[f"{joint}std"]) < 0.25


def test_a_damaged_or_later_file_is_refused_with_the_reason(model, tmp_path):
    path = tmp_path / "arm.npz"
    model.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))

    def rewritten(**changes):
        np.savez(buffer := io.BytesIO(), **{**arrays, **changes})
        return buffer.getvalue()

    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for content, cause in [
        *((whole[:length], "cut short") for length in (0, 10, len(whole) // 2, len(whole) - 1)),
        (flipped, "damaged"),
        (rewritten(mean=np.zeros(3)), "damaged"),
        (rewritten(mean=np.array([print], object)), "damaged"),
        (rewritten(format_version=99), "later release"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ProbdynError, match=cause):
            Model.load(path)


def test_a_term_of_ones_own_is_learned_and_needed_to_load(arm, lesson, tmp_path):
    terms = [*DRIVE_TERMS, Term("cogging", lambda state: np.sin(9 * state.position), 0.05)]
    cogged = replace(lesson, effort=lesson.effort + 0.7 * np.sin(9 * lesson.position))
    fit([cogged.samples()], arm.robot, terms=terms).save(tmp_path / "arm.npz")
    np.testing.assert_allclose(Model.load(tmp_path / "arm.npz", terms).belief.mean[-2:], 0.7, atol=0.05)
    with pytest.raises(ProbdynError, match="'cogging'"):
        Model.load(tmp_path / "arm.npz")


def test_a_model_knows_its_robot(arm, model):
    urdf = arm.robot.urdf
    model.check_robot(Robot(urdf.replace("</robot>", "<!-- repainted --></robot>")))
    for other, cause in (
        (Robot(urdf, ["joint1"]), "joints"),
        (Robot(urdf, gravity=(9.81, 0, 0)), "gravity"),
        (Robot(urdf.replace('<mass value="', '<mass value="1')), "inertias"),
    ):
        with pytest.raises(ProbdynError, match=cause):
            model.check_robot(other)
    with pytest.raises(ProbdynError, match="'bandwidth'"):
        model.with_settings(Settings(bandwidth=9.0))
