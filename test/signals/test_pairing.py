import math

import numpy as np
import pytest

from probdyn_ros.signals.pairing import EffortPairing
from probdyn_ros.signals.sample import Sample

MS = 10**6


def state(stamp, arrival=None):
    return "state", Sample(int(stamp), ["a", "b"], [0.0, 0.0], effort=[9.0, 9.0], arrival=arrival)


def effort(stamp, value, names=("b", "a"), arrival=None):
    return "effort", Sample(
        int(stamp), names, (), effort=[value * {"a": 1, "b": -1}[n] for n in names], arrival=arrival
    )


def paired(messages, flush=True):
    pairing = EffortPairing()
    pushed = [out for topic, sample in messages for out in getattr(pairing, f"push_{topic}")(sample)]
    return pushed + (pairing.flush() if flush else [])


@pytest.mark.parametrize("seed", range(10))
def test_each_state_gets_the_nearest_effort_whichever_topic_is_late(seed):
    random = np.random.default_rng(seed)
    states, efforts = (np.cumsum(random.integers(1, random.integers(2, 30) * MS, 300)) for _ in range(2))
    delay = random.integers(-200, 200) * MS
    arrivals = [(t, state(t)) for t in states] + [(t + delay, effort(t, float(t))) for t in efforts]
    result = paired(message for _, message in sorted(arrivals, key=lambda entry: entry[0]))
    assert [sample.stamp for sample in result] == states.tolist()
    for sample in result:
        nearest = efforts[np.abs(efforts - sample.stamp).argmin()]
        assert list(sample.effort) == ([nearest, -nearest] if abs(nearest - sample.stamp) <= 20 * MS else [])


def test_a_silent_effort_topic_delays_the_states_but_does_not_hold_them(caplog):
    result = paired((state(step * 10 * MS) for step in range(1, 201)), flush=False)
    assert len(result) == 200 - 26
    assert not any(sample.effort for sample in result)
    assert "no effort within 20 ms" in caplog.text


def test_efforts_may_be_split_over_two_publishers():
    messages = []
    for step in range(1, 50):
        stamp = step * 10 * MS
        messages += [state(stamp), effort(stamp, step, ["a"]), effort(stamp + MS, step, ["b"])]
    result = paired(messages)
    assert [sample.effort for sample in result[1:]] == [[step, -step] for step in range(2, 50)]
    assert math.isnan(result[0].effort[1])  # the second publisher had not been heard yet


def test_garbled_stamps_and_a_clock_reset_cost_a_sample_or_two():
    stamps = [step * 10 * MS for step in [*range(500, 600), *range(1, 101)]]
    messages = [message for stamp in stamps for message in (state(stamp), effort(stamp, stamp))]
    messages[41], messages[81], messages[120] = effort(10**18, 0), effort(-5, 0), state(10**18)
    result = paired(messages)
    assert len(result) == 200
    assert sum(list(sample.effort) == [sample.stamp, -sample.stamp] for sample in result) >= 195


def test_arrival_stands_in_for_zero_stamps():
    messages = [
        m for k in range(1, 9) for m in (state(0, k * 10 * MS), effort(0, k, arrival=k * 10 * MS + 5))
    ]
    assert [sample.effort[0] for sample in paired(messages)] == list(range(1, 9))
