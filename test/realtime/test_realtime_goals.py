"""Goals timed as MoveIt times them, through what joint_trajectory_controller makes of them."""

import numpy as np
import pytest
from fault_support import PERIOD, START, TRAVEL, moveit_goal, new_arm
from realtime_support import GAINS, REST, TRUTH, Core, learned, run

pytestmark = pytest.mark.realtime


class Front:
    """joint_trajectory_controller: it slows its clock alone, and repeats a goal's last point for ever."""

    def __init__(self, goal, scale=lambda time: 1.0):
        self.goal, self.scale, self.time, self.held = goal, scale, 0.0, None

    def __call__(self, now):
        self.time += PERIOD * self.scale(now)
        if self.held is not None:
            return self.held, REST, self.goal.acceleration[-1]
        return self.goal.sample(min(self.time + PERIOD * (1 - self.scale(now)), self.goal.time[-1]))


@pytest.mark.parametrize(("speed", "acceleration"), [(0.8, 2.0), (2.5, 5.0), (2.5, 9.0)])
def test_the_arm_rests_at_the_goal_also_after_full_speed(speed, acceleration):
    arm, goal = new_arm(**TRUTH), moveit_goal(TRAVEL, speed, acceleration)
    core = Core(learned(), Front(goal), **GAINS)
    errors = run(core, arm, goal.time[-1] + 0.5)
    assert not core.fault and np.abs(errors).max() < 0.02
    assert np.abs(arm.position - START - TRAVEL).max() < 2e-3


@pytest.mark.parametrize(
    "scale",
    [lambda t: 0.5, lambda t: 0.2, lambda t: np.interp(t, [0.6, 0.9, 1.2, 1.5], [1, 0, 0, 0.7])],
    ids=["half", "a fifth", "a pause"],
)
def test_speed_scaling_leaves_the_tracking_as_it_is(scale):
    arm = new_arm(**TRUTH)
    core = Core(learned(), Front(moveit_goal(TRAVEL, 1.5, 5.0), scale), **GAINS)
    assert np.abs(run(core, arm, 3.0)).max() < 5e-3 and not core.fault


@pytest.mark.parametrize("speed", [0.3, 2.0])
def test_after_a_cancel_it_brakes_stays_and_takes_the_next_goal(speed):
    arm = new_arm(**TRUTH)
    core = Core(learned(), front := Front(moveit_goal(TRAVEL, speed, 5.0)), **GAINS)
    run(core, arm, 0.6)
    front.held, path = arm.position, []
    for _ in range(50):
        run(core, arm, 0.02)
        path.append((arm.position - front.held) * np.sign(TRAVEL))
    assert (np.maximum.accumulate(path) - path).max() < 2e-3 and path[-1].max() < 0.11 * speed
    assert np.abs(arm.velocity).max() < 1e-3

    here = arm.position
    core.reference = Front(goal := moveit_goal(-TRAVEL / 5, 0.5, 2.0, here))
    run(core, arm, goal.time[-1] + 0.5)
    assert np.abs(arm.position - here + TRAVEL / 5).max() < 2e-3 and not core.fault


def test_a_line_between_points_without_velocities_ends_at_its_goal():
    arm, velocity = new_arm(**TRUTH), TRAVEL / 4
    core = Core(
        learned(), lambda t: (START + velocity * min(t, 1.001), velocity * (t < 1.001), REST), **GAINS
    )
    run(core, arm, 2.0)
    assert np.abs(arm.position - START - 1.001 * velocity).max() < 3e-3 and not core.fault
