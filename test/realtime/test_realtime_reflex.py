"""What only the C++ reflex does. test/control/test_reflex.py has what both controllers do."""

import numpy as np
import pytest
from contact_support import CYCLE, drive, gains, towards_the_post
from fault_support import Case, new_arm, suffer, swing
from mujoco_support import SENSORED, Scene, build, taught  # noqa: F401
from realtime_support import GAINS, TRUTH, Core, learned

pytestmark = pytest.mark.realtime


def test_without_efforts_it_feels_a_hit_by_its_command(build):
    scene = Scene(build=build, period=CYCLE, post=0.08, soft=3000.0)
    motion = towards_the_post(scene)
    core = Core(taught(build), lambda time: motion.sample(time - 1.3), **gains(build))
    log = drive(scene, core, 2.0, efforts=False)
    passed = log.time[np.argmax(log.force > 2 * taught(build).regressor.mount.usual_force)]
    assert core.fault.startswith("reflex") and not core.is_numb
    assert abs(log.acted - passed) <= 0.01 and log.force[log.at(log.acted + 0.5) :].max() < 15


@pytest.mark.parametrize("efforts", [False, True])
def test_where_the_driver_adds_its_own_feedback_only_efforts_can_tell(efforts):
    core = Core(taught(), commands_position=True, **gains(SENSORED))
    drive(Scene(period=CYCLE), core, 0.3, efforts)
    assert core.is_numb != efforts and not core.fault


def test_a_reflex_that_late_commands_have_set_off_does_not_hide_the_swings():
    case, arm = Case((), late=0.02, onset=0.3, effort=False), new_arm(**TRUTH)
    core = Core(learned(), swing(arm, case.travel).sample, **GAINS)
    assert (suffer(case, arm, core.step, 1.2) < arm.robot.velocity_limit).all() and "swings" in core.fault
