"""A state that is published again under new stamps is used once, and a rest loses nothing."""

import numpy as np
import pytest
from cell_support import Cell

from probdyn_ros import Settings
from probdyn_ros.signals.stream import StreamGuard

CELL = Cell()


def rows_of(samples):
    guard = StreamGuard(CELL.robot, Settings())
    return [row for sample in samples for row in guard.push(sample)] + guard.flush(), guard


@pytest.mark.parametrize("repeats", [2, 5, 20, 50])
@pytest.mark.parametrize("fields", ["all", "no velocity", "fresh efforts"])
def test_each_state_is_used_once_at_its_first_stamp(repeats, fields):
    true = list(CELL.record(CELL.moving(12)).samples())[150:]
    stale = []
    for index, sample in enumerate(true):
        state = true[index - index % repeats]._replace(stamp=sample.stamp)
        changes = {"no velocity": {"velocity": ()}, "fresh efforts": {"effort": sample.effort}}
        stale.append(state._replace(**changes.get(fields, {})))
    rows, guard = rows_of(stale)
    if repeats == 2:  # 50 Hz, which the smoother takes out
        assert len(rows) == len(true)
        return
    start = true[2 * repeats].stamp
    assert [row.stamp for row in rows if row.stamp >= start] == [
        each.stamp for each in true[2 * repeats :: repeats]
    ]
    assert guard.handled["repeated state"] and not any(row.restart for row in rows if row.stamp > start)
    # The first repeats cannot be told from a rest, so the step after them must not count as motion.
    assert next(row for row in rows if row.stamp == true[repeats].stamp).restart


@pytest.mark.parametrize("step", [0.0, 2 * np.pi / 4096])
def test_a_rest_keeps_every_sample_however_suddenly_it_begins(step):
    """The second encoder is a coarse one, whose positions also repeat in slow motion."""
    motion = CELL.moving(4)
    clock = np.concatenate([np.arange(200), np.full(150, 199), np.arange(200, 400), np.full(30, 399)])
    samples = list(motion.samples())
    stream = []
    for index, source in enumerate(clock):
        position = samples[source].position
        position = step * np.round(position / step) if step else position
        stream.append(samples[source]._replace(stamp=10**9 + index * 10**7, position=position))
    rows, _ = rows_of(stream)
    assert [row.stamp for row in rows] == [each.stamp for each in stream]
    assert not any(row.restart for row in rows[1:])


def test_one_slow_joint_sets_the_pace_only_while_it_moves():
    true = list(CELL.record(CELL.moving(10)).samples())[150:]
    stream = []
    for index, sample in enumerate(true):
        refreshed = true[min(index - index % 10, 500)].position[0]
        stream.append(sample._replace(position=np.append(refreshed, sample.position[1:])))
    stamps = {row.stamp for row in rows_of(stream)[0]}
    used = [index for index, sample in enumerate(stream) if sample.stamp in stamps and index >= 100]
    assert used == [*range(100, 500, 10), *range(500, len(stream))]


def test_a_driver_that_freezes_with_its_stamp_is_counted_and_not_stored():
    moving = list(CELL.record(CELL.moving(3)).samples())[:200]
    frozen = [moving[-1]._replace(stamp=moving[-1].stamp + min(step, 5) * 10**7) for step in range(1, 1000)]
    guard = StreamGuard(CELL.robot, Settings())
    for sample in moving + frozen:
        guard.push(sample)
    assert guard.dropped == {"repeated row": 994}
