"""The model file of a running estimator, and the renewal of its URDF."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from node_support import URDF, samples

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import renewal
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.store import ModelStore

TEXT = URDF.read_text()


@pytest.fixture(scope="module")
def model():
    estimator = Estimator(Robot(TEXT))
    list(estimator.run(samples(0, 6)))
    return estimator.model


def opened(path, period=60.0):
    store = ModelStore(path, period)
    store.load(TEXT, {})
    return store


def test_a_warm_start_keeps_the_belief_and_takes_new_settings(model, tmp_path):
    path = tmp_path / "new" / "arm.npz"
    opened(path).close(model)
    loaded = ModelStore(path, 60).load(TEXT, {"false_alarm_rate": 0.01})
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
        ModelStore(tmp_path / "arm.npz", 60).load(urdf, given)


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
        for _ in range(500):
            store.save_if_due(offered)
            time.sleep(0.001 if store.saves < saves else 0)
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
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["arm.npz"])
    assert store.save(model).result() == ""


SAVE_FOR_EVER = """
import signal, sys
from probdyn_ros.estimator.store import ModelStore
signal.alarm(60)
store = ModelStore(sys.argv[1], 1)
model = store.load(open(sys.argv[2]).read(), {})
print(flush=True)
while not store.save(model).result():
    pass
"""


def test_kill_9_during_saves_leaves_a_model_that_loads(model, tmp_path):
    path, random = tmp_path / "arm[1].npz", np.random.default_rng(0)
    model.save(path)
    (tmp_path / ".other.npz.0123abcd.tmp").touch()
    cut_short = 0
    while cut_short < 3:
        with subprocess.Popen(
            [sys.executable, "-c", SAVE_FOR_EVER, path, URDF], stdout=subprocess.PIPE
        ) as saver:
            saver.stdout.readline()
            time.sleep(random.uniform(0.01, 0.05))
            while len(os.listdir(tmp_path)) == 2 and saver.poll() is None:  # until a save is under way
                pass
            saver.kill()
        assert saver.returncode == -signal.SIGKILL
        cut_short += len(os.listdir(tmp_path)) > 2
        assert np.array_equal(ModelStore(path, 60).load(TEXT, {}).belief.mean, model.belief.mean)
        assert sorted(os.listdir(tmp_path)) == [".other.npz.0123abcd.tmp", "arm[1].npz"]


def test_the_urdf_is_renewed_off_the_thread_and_only_when_the_model_has_moved(model, monkeypatch):
    monkeypatch.setattr(renewal, "MIN_PAUSE", 0.0)
    calls = []
    renewing = renewal.Renewal(lambda model: calls.append((model, threading.current_thread())))
    prior, same = Model.from_urdf(model.robot), model.with_settings(model.settings)
    for offered, expected in ((prior, 1), (model, 2), (same, 2), (prior, 3)):
        for _ in range(20):
            renewing.offer(offered, 1.0)
            time.sleep(0.001)
        while len(calls) < expected:
            renewing.offer(offered, 1.0)
            time.sleep(0.001)
    renewing.close()
    assert [called for called, _ in calls] == [prior, model, prior]
    assert threading.current_thread() not in [thread for _, thread in calls]
