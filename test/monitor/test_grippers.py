"""A pick-and-place cell in which nothing but the gripper's own joint says that the load changes."""

from functools import cache

import numpy as np
import pytest
from cell_support import BENT, Cell, column, taught
from robot_support import ARM, HANDED, recorded, with_joint

from probdyn_ros import Estimator, Motion, Robot, fit

CYCLE, PARTS = 6.0, (1.5, 0.4, 2.5)
# In each cycle the arm rests until 1 s and from 3 s to 4 s, and moves in between.
CLOSING, OPENING = (0.3, 0.7), (3.3, 3.7)
SWING = np.array([0.8, -0.25, 0.1, 0.2, 0, 0.2, 0.5])


@cache
def handed():
    return fit([recorded(Cell().robot.urdf, 15).samples()], Robot(HANDED, ARM))


def smooth(time, start, end):
    share = np.clip((time % CYCLE - start) / (end - start), 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def cycles(count=3):
    time = np.arange(0, count * CYCLE, 0.01)
    position = BENT + np.outer(smooth(time, 1, 3) - smooth(time, 4, 6), SWING)
    velocity = np.gradient(position, time, axis=0)
    return Motion(ARM, time, position, velocity, np.gradient(velocity, time, axis=0))


def opening(time):
    return 0.04 - 0.025 * (smooth(time, *CLOSING) - smooth(time, *OPENING))


def held(time):
    """The part comes as the jaws meet it, and goes before they are seen to open."""
    return PARTS[int(time // CYCLE)] * (CLOSING[1] < time % CYCLE < OPENING[0])


def work(model, samples, events=None):
    estimator, felt = Estimator.from_model(model), []
    for sample in samples:
        if len(sample.names) > 1 and (event := (events or {}).get(len(felt))):
            event(estimator)
        estimator.update(sample)
        felt += [estimator.interaction()] * (len(sample.names) > 1)
    return estimator, felt


STREAMS = {
    "a jaw of the URDF, squeezing": (handed, "a", 1.0, 0),
    "its own publisher at 25 Hz, in millimetres": (handed, "b", 1000.0, 4),
    "a gripper that the URDF lacks": (taught, "left_finger_joint", 1.0, 0),
}


@pytest.mark.parametrize("stream", STREAMS)
def test_parts_are_weighed_without_an_alarm_and_a_snag_is_still_felt(stream):
    model, name, unit, every = STREAMS[stream]
    motion = cycles()
    time, snag = motion.time, (motion.time > 13.5) & (motion.time < 13.7)
    run = Cell().record(motion, held, lambda now: (0, 0, -60.0) if 13.5 < now < 13.7 else None, "tool")
    jaw = unit * (opening(time) + np.random.default_rng(0).normal(0, 2e-5, len(time)))
    estimator, felt = work(model(), with_joint(run, name, jaw, -20.0 * (opening(time) < 0.016), every))
    contact, mass = column(felt, "contact"), column(felt, "mass")
    assert contact[snag].any() and not contact[(time < 13.5) | (time > 14.5)].any()
    for cycle, part in enumerate(PARTS):
        assert mass[round(100 * (cycle * CYCLE + 3.2))] == pytest.approx(part, rel=0.1, abs=0.1)
        assert mass[round(100 * (cycle * CYCLE + 5.5))] == pytest.approx(0, abs=0.1)
    assert estimator.served.model.proven and not estimator.health().hints


def test_a_declared_part_stays_declared_as_the_gripper_closes():
    run = Cell().record(motion := cycles(1), lambda time: 0.0, link="tool")
    declare = {20: lambda estimator: estimator.set_payload(1.5, (0, 0, 0.1), link="tool")}
    estimator, _ = work(taught(), list(with_joint(run, "finger", opening(motion.time)))[:320], declare)
    assert "missed or dropped" in "".join(estimator.health().warnings)


def test_a_force_that_was_there_before_the_gripper_moved_is_no_load():
    cell = Cell()
    run = cell.record(cell.resting(4), force=lambda time: (0, 0, -25.0 * (time > 1)), link="tool")
    estimator, felt = work(taught(), with_joint(run, "finger", np.interp(run.time, [3.5, 4], [0.04, 0])))
    assert felt[-1].contact and estimator.served.model.payload.mass == 0


@pytest.mark.parametrize(("push", "delay"), [((0, 0, -40.0), 0.2), ((0, 40.0, 0), 0.03)])
def test_a_tap_on_the_resting_arm_is_reported_though_the_gripper_is_at_work(push, delay):
    cell = Cell()
    run = cell.record(cell.resting(6), force=lambda time: push if 5 < time < 5.06 else None, link="tool")
    _, felt = work(taught(), with_joint(run, "finger", np.interp(run.time, [1.2, 1.5], [0.04, 0])))
    assert 5 < np.argmax(column(felt, "contact")) / 100 <= 5 + delay


def test_a_flickering_or_garbled_finger_announces_nothing():
    run = Cell().record(motion := cycles(1))
    jaw = 0.03 + 0.0002 * np.random.default_rng(0).integers(0, 2, len(motion.time))
    jaw[[150, 350]], jaw[250] = 0.0, np.nan
    _, felt = work(handed(), with_joint(run, "a", jaw))
    assert not any(each.residual.in_doubt for each in felt[50:])
