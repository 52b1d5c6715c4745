import numpy as np
import pytest

from probdyn_ros import Estimator, Settings
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track


def new_arm(urdfs, **settings):
    settings = SimulationSettings(rate=100.0, inertia_error=0.3, **settings)
    return SimulatedArm(read_urdf(urdfs / "seven_joint.urdf"), settings)


def follow(estimator, arm, seconds, size=1.0, seed=1, hook=None):
    """Return the estimates, and their times."""
    recording = track(arm, random_motion(arm.robot, seconds, seed=seed, size=size), hook)
    estimates = Estimates.join(list(filter(None, map(estimator.update, recording.samples()))))
    return estimates, estimates.stamp / 1e9


@pytest.fixture(scope="module")
def model(urdfs):
    arm = new_arm(urdfs)
    estimator = Estimator(arm.robot)
    follow(estimator, arm, 25, seed=0)
    return estimator.model


@pytest.fixture
def arm(urdfs):
    return new_arm(urdfs)


@pytest.fixture
def estimator(model):
    return Estimator.from_model(model)


def covered(estimates, rows):
    return np.mean((np.abs(estimates.external) < 1.96 * estimates.torque.std)[rows])


def test_a_load_is_found_and_lost_in_mid_motion_with_wide_intervals_meanwhile(estimator, arm):
    masses = {}

    def pick_and_drop(arm):
        arm.set_load(2.0 if 3 <= arm.time < 7 else 0.0)

    recording, blocks = track(arm, random_motion(arm.robot, 10, seed=1), pick_and_drop), []
    for block in estimator.run(recording.samples()):
        blocks.append(block)
        masses[round(block.stamp[-1] / 1e9, 1)] = estimator.model.payload.mass
    estimates = Estimates.join(blocks)
    assert [masses[2.9], masses[4.8], masses[8.8]] == pytest.approx([0, 2, 0], abs=0.1)
    assert covered(estimates, (recording.time > 3.1) & (recording.time < 4)) > 0.9
    assert not estimates.contact[recording.time > 8.8].any()


def test_a_load_taken_at_rest_is_a_contact_until_the_arm_moves(estimator, arm):
    arm.set_load(2.0)
    bent = np.array([0, 0.8, 0, -0.8, 0, 0.5, 0])
    for size in (0, 1):
        recording = track(arm, random_motion(arm.robot, 5, size=size, center=bent))
        last = list(filter(None, map(estimator.update, recording.samples())))[-1]
        assert last.contact.all() == estimator.model.in_doubt == (size == 0)
        assert estimator.model.payload.mass == pytest.approx(2 * size, abs=0.1)


def test_a_hint_widens_at_once_and_lets_a_resting_arm_weigh_its_load(estimator, arm):
    rest = random_motion(arm.robot, 3, size=0, center=[0, 1.2, 0, -0.3, 0, 0.1, 0])
    for sample in track(arm, rest).samples():
        estimator.update(sample)
    arm.set_load(2.0)
    estimator.payload_changed()
    assert estimator.model.payload.mass_std > 1
    last = list(filter(None, map(estimator.update, track(arm, rest).samples())))[-1]
    assert estimator.model.payload.mass == pytest.approx(2, abs=0.4)
    assert not last.contact.any()


@pytest.mark.parametrize(
    "force",
    [lambda t: [0, 20, 0], lambda t: [0, 0, -20], lambda t: [10 * np.sin(t), 8 * np.cos(1.7 * t), -15]],
    ids=["sideways", "straight down", "a guiding hand"],
)
def test_a_push_that_lasts_through_motion_is_not_a_load(model, arm, force):
    def push(arm):
        arm.tool_force = np.array(force(arm.time), float) if 2 < arm.time < 11 else None

    estimator = Estimator.from_model(model, settings=Settings(contact_timeout=6.0))
    estimates, time = follow(estimator, arm, 14, hook=push)
    assert estimates.contact[(time > 2.1) & (time < 10.9)].mean() > 0.85
    assert not estimates.contact[(time < 1.9) | (time > 11.2)].any()
    assert estimator.model.payload.mass == 0
    assert estimator.model.seconds - model.seconds < 14 - 9


def test_a_jump_in_friction_is_not_a_contact_for_ever(estimator, arm):
    arm.friction_scale = 1.6
    estimates, time = follow(estimator, arm, 10)
    assert estimates.contact[time > 6].mean() < 0.01
    assert covered(estimates, time > 6) > 0.9
    assert abs(estimator.model.payload.mass) < 0.1


def test_much_more_noise_is_not_a_contact_for_ever(model, urdfs):
    noisy = new_arm(urdfs, effort_noise=10 * SimulationSettings().effort_noise)
    estimator = Estimator.from_model(model, settings=Settings(contact_timeout=5.0))
    estimates, time = follow(estimator, noisy, 20)
    assert estimates.contact[time > 15].mean() < 0.01 and covered(estimates, time > 15) > 0.9


def test_a_month_of_rest_keeps_the_mean_and_bounds_the_doubt(model, arm):
    estimator = Estimator.from_model(model)
    for _ in range(3):
        follow(estimator, arm, 1.5, size=0)
        arm.stamp += 10 * 86400 * 10**9
    follow(estimator, arm, 2, size=0.1)
    estimator.flush()
    aged = estimator.model
    motion = random_motion(arm.robot, 10, seed=5)
    before, after = (
        each.torque(motion.position, motion.velocity, motion.acceleration) for each in (model, aged)
    )
    assert np.abs((after.mean - before.mean) / before.std).mean() < 0.3
    assert 1 < (after.std / before.std).mean() < 2.5
