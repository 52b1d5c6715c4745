"""Faulty streams and wrong settings, through the whole estimator."""

from dataclasses import replace

import numpy as np
import pytest
from stream_support import select, spoiled, with_value

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track


def learn(robot, samples):
    estimator = Estimator(robot)
    estimates = Estimates.join(list(estimator.run(samples)))
    for values in (
        estimates.torque.mean,
        estimates.torque.covariance,
        estimates.external,
        estimates.velocity,
    ):
        assert np.isfinite(values).all()
    assert (estimates.torque.std > 0).all()
    health = estimator.health()
    assert np.isfinite([health.rate, *health.interval_scale, estimator.model.payload.mass]).all()
    return estimator


def error(model, samples):
    """Each joint's RMS error on another motion."""
    estimates = Estimates.join(list(batch.predict(model, samples)))
    return np.sqrt(np.mean(estimates.external**2, axis=0))


def rise(model, samples, clean):
    return np.exp(np.mean(np.log(error(model, samples) / clean)))


@pytest.fixture(scope="module")
def simulated(urdfs):
    settings = SimulationSettings(rate=100, inertia_error=0.3, seed=1)
    arm = SimulatedArm((urdfs / "seven_joint.urdf").read_text(), settings)
    first, other = (list(track(arm, random_motion(arm.robot, s, seed=s)).samples()) for s in (14, 5))
    return arm.robot, first, other, error(learn(arm.robot, first).model, other)


@pytest.fixture(scope="module")
def real(recordings):
    first, other = (
        list(open_recording(recordings / f"ur10e/{n}.csv.gz").samples()) for n in ("learn", "fourier")
    )
    robot = Robot.from_file(recordings / "ur10e/robot.urdf")
    return robot, first[:2000], other[:1000], error(learn(robot, first[:2000]).model, other[:1000])


@pytest.mark.parametrize(("arm", "seed"), [("simulated", 0), ("simulated", 1), ("real", 2)])
def test_one_percent_spoiled_raises_the_error_by_under_five(arm, seed, request):
    robot, first, other, clean = request.getfixturevalue(arm)
    estimator = learn(robot, spoiled(first, 0.01, seed))
    assert rise(estimator.model, other, clean) < 1.05
    assert estimator.health().rejected
    assert not estimator.health().hints


@pytest.mark.parametrize("seed", range(6))
def test_a_hopeless_stream_gives_finite_output(simulated, seed):
    robot, first, *_ = simulated
    random, samples = np.random.default_rng(seed), []
    for _ in range(6):  # pieces out of order: gaps, resets and jumps
        start, shift = random.integers(1200), int(random.choice([0, -5 * 10**9, 10**18]))
        piece = [s._replace(stamp=s.stamp + shift) for s in first[start : start + random.integers(1, 150)]]
        if random.random() < 0.3:
            piece = [select(s, joints) for s in piece for joints in ([0, 1, 2, 3], [4, 5, 6])]
        samples += spoiled(piece, random.choice([0.05, 0.3, 0.9]), random.integers(1000))
    assert learn(robot, samples + first[:50]).health().accepted >= 50


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_dead_effort_leaves_the_other_joints_alone(simulated, value):
    robot, first, other, clean = simulated
    estimator = learn(robot, [with_value(sample, "effort", 1, value) for sample in first])
    assert estimator.health().dead == (robot.joints[1],)
    assert not estimator.health().hints
    assert np.delete(error(estimator.model, other) / clean, 1).max() < 1.2


def test_split_publishers_without_velocity_teach_as_much(simulated):
    robot, first, other, clean = simulated
    parts = [select(s._replace(velocity=()), joints) for s in first for joints in ([6, 5, 4], [0, 1, 2, 3])]
    assert rise(learn(robot, parts).model, other, clean) < 1.05


def test_following_a_hint_mends_the_stream(simulated):
    robot, first, other, clean = simulated
    wrong = [
        s._replace(position=np.degrees(s.position), velocity=np.degrees(s.velocity), effort=-s.effort)
        for s in first
    ]
    estimator = learn(robot, wrong)
    degrees, sign = estimator.health().hints
    assert degrees.endswith("set position_scale to [0.01745329]")
    assert sign.endswith("set effort_scale to [-1.0]")
    mended = Estimator(robot, replace(estimator.settings, position_scale=(0.01745329,), effort_scale=(-1.0,)))
    list(mended.run(wrong))
    assert not mended.health().hints
    assert rise(mended.model.with_settings(estimator.settings), other, clean) < 1.01
