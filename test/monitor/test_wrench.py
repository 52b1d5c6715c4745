"""The wrench and the flag where the arm or its stream can tell little."""

from dataclasses import replace

import numpy as np
import pytest
from cell_support import BENT, Cell, column, taught, watch

from probdyn_ros import Estimator
from probdyn_ros.base.resources import resource
from probdyn_ros.estimator.estimates import Estimates

TWO_LINK = resource("urdf", "two_link.urdf").read_text()


@pytest.fixture
def cell():
    return Cell(seed=4)


@pytest.mark.parametrize("force", [(20, 0, 0), (0, 0, -20), (-12, 0, 16)], ids=str)
def test_a_pull_on_two_joints_is_read_in_full(force):
    cell = Cell(TWO_LINK)
    recording = cell.record(
        cell.resting(2, pose=[0.3, 1.2]), force=lambda time: np.array(force) * (time > 1), link="tool"
    )
    felt = watch(taught(TWO_LINK), recording)[1]
    np.testing.assert_allclose(column(felt[150:], "wrench")[:, :3].mean(axis=0), force, atol=2)


@pytest.mark.parametrize("bend", [0.0, 0.003, 0.03])
def test_an_untouched_arm_is_quiet_near_a_singular_pose_and_says_what_it_cannot_feel(cell, bend):
    felt = watch(taught(), cell.record(cell.resting(3, pose=bend * BENT)))[1][50:]
    assert np.abs(column(felt, "wrench")[:, :3]).max() < 10
    sideways, _, along = np.sqrt(felt[-1].wrench_covariance.diagonal()[:3])
    assert along > 5 * sideways


def test_the_spread_in_the_tools_axes_is_that_of_draws(cell):
    wrench = watch(taught(), cell.record(cell.resting(1)))[1][-1].residual.at_tool
    draws = np.random.default_rng(0).multivariate_normal(wrench.mean, wrench.covariance, 4000)
    local = [wrench._replace(mean=each).local for each in draws]
    np.testing.assert_allclose(np.std(local, axis=0), wrench.local_std, rtol=0.05)


def test_a_twist_of_the_flange_is_felt_as_a_moment(cell):
    recording = cell.record(cell.resting(2))
    axis = cell.jacobian(BENT, "link7")[3:, -1]
    recording.effort[100:] -= 2 * axis @ cell.jacobian(BENT, "link7")[3:]
    now = watch(taught(), recording)[1][-1]
    assert now.contact and np.abs(now.wrench[:3]).max() < 3
    np.testing.assert_allclose(now.wrench[3:], 2 * axis, atol=0.3)


@pytest.mark.parametrize("rate", [100, 1000])
def test_a_hard_hit_of_two_samples_is_seen_and_a_spike_of_one_is_not(cell, rate):
    motion = cell.resting(1.5, rate=rate)
    recording = cell.record(
        motion, force=lambda time: (0, 200, 0) if -0.5 < (time - 1) * rate < 1.5 else None
    )
    assert column(watch(taught(), recording)[1], "contact").any()
    recording = cell.record(motion)
    recording.effort[rate, 1] += 300
    assert not column(watch(taught(), recording)[1], "contact").any()


def test_a_slow_stream_flags_a_step_one_sample_later_and_the_estimates_say_so(cell):
    recording = cell.record(cell.resting(3, rate=30), force=lambda time: (0, 100 * (time > 1.99), 0))
    live = column(watch(taught(), recording)[1], "contact")
    assert live.argmax() == 61
    estimates = Estimates.join(list(Estimator.from_model(taught()).run(recording.samples())))
    np.testing.assert_array_equal(estimates.contact, live)


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_efforts_that_die_are_no_all_clear(cell, value):
    recording = cell.record(cell.moving(6, size=0.2, center=BENT))
    recording.effort[200:400] = value
    seen = []
    felt = watch(taught(), recording, {3.9: lambda each: seen.append(each.health().state)})[1]
    contact = column(felt, "contact")
    assert contact[230:400].all() and not contact[450:].any() and seen == ["no effort"]


def test_a_contact_does_not_end_with_the_effort_that_showed_it(cell):
    recording = cell.record(cell.resting(8))
    recording.effort[100:, 0] += 20
    recording.effort[200:, 0] = np.nan
    assert column(watch(taught(), recording)[1], "contact")[110:].all()


def test_a_drivers_dropouts_are_no_contact(cell):
    """Rows of −π and zero come late, and the next ones then come in a burst, as a servo bus gives them."""
    recording = cell.record(cell.moving(8, size=0.5))
    time, position, velocity, effort = (
        getattr(recording, name).copy() for name in ("time", "position", "velocity", "effort")
    )
    kept = np.ones(len(time), bool)
    for row in range(150, 750, 60):
        kept[row - 5 : row] = False
        position[row], velocity[row], effort[row] = -np.pi, 0, 0
        time[row + 1 : row + 3] = time[row] + [0.002, 0.005]
    fields = {"time": time, "position": position, "velocity": velocity, "effort": effort}
    spoiled = replace(
        recording, acceleration=recording.acceleration[kept], **{k: v[kept] for k, v in fields.items()}
    )
    assert not column(watch(taught(), spoiled)[1], "contact").any()
