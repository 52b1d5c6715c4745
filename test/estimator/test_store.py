"""The model file of a running estimator, and the renewal of its URDF."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from node_support import URDF, samples

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import renewal
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.provenance import Provenance
from probdyn_ros.estimator.store import ModelStore
from probdyn_ros.settings.node import NodeSettings

TEXT = URDF.read_text()


@pytest.fixture(scope="module")
def model():
    estimator = Estimator(Robot(TEXT))
    list(estimator.run(samples(0, 7)))
    return estimator.model


class AtOnce(Executor):
    def submit(self, work, *arguments):
        future = Future()
        future.set_result(work(*arguments))
        return future


def store_for(path, period=60.0, **settings):
    return ModelStore(NodeSettings(model=str(path), save_period=period, **settings), AtOnce())


def opened(path, period=60.0, **settings):
    store = store_for(path, period, **settings)
    store.load(TEXT, {})
    return store


def test_a_warm_start_keeps_the_belief_and_takes_new_settings(model, tmp_path):
    path = tmp_path / "new" / "arm.npz"
    opened(path).close(model)
    loaded = store_for(path).load(TEXT, {"false_alarm_rate": 0.01})
    assert np.array_equal(loaded.belief.mean, model.belief.mean)
    assert loaded.settings.false_alarm_rate == 0.01


@pytest.mark.parametrize(
    ("urdf", "given", "reason"),
    [
        (TEXT.replace('<mass value="', '<mass value="1'), {}, "other inertias"),
        (TEXT.replace("joint2", "elbow"), {}, "'joint2'"),
        (TEXT, {"joints": ("joint1",)}, "for the joints joint1, joint2"),
        (TEXT, {"gravity": (0.0, 9.81, 0.0)}, "gravity"),
    ],
    ids=["masses", "names", "joints", "gravity"],
)
def test_a_model_for_another_arm_is_refused(model, tmp_path, urdf, given, reason):
    model.save(tmp_path / "arm.npz")
    with pytest.raises(ProbdynError, match=f"does not fit.*{reason}"):
        store_for(tmp_path / "arm.npz").load(urdf, given)


def test_a_folder_is_no_model_file(tmp_path):
    with pytest.raises(ProbdynError, match="not a file"):
        opened(tmp_path)


def test_a_file_that_another_program_changed_is_kept(model, tmp_path):
    path = tmp_path / "arm.npz"
    store = opened(path)
    assert store.save(model).result() == ""
    path.write_bytes(path.read_bytes()[:1000])
    assert "left as it is" in store.save(model).result()
    assert path.stat().st_size == 1000
    with pytest.raises(ProbdynError, match="cut short"):
        opened(path)
    path.unlink()
    assert store.save(model).result() == store.problem == ""


def test_periodic_saves_skip_the_prior_and_what_is_already_saved(model, tmp_path):
    for period, offered, saves in ((1e-9, model, 1), (1e-9, Model.from_urdf(model.robot), 0), (0, model, 0)):
        store = opened(tmp_path / f"{period}_{saves}.npz", period)
        for _ in range(3):
            store.save_if_due(offered)
        assert store.saves == saves


def test_a_disk_that_takes_no_more_stops_the_saving_until_it_does(model, tmp_path, caplog):
    resource = pytest.importorskip("resource")
    path = tmp_path / "arm.npz"
    store = opened(path)
    store.save(model).result()
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        problems = [store.save(model).result() for _ in range(3)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all("free space" in problem for problem in problems)
    assert caplog.text.count("not being saved") == 1
    assert (path.read_bytes(), sorted(os.listdir(tmp_path))) == (before, ["arm.history", "arm.npz"])
    assert store.save(model).result() == ""


KILLED_IN_A_SAVE = """
import os, signal, sys
from probdyn_ros import Model
model = Model.load(sys.argv[1])
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
model.save(sys.argv[1])
"""


def test_kill_9_during_a_save_leaves_a_model_that_loads(model, tmp_path):
    path = tmp_path / "arm[1].npz"
    model.save(path)
    (tmp_path / ".other.npz.0123abcd.tmp").touch()
    saver = subprocess.run([sys.executable, "-c", KILLED_IN_A_SAVE, path], timeout=60)
    assert saver.returncode == -signal.SIGKILL and len(os.listdir(tmp_path)) == 3
    assert np.array_equal(store_for(path).load(TEXT, {}).belief.mean, model.belief.mean)
    assert sorted(os.listdir(tmp_path)) == [".other.npz.0123abcd.tmp", "arm[1].npz"]


def test_the_urdf_is_renewed_only_when_the_model_has_moved(model, monkeypatch):
    monkeypatch.setattr(renewal, "MIN_PAUSE", 0.0)
    calls = []
    renewing = renewal.Renewal(calls.append, AtOnce())
    prior, same = Model.from_urdf(model.robot), model.with_settings(model.settings)
    monkeypatch.setattr(time, "thread_time", lambda: 0.0)
    for offered in (prior, prior, model, same, same, prior):
        renewing.offer(offered, 1.0)
    assert calls == [prior, model, prior]


START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def on_day(model, day):
    return replace(model, provenance=Provenance(START, START + timedelta(days=day)))


def days(store):
    return [(date - START).total_seconds() / 86400 for date in store.history.dates()]


def test_the_history_is_bounded_and_keeps_the_first_file_as_it_was(model, tmp_path):
    path = tmp_path / "arm.npz"
    on_day(model, 0).save(path)
    first, store = path.read_bytes(), opened(path, history_size=6)
    for half_days in range(1, 81):
        assert store.save(on_day(model, half_days / 2)).result() == ""
    kept = days(store)
    assert len(kept) == 6 and kept[0] == 0 and kept[-2:] == [39, 40]
    assert np.diff(kept)[0] > 5
    (store.history.folder / "mine.npz").touch()
    store.save(on_day(model, -400)).result()  # a clock that has gone back
    assert store.history.path(START).read_bytes() == first and len(os.listdir(store.history.folder)) == 7
    assert days(store)[0] == 0


def test_each_roll_back_goes_one_further_and_loses_nothing(model, tmp_path):
    store, restored = opened(tmp_path / "arm.npz"), []
    for day in (0, 1, 2):
        store.save(on_day(model, day))
    for now in (2.5, 2.6, 2.7):
        store.roll_back(on_day(model, now), restored.append)
        store.save(restored[-1])
    assert [(each.provenance.changed - START).days for each in restored] == [2, 1, 0]
    with pytest.raises(ProbdynError, match="no earlier model"):
        store.roll_back(restored[-1], restored.append)
    assert days(store) == pytest.approx([0, 1, 2, 2.5, 2.6, 2.7])


def test_the_first_model_is_not_overwritten_while_it_cannot_be_kept(model, tmp_path):
    path = tmp_path / "arm.npz"
    on_day(model, 0).save(path)
    (tmp_path / "arm.history").touch()
    before = path.read_bytes()
    assert "arm.history" in opened(path).save(on_day(model, 1)).result()
    assert path.read_bytes() == before
