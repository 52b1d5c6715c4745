"""The report: its verdict on simulated arms whose truth is known, and the page itself."""

import base64
import os
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")

from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.report import review as reviewing
from probdyn_ros.report.page import write_report
from probdyn_ros.report.review import Review
from probdyn_ros.report.verdict import judge
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

ODD_NAME = '<script>alert("$\\x$")</script> {{ 7 * 7 }} `肘`'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def record(urdf, seconds, seed, hook=None, size=1.0):
    arm = SimulatedArm(urdf, SimulationSettings(rate=100, inertia_error=0.3, seed=1))
    return track(arm, random_motion(arm.robot, seconds, seed=seed, size=size), hook)


@pytest.fixture(scope="module")
def urdf(urdfs):
    return (urdfs / "two_link.urdf").read_text().replace('"joint2"', quoteattr(ODD_NAME))


@pytest.fixture(scope="module")
def model(urdf):
    return batch.fit([record(urdf, 25, seed=0).samples()], Robot(urdf))


@pytest.fixture(scope="module")
def motion(urdf):
    return record(urdf, 8, seed=1)


def verdict_on(model, motion):
    return judge(Review(model, motion.samples()), 0, 0)


def test_the_figures_are_the_saved_models_however_few_rows_are_drawn(model, motion, monkeypatch):
    monkeypatch.setattr(reviewing, "MOST_DRAWN", 100)
    review = Review(model, motion.samples())
    estimates = Estimates.join(list(batch.predict(model, motion.samples())))
    error = motion.effort - estimates.torque.mean
    assert review.everything.error == pytest.approx(np.sqrt(np.mean(error**2, axis=0)))
    assert review.everything.coverage == pytest.approx(
        np.mean(np.abs(error) <= 1.96 * estimates.torque.std, axis=0)
    )
    assert 50 <= len(review.trace.time) <= 100
    assert np.array_equal(review.trace.effort, motion.effort[:: review.stride])


def test_the_command_writes_one_page_in_which_names_stay_text(model, motion, tmp_path, capsys):
    recording = tmp_path / os.fsdecode(b"<b id=x>\xff.csv")
    write_motion(recording, motion)
    model.save(tmp_path / "model.npz")
    out = tmp_path / "report.html"
    assert main(["report", str(recording), "--model", str(tmp_path / "model.npz"), "--out", str(out)]) == 0
    assert capsys.readouterr().out.startswith("The model can be trusted")
    page = Page(out)
    assert not page.tags & {"script", "link", "iframe", "a"}
    assert "<b id=x>" in page.text
    assert page.text.count(ODD_NAME) > 4
    assert page.text.index("can be trusted") < page.text.index("What to do next")
    assert len(page.links) == 4 * 2 + 1
    for link in page.links:
        kind, _, data = link.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(data)).tag.endswith("svg")


def test_the_data_that_it_learned_from_is_known_under_any_name_and_a_bad_verdict_fails(urdf, model, tmp_path):
    model.save(tmp_path / "model.npz")
    training, out = record(urdf, 25, seed=0), tmp_path / "report.html"
    part = Motion(training.joints, *(values[500:1500] for values in list(vars(training).values())[1:]))
    write_motion(tmp_path / "other.csv", replace(part, time=part.time + 1000))
    verdict = write_report(open_recording(tmp_path / "other.csv"), Model.load(tmp_path / "model.npz"), out)
    assert verdict.level == "caution" and "so this is no test" in verdict.reasons[0]
    write_motion(turned := tmp_path / "turned.csv", replace(part, effort=-part.effort))
    assert main(["report", str(turned), "--model", str(tmp_path / "model.npz"), "--out", str(out)]) == 3


def test_the_same_motion_made_again_is_a_test(urdf, model):
    arm = SimulatedArm(urdf, SimulationSettings(rate=100, inertia_error=0.3, seed=1))
    arm.step()
    assert Review(model, track(arm, random_motion(arm.robot, 25, seed=0)).samples()).learned_share < 0.01


def test_a_dead_joint_is_named_as_text_and_not_vouched_for(model, motion, tmp_path):
    verdict = write_report(replace(motion, effort=motion.effort * [1, np.nan]), model, tmp_path / "r.html")
    assert verdict.level == "caution"
    page = Page(tmp_path / "r.html")
    assert f"reports no effort for {ODD_NAME!r}" in page.text
    assert "nan" not in page.text.split()


def test_a_recording_without_efforts_leaves_the_old_report(model, motion, tmp_path, capsys):
    write_motion(tmp_path / "zero.csv", replace(motion, effort=0 * motion.effort))
    model.save(tmp_path / "model.npz")
    (out := tmp_path / "report.html").write_text("old")
    words = ["report", str(tmp_path / "zero.csv"), "--model", str(tmp_path / "model.npz")]
    assert main([*words, "--out", str(out)]) == 1
    assert "effort" in capsys.readouterr().err
    assert out.read_text() == "old"


def test_a_model_that_has_learned_nothing_is_not_praised(urdf, motion):
    verdict = verdict_on(Model.from_urdf(Robot(urdf)), motion)
    assert verdict.level != "good"
    assert "only 0.0 s of motion" in str(verdict)


def test_rest_vouches_for_nothing(urdf, model):
    verdict = verdict_on(model, record(urdf, 6, seed=1, size=0.0))
    assert verdict.level != "good"
    assert "too little to judge by" in str(verdict)


def test_a_wrong_sign_is_named_with_its_setting(model, motion):
    verdict = verdict_on(model, replace(motion, effort=-motion.effort))
    assert verdict.level == "bad"
    assert verdict.steps[0].startswith("Set effort_scale to [-1.0]")


def test_a_new_load_is_found_and_the_saved_model_is_not_excused(urdf, model):
    loaded = record(urdf, 10, seed=1, hook=lambda arm: arm.time > 3 and arm.set_load(1.0))
    review = Review(model, loaded.samples())
    assert review.trace.mass[[0, -1]] == pytest.approx([0, 1], abs=0.15)
    assert review.load_change == pytest.approx(1, abs=0.15)
    verdict = judge(review, 0, 0)
    assert verdict.level == "bad"
    assert "kg more than the model knows" in str(verdict)


def test_a_push_is_marked_and_owned_up_to(urdf, model):
    def push(arm):
        arm.tool_force = np.array([20.0, 0, 20]) if 4 < arm.time < 4.5 else None

    review = Review(model, record(urdf, 8, seed=1, hook=push).samples())
    assert max(review.contacts, key=np.ptp) == pytest.approx([4, 4.5], abs=0.15)
    assert review.judged.coverage.min() > 0.85
    assert "These figures leave out" in str(judge(review, 0, 0))


def test_a_faulty_stream_is_told_of_once_and_its_time_runs_on(model, motion, caplog):
    samples = list(motion.samples())[:200]
    review = Review(model, [*samples, samples[-1], *samples])
    assert [message.partition(":")[0] for message in caplog.messages] == ["repeated row", "clock reset"]
    assert review.dropped == {"repeated row": 1}
    assert review.everything.samples == 400
    assert (np.diff(review.trace.time) > 0).all()
