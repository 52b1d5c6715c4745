"""Whether an arm has followed a goal, by the positions in the goal's feedback."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.nodes.player.progress import first_missed

TIME = np.arange(801) / 100
FEEDBACK = np.arange(0.05, 7.96, 0.05)


def swings(size=1.0):
    """Four times out and back, so that the motion ends where it began."""
    return Trajectory(["a", "b"], TIME, size * np.outer(1 - np.cos(np.pi * TIME), [0.5, -0.3]))


@pytest.mark.parametrize("size", [0.05, 1.0, 4.0])
@pytest.mark.parametrize(
    "times",
    [FEEDBACK, FEEDBACK - 0.05, np.arange(0, 8, 0.01), FEEDBACK[::5]],
    ids=["in time", "lagging", "slowed", "seldom seen"],
)
def test_an_arm_that_passes_every_point_has_followed(size, times):
    passed = swings(size).sample(times).position + 0.015
    assert first_missed(swings(size), (passed + np.pi) % (2 * np.pi) - np.pi) is None


@pytest.mark.parametrize("size", [0.1, 1.0])
@pytest.mark.parametrize("braked", [0.0, 2.5, 4.0, 7.3])
@pytest.mark.parametrize("goes_on", [False, True])
def test_an_arm_that_was_braked_has_not(size, braked, goes_on):
    times = np.minimum(FEEDBACK, braked) if goes_on else FEEDBACK[braked + 0.06 > FEEDBACK]
    assert braked < first_missed(swings(size), swings(size).sample(times).position) < braked + 1
