"""The model file of a running estimator, and the renewal of its URDF."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from node_support import URDF, samples

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import renewal
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.gate import Served, Standing
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.provenance import Provenance
from probdyn_ros.estimator.store import ModelStore
from probdyn_ros.settings.config_file import read_settings
from probdyn_ros.settings.estimator import Settings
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
        try:
            future.set_result(work(*arguments))
        except ProbdynError as error:
            future.set_exception(error)
        return future


def store_for(path, period=60.0, **settings):
    return ModelStore(
        NodeSettings(model=str(path), save_period=period, **settings),
        AtOnce(),
        lambda work, *given: work(*given),
    )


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


@contextmanager
def full_disk():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_takes_no_more_stops_the_saving_until_it_does(model, tmp_path, caplog):
    path = tmp_path / "arm.npz"
    store = opened(path)
    store.save(model).result()
    before = path.read_bytes()
    with full_disk():
        problems = [store.save(model).result() for _ in range(3)]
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
        renewing.offer(Served(offered, Standing.SAVED, 0), 1.0)
    assert [served.model for served in calls] == [prior, model, prior]
    monkeypatch.setattr(renewal, "MIN_PAUSE", 1e9)
    renewing.offer(Served(prior, Standing.CHECKED, 0), 1.0)
    assert calls[-1].standing == Standing.CHECKED


START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def on_day(model, day):
    return replace(model, provenance=Provenance(START, START + timedelta(days=day)))


def day_of(date):
    return (date - START).total_seconds() / 86400


def days(store):
    return [day_of(copy.date) for copy in store.history.copies()]


def roll_back(store, model):
    """Return the model that is then at work."""
    at_work = [model]
    store.roll_back(model, lambda earlier: at_work.append(earlier) or earlier)
    return at_work[-1]


EPOCH = day_of(datetime.fromtimestamp(0, timezone.utc))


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
    store.save(on_day(model, 41)).result()
    assert store.history.copies()[0].path.read_bytes() == first and len(os.listdir(store.history.folder)) == 7


@pytest.mark.parametrize("leap", [EPOCH, -400, 30_000])
def test_a_leap_of_the_clock_changes_neither_what_is_kept_nor_its_order(model, tmp_path, leap):
    steady, leaping = (opened(tmp_path / name, history_size=8) for name in ("steady.npz", "leaping.npz"))
    for half_days in range(60):
        day = half_days / 2
        steady.save(on_day(model, day))
        leaping.save(on_day(model, day + leap if 20 <= day < 25 else day))
    assert [day - leap if abs(day) > 100 else day for day in days(leaping)] == days(steady)
    assert sorted(leaping.history.folder.iterdir()) == [copy.path for copy in leaping.history.copies()]


def test_many_resets_in_one_day_do_not_push_out_the_earlier_days(model, tmp_path):
    store = opened(tmp_path / "arm.npz", history_size=10)
    for day in range(6):
        store.save(on_day(model, day))
    before = days(store)
    for minutes in range(1, 31):
        store.set_aside(on_day(model, 6 + minutes / 1440))
    assert len(set(before) & set(days(store))) >= 3 and len(days(store)) == 10


@pytest.mark.parametrize("leap", [0, EPOCH])
def test_each_roll_back_goes_one_further_and_loses_nothing(model, tmp_path, leap):
    path = tmp_path / "arm.npz"
    store = opened(path)
    for day in (0, 1, 2 + leap):
        store.save(on_day(model, day))
    for now, wanted in ((2.5, 2 + leap), (2.625, 1), (2.75, 0)):
        restored = roll_back(store, on_day(model, now + leap))
        assert day_of(restored.provenance.changed) == day_of(Model.load(path).provenance.changed) == wanted
    with pytest.raises(ProbdynError, match="no earlier model"):
        roll_back(store, restored)
    assert days(store) == [0, 1, *(day + leap for day in (2, 2.5, 2.625, 2.75))]


def test_copies_that_are_named_by_their_date_alone_come_first(model, tmp_path):
    path = tmp_path / "arm.npz"
    (tmp_path / "arm.history").mkdir()
    for day in (0, 1):
        on_day(model, day).save(tmp_path / "arm.history" / f"2026-01-0{day + 1}T000000.000000Z.npz")
    on_day(model, EPOCH).save(path)
    store, at_work = opened(path), on_day(model, EPOCH + 0.5)
    for wanted in (EPOCH, 1, 0):
        at_work = roll_back(store, at_work)
        assert day_of(at_work.provenance.changed) == wanted
    assert sorted(store.history.folder.iterdir()) == [copy.path for copy in store.history.copies()]


def test_a_roll_back_finds_the_newest_copy_of_a_full_history_and_passes_a_damaged_one(model, tmp_path):
    store = opened(tmp_path / "arm.npz", history_size=3)
    for day in (0, 10, 20):
        store.save(on_day(model, day))
    store.history.copies()[-1].path.write_bytes(b"damaged")
    with pytest.raises(ProbdynError, match="passed over"):
        roll_back(store, on_day(model, 20.5))
    assert day_of(roll_back(store, on_day(model, 20.5)).provenance.changed) == 10


@pytest.mark.parametrize("period", [0.0, 60.0])
def test_a_model_is_given_up_only_once_it_is_kept(model, tmp_path, period):
    store = opened(tmp_path / "arm.npz", period)
    store.save(on_day(model, 0))
    present = on_day(model, 0.5)
    with full_disk():
        for give_up in (store.set_aside, lambda model: store.roll_back(model, pytest.fail)):
            with pytest.raises(ProbdynError, match=r"would be lost.*free space"):
                give_up(present)
    assert days(store) == [0]
    store.set_aside(present)
    assert day_of(roll_back(store, Model.from_urdf(model.robot)).provenance.changed) == 0.5


def test_a_roll_back_that_cannot_be_saved_is_undone(model, tmp_path):
    path, at_work = tmp_path / "arm.npz", []
    store, present = opened(path), on_day(model, 0.5)
    store.save(on_day(model, 0))
    path.write_bytes(b"another program's")
    with pytest.raises(ProbdynError, match="present model stays"):
        store.roll_back(present, lambda model: at_work.append(model) or model)
    assert at_work[-1] is present
    path.unlink()
    assert day_of(roll_back(store, present).provenance.changed) == 0


LISTS = {
    "effort_scale": (2.0, -3.0),
    "position_scale": (1.0, -1.0),
    "contact_torque": (4.0, 5.0),
    "transmission": (1.0, 0.0, 0.5, 1.0),
}


@pytest.mark.parametrize("saved", [(), ("joint1", "joint2")])
def test_saved_lists_stay_with_their_joints_in_another_order(tmp_path, saved):
    robot, path, config = Robot(TEXT), tmp_path / "arm.npz", tmp_path / "config.yaml"
    first = Model.from_urdf(robot, Settings(joints=saved, **LISTS))
    first.save(path)
    config.write_text("probdyn:\n  ros__parameters:\n    joints: [joint2, joint1]\n")
    loaded = store_for(path).load(TEXT, {"joints": ("joint2", "joint1")})
    assert loaded.settings == read_settings(config, first.settings, robot.joints)
    for name in ("effort_scale", "position_scale", "contact_torque"):
        assert tuple(loaded.settings.per_joint(name, robot.joints)) == LISTS[name]
    assert tuple(loaded.settings.transmission_matrix(robot.joints).ravel()) == LISTS["transmission"]

    given = store_for(path).load(TEXT, {"joints": ("joint2", "joint1"), "effort_scale": (7.0, 8.0)})
    assert given.settings.per_joint("effort_scale", robot.joints).tolist() == [8, 7]
    loaded.save(path)
    unnamed = store_for(path).load(TEXT, {"joints": ()})
    assert tuple(unnamed.settings.per_joint("effort_scale", robot.joints)) == LISTS["effort_scale"]


def test_the_first_model_is_not_overwritten_while_it_cannot_be_kept(model, tmp_path):
    path = tmp_path / "arm.npz"
    on_day(model, 0).save(path)
    (tmp_path / "arm.history").touch()
    before = path.read_bytes()
    assert "arm.history" in opened(path).save(on_day(model, 1)).result()
    assert path.read_bytes() == before
