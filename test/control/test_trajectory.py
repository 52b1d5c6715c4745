import numpy as np
import pytest
from scipy.interpolate import BPoly

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.trajectory import Trajectory

JOINTS = ("a", "b", "c")


def waypoints(orders, seed=0):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.uniform(0.2, 1.0, len(orders)))
    values = random.normal(size=(3, len(orders), 3))
    rows = [
        [row if order >= k else () for row, order in zip(values[k], orders, strict=True)] for k in range(3)
    ]
    return Trajectory(JOINTS, time, *rows), values


ORDERS = [(0, 0, 0), (1, 1, 1, 1), (2, 2, 2), (2, 0, 1, 2, 2, 1)]


@pytest.mark.parametrize("orders", ORDERS)
def test_each_segment_is_the_hermite_polynomial_of_what_both_ends_give(orders):
    trajectory, values = waypoints(orders)
    for k in range(len(orders) - 1):
        known = min(orders[k : k + 2]) + 1
        curve = BPoly.from_derivatives(trajectory.time[k : k + 2], [values[:known, k], values[:known, k + 1]])
        times = np.linspace(*trajectory.time[k : k + 2], 9)[:-1]
        for derivative, sampled in enumerate(trajectory.sample(times)):
            np.testing.assert_allclose(sampled, curve(times, derivative), atol=1e-9)
        np.testing.assert_allclose(trajectory.sample(times[3]).velocity, curve(times[3], 1), atol=1e-9)


@pytest.mark.parametrize("orders", ORDERS)
def test_densifying_and_reordering_keep_the_curve(orders):
    trajectory, _ = waypoints(orders)
    dense = trajectory.densified(0.03).select(JOINTS[::-1])
    assert np.diff(dense.time).max() <= 0.03 + 1e-9
    times = np.random.default_rng(1).uniform(0, trajectory.time[-1] + 1, 300)
    np.testing.assert_allclose(np.flip(dense.sample(times), -1), trajectory.sample(times), atol=1e-7)


@pytest.mark.parametrize("orders", [(2,), (2, 2)])
def test_it_rests_outside_its_points(orders):
    trajectory, values = waypoints(orders)
    state = trajectory.sample([0.0, 99.0])
    np.testing.assert_allclose(state.position, values[0, [0, -1]])
    assert not state.velocity.any() and not state.acceleration.any()
    np.testing.assert_allclose(trajectory.sample(trajectory.time[-1]), values[:, -1], atol=1e-9)


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ((["a", "a"], [0], [[0, 0]]), "each joint once"),
        ((["a"], [], []), "0 points"),
        ((["a"], [1, 1], [[0], [0]]), "do not rise"),
        ((["a"], [0, 1], [[0], []]), "point 1 .* no position"),
        ((["a"], [0, 1], [[0], [0, 1]]), "one value per joint"),
        ((["a"], [0, 1], [[0], [0]], [[0], [np.nan]]), "point 1 .* velocity nan for a"),
    ],
)
def test_bad_points_are_refused_with_the_reason(arguments, reason):
    with pytest.raises(ProbdynError, match=reason):
        Trajectory(*arguments)


def test_a_message_round_trip_keeps_every_point():
    pytest.importorskip("trajectory_msgs", reason="the ROS messages are not installed")
    from probdyn_ros.nodes.trajectories import read_trajectory, trajectory_message

    trajectory, _ = waypoints(ORDERS[-1])
    again = read_trajectory(trajectory_message(trajectory))
    assert again.order.tolist() == list(ORDERS[-1])
    times = np.linspace(0, 5, 50)
    np.testing.assert_allclose(again.sample(times), trajectory.sample(times), atol=1e-5)
