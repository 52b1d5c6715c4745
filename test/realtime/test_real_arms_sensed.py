"""The C++ observer on the recordings of real arms, beside the library's. `-s` prints figures."""

import importlib
import json
import sys

import numpy as np
import pinocchio as pin
import pytest
from realtime_support import Sensor, real_model

from probdyn_ros import Estimator
from probdyn_ros.control.realtime import snapshot_text
from probdyn_ros.control.status import Status
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.recordings.reading import open_recording

pytestmark = [pytest.mark.realtime, pytest.mark.real_arms]


@pytest.fixture
def scorer(recordings, monkeypatch):
    monkeypatch.syspath_prepend(recordings.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return importlib.import_module("score_task")


def sensor_of(model):
    """Some lessons are too short to prove their model, and the library gives a wrench all the same."""
    return Sensor(model, text=snapshot_text(model, status=Status.of(model)._replace(standing=Standing.SAVED)))


def in_roots_axes(forces, arm, samples):
    data, pose, tool = arm.pin.createData(), np.zeros(arm.pin.nq), arm.pin.getFrameId(arm.settings.tool_link)
    for force, sample in zip(forces, samples, strict=True):
        pose[arm.places] = sample.position
        pin.framesForwardKinematics(arm.pin, data, pose)
        yield data.oMf[tool].rotation @ force


@pytest.mark.scorer
def test_in_lasting_contact_it_meets_the_scorers_error_and_agrees_with_the_library(recordings, scorer):
    cache, found = {}, {}
    for name, case in json.loads((recordings / "task_cases.json").read_text()).items():
        cache[case["run"]] = None  # in place of a model that is not needed here
        arm, model, run, force, _ = scorer.prepare(case, recordings, cache)
        samples, axes, estimator = arm.samples(run), case.get("axes", [0, 1, 2]), Estimator.from_model(model)
        ours = np.array(list(in_roots_axes(sensor_of(model).read(samples).wrench[:, :3], arm, samples)))
        estimator.expect_contact()
        library = np.array(
            [(estimator.update(each), estimator.interaction())[1].wrench[:3] for each in samples]
        )
        size = np.linalg.norm(force[:, axes], axis=1)
        strong = np.flatnonzero(size > 0.5 * np.percentile(size, 95))
        late = strong[len(strong) // 2 :]
        found[name] = [
            np.median(np.linalg.norm((ours - other)[late][:, axes], axis=1) / size[late])
            for other in (force, library)
        ]
        print(f"\n{name}: {found[name][0]:.1%} from the truth, {found[name][1]:.1%} from the library", end="")
    assert (np.max(list(found.values()), axis=0) <= [scorer.ERROR, scorer.ERROR / 2]).all()


def test_no_untouched_recording_would_trip_the_reflex(recordings):
    for name, case in json.loads((recordings / "contact_cases.json").read_text()).items():
        if name.endswith("touched"):
            continue
        model = real_model(recordings / name)
        for run in (open_recording(recordings / name / f"{each}.csv.gz") for each in case["watch"]):
            sensor, sizes = sensor_of(model), []
            for sample in run.samples():
                reading = sensor.read([sample])
                sizes.append(np.linalg.norm(reading.wrench[0, :3]))
                assert not reading.hit.any(), name
                if sensor.fault:  # one of these drivers drops out
                    sensor.restart()
            assert np.isfinite(sizes).mean() > 0.9, name
            print(
                f"\n{name}: zero for {np.mean(np.equal(sizes, 0)):.1%}, at most {np.nanmax(sizes):.0f} N",
                end="",
            )
