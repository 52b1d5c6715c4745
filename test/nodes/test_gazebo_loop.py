"""The three real nodes, on an arm in Gazebo with inertias 30 % off, friction and a 2 kg load."""

import os
from types import SimpleNamespace

import pytest

from probdyn_ros.nodes.demo.isolation import isolate
from probdyn_ros.simulation.trial import rms

pytestmark = pytest.mark.gazebo

SEED = 1
LEARNING = 33.0  # s


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    isolate(os.environ.get("PROBDYN_DOMAIN_ID"))
    pytest.importorskip("rclpy", reason="rclpy is not installed; `make setup-gazebo` installs it")
    pytest.importorskip("gz.sim8", reason="Gazebo is not installed; `make setup-gazebo` installs it")
    import gazebo_support as experiments

    with experiments.nodes(tmp_path_factory.mktemp("nodes"), SEED) as rig:
        before = experiments.try_feedforward(rig, "urdf", SEED)
        experiments.learn(rig, LEARNING, SEED)
        after = experiments.try_feedforward(rig, "learned", SEED)
        return SimpleNamespace(before=before, after=after, drop=experiments.drop_load(rig, SEED))


def test_learning_cuts_the_tracking_error_to_a_fifth(run):
    assert rms(run.after.error) <= rms(run.before.error) / 5
    assert (run.after.tracking_error < run.before.tracking_error / 2).all()


def test_the_intervals_hold_gazebos_torques(run):
    assert 0.85 <= run.after.coverage.mean() <= 0.997
    assert run.after.coverage.min() >= 0.85


def test_every_joint_state_gets_its_estimate(run):
    assert len(run.before.error) == len(run.after.error) == 10 * 250 + 1


def test_a_dropped_load_is_weighed_within_two_seconds(run):
    assert run.drop.payload_error(after=2.0) <= 0.1


def test_tracking_recovers_from_the_drop(run):
    usual = run.drop.tracking_error(-4, 0)
    assert run.drop.tracking_error(0, 1) > 5 * usual
    assert run.drop.tracking_error(3, 8) < 2 * usual
