"""Loads that are unannounced, announced or declared, on an arm whose efforts are Pinocchio's."""

import numpy as np
import pytest
from cell_support import BENT, TWO_ARMS, Cell, chained, column, taught, watch

from probdyn_ros import Estimator, Motion, ProbdynError

CENTER = (0, 0, 0.1)


@pytest.fixture
def cell():
    return Cell(seed=2)


def pick(cell, rest=2.0):
    """A rest in which something can be gripped, and then a move."""
    return chained(cell.resting(rest), cell.moving(4, center=BENT))


def test_an_unannounced_load_is_a_possible_body_and_leaves_the_arm_as_it_was(cell):
    estimator, felt = watch(taught(), cell.record(pick(cell), load=lambda time: 2.0 * (time > 1)))
    payload = estimator.model.payload
    assert payload.mass == pytest.approx(2, abs=0.1) and not felt[-1].contact
    np.testing.assert_allclose(payload.center, CENTER, atol=0.02)
    assert np.abs(felt[-1].wrench[:3]).max() < 5
    for each in (interaction.payload for interaction in felt[::5]):
        moments = np.linalg.eigvalsh(each.inertia)
        assert each.mass >= 0 and moments[0] >= -1e-9 and 2 * moments[2] <= moments.sum() + 1e-9
        assert abs(each.mass - 2) < 3 * each.mass_std or each.mass == 0
    rows = estimator.model.regressor.rows(BENT, 0 * BENT, 0 * BENT)[0]
    np.testing.assert_allclose(rows @ estimator.model.arm.mean, rows @ taught().arm.mean, atol=0.1)


@pytest.mark.parametrize("delay", [0.0, 1.5, 2.8])
@pytest.mark.parametrize("learning", [True, False], ids=["learning", "paused"])
def test_an_announced_load_is_weighed_at_rest_with_no_contact(cell, delay, learning):
    estimator = Estimator.from_model(taught())
    estimator.learning = learning
    recording = cell.record(cell.resting(5), load=lambda time: 2.0 * (time > 1 + delay))
    felt = watch(estimator, recording, {1.0: Estimator.payload_changed})[1]
    assert felt[-1].payload.mass == pytest.approx(2, abs=0.25)
    assert not column(felt, "contact").any()


@pytest.mark.parametrize("learning", [True, False], ids=["learning", "paused"])
def test_an_announcement_does_not_blind_contact_detection(cell, learning):
    estimator, motion = Estimator.from_model(taught()), pick(cell)
    estimator.learning = learning
    snag = lambda time: (0, 0, -80) if 2.3 < time < 2.5 else None  # noqa: E731
    recording = cell.record(motion, load=lambda time: 1.0 * (time > 1.5), force=snag)
    felt = watch(estimator, recording, {1.5: Estimator.payload_changed})[1]
    flagged = motion.time[column(felt, "contact")]
    assert 2.3 < flagged[0] < 2.35 and flagged[-1] < 2.8
    assert felt[-1].payload.mass == pytest.approx(1, abs=0.1)


def test_announcing_at_the_grip_of_a_quick_cycle_is_no_worse_than_silence(cell):
    parts = [0, 1.0, 0, 2.5, 0, 0.5, 0, 1.5]
    moves = [
        each
        for seed in range(8)
        for each in (cell.resting(0.49), cell.moving(0.99, seed, size=0.3, center=BENT))
    ]
    recording = cell.record(chained(*moves), load=lambda time: parts[int(max(time - 0.2, 0) / 1.5)])
    errors = []
    for events in ({}, {0.2 + 1.5 * index: Estimator.payload_changed for index in range(1, 8)}):
        masses = column(watch(taught(), recording, events)[1], "mass")
        errors.append(np.abs(masses[149::150] - parts).max())
    assert errors[1] < max(errors[0], 0.1) and errors[1] < 0.15


def test_an_announcement_with_a_later_stamp_waits_for_it(cell):
    recording = cell.record(cell.resting(7), load=lambda time: 2.0 * (time > 5))
    felt = watch(taught(), recording, {0.5: lambda each: each.payload_changed(round(5.9e9))})[1]
    assert not felt[400].residual.in_doubt and not column(felt, "contact").any()
    assert felt[-1].payload.mass == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize(("carried", "words"), [(2.0, None), (0.0, "missed or dropped"), (3.5, "mixed up")])
def test_a_declared_load_is_believed_and_checked(cell, carried, words):
    motion = chained(pick(cell), cell.moving(3, center=BENT))
    recording = cell.record(motion, load=lambda time: carried * (time > 1))
    estimator, felt = watch(taught(), recording, {1.0: lambda each: each.set_payload(2.0, CENTER)})
    assert felt[101].payload.mass == 2 and felt[-1].payload.mass == pytest.approx(carried, abs=0.1)
    warnings = [line for line in estimator.health().warnings if "declared" in line]
    assert [words in line for line in warnings] == [True] * bool(words)
    assert words or not column(felt, "contact").any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((-1,), "negative mass"),
        ((np.nan,), "not finite"),
        ((1, (0, 0)), "malformed"),
        ((1, CENTER, np.diag([1, 1, 3])), "no body"),
    ],
)
def test_an_impossible_load_is_refused(arguments, cause):
    with pytest.raises(ProbdynError, match=cause):
        Estimator.from_model(taught()).set_payload(*arguments)


def test_a_heavy_tool_is_found_while_one_joint_moves_at_a_time(cell):
    moves = []
    for joint in (0, 1, 3):
        move = cell.moving(3, seed=joint, center=BENT)
        only = np.arange(7) == joint
        columns = np.where(only, move.position, BENT), only * move.velocity, only * move.acceleration
        moves.append(Motion(move.joints, move.time, *columns))
    felt = watch(taught(), cell.record(chained(*moves), load=lambda _: 5.0))[1]
    assert felt[500].payload.mass == pytest.approx(5, abs=0.2)
    assert not column(felt[250:], "contact").any()


@pytest.mark.parametrize("side", ["left", "right"])
def test_each_branch_of_a_tree_has_its_own_load(side):
    cell = Cell(TWO_ARMS, seed=2)
    recording = cell.record(cell.moving(7), load=lambda time: 1.5 * (time > 2), link=f"{side}4")
    estimator, felt = watch(taught(TWO_ARMS), recording)
    masses = {payload.link: payload.mass for payload in estimator.model.payloads}
    assert masses == pytest.approx({"left4": 0, "right4": 0, f"{side}4": 1.5}, abs=0.1)
    assert not felt[-1].contact
