"""The guard, on streams whose true motion is known in closed form, and on real recordings."""

import logging
import math
import pickle

import numpy as np
import pytest
from stream_support import SPOILERS, select, spoiled, with_value

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.joints import choose_joints, first_samples
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.stream import StreamGuard

JOINTS = ("a", "b", "c")
START = 1000 * 10**9
PACE = np.array([1.0, 1.7, 2.3])


def truth(time):
    phase = np.multiply.outer(time, PACE) + 1
    return np.sin(phase), PACE * np.cos(phase), 5 + 3 * np.sin(2 * phase)


def stream(count=200, rate=100, start=START, offset=0.0):
    times = np.arange(count) / rate + offset
    return [Sample(start + round(time * 1e9), JOINTS, *truth(time)) for time in times]


def new_guard(continuous=False, limit=math.inf, **settings):
    """A guard for a chain of three joints. The URDF reader takes a limit of zero for none."""
    kind, most = "continuous" if continuous else "revolute", 0 if math.isinf(limit) else limit
    parts = [
        f'<link name="link{k + 1}"/><joint name="{name}" type="{kind}"><parent link="link{k}"/>'
        f'<child link="link{k + 1}"/>'
        f'<limit lower="-99" upper="99" velocity="{most}" effort="{most}"/></joint>'
        for k, name in enumerate(JOINTS)
    ]
    robot = Robot(f'<robot name="chain"><link name="link0"/>{"".join(parts)}</robot>')
    return StreamGuard(robot, Settings(**settings))


def counts(guard):
    return guard.dropped + guard.handled


def run(samples, guard=None, **options):
    guard = guard or new_guard(**options)
    return [row for sample in samples for row in guard.push(sample)] + guard.flush(), guard


def column(rows, name):
    return np.array([getattr(row, name) for row in rows])


def assert_true(rows, tolerance=1e-6):
    """Whatever came out is right."""
    for name, expected in zip(
        ("position", "velocity", "effort"), truth((column(rows, "stamp") - START) / 1e9), strict=True
    ):
        assert not (np.abs(column(rows, name) - expected) > tolerance).any(), name
    assert np.isfinite(column(rows, "position")).all()
    assert (np.diff(column(rows, "time")) > 0).all()


@pytest.mark.parametrize("rate", [1, 30, 1000, 20000])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 300])
def test_a_clean_stream_passes_whole(rate, count):
    rows, guard = run(stream(count, rate))
    assert len(rows) == guard.accepted == count
    assert_true(rows)
    assert column(rows, "time") == pytest.approx(np.arange(count) / rate)
    assert list(column(rows, "restart")) == [True] + [False] * (count - 1)
    assert not counts(guard)
    assert guard.rate == pytest.approx(rate if count > 1 else 0)


def test_a_clean_sample_is_not_delayed():
    guard = new_guard()
    out = [[row.stamp for row in guard.push(sample)] == [sample.stamp] for sample in stream()]
    assert all(out[10:])


@pytest.mark.parametrize("where", [0, 1, 2, 3, 4, 50, 98, 99])
@pytest.mark.parametrize("kind", SPOILERS)
def test_one_fault_anywhere_costs_at_most_its_own_row(kind, where):
    samples = stream(100)
    samples[where : where + 1] = SPOILERS[kind](samples[where], np.random.default_rng(where))
    rows, guard = run(samples)
    assert len(rows) >= 99
    assert counts(guard) or kind in ("lost", "reordered")
    if not (kind == "absurd stamp" and where in (0, 99)):  # at the ends, a few seconds may be a real gap
        assert_true(rows)
        assert column(rows, "restart").sum() == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: [s, s], "repeated row"),
        (lambda s: [s, with_value(s, "position", 0, 0.0)], "repeated stamp"),
        (lambda s: [s._replace(stamp=s.stamp - 10**8)], "backward stamp"),
        (lambda s: [s._replace(stamp=s.stamp + 10**15)], "absurd stamp"),
        (lambda s: [s._replace(stamp=10**30)], "absurd stamp"),
        (lambda s: [s._replace(stamp=0)], "zero stamp"),
        (lambda s: [with_value(s, "position", 1, 3.0)], "absurd position"),
        (lambda s: [with_value(s, "position", 1, math.nan)], "missing position"),
        (lambda s: [s._replace(position=[math.nan] * 3)], "unreadable row"),
        (lambda s: [s._replace(position=[0.0])], "wrong length of position"),
        (lambda s: [s._replace(effort=[0.0])], "wrong length of effort"),
        (lambda s: [with_value(s, "effort", 1, 500.0)], "absurd effort"),
        (lambda s: [with_value(s, "effort", 1, math.nan)], "missing effort"),
        (lambda s: [with_value(s, "velocity", 1, math.inf)], "absurd velocity"),
        (lambda s: [s._replace(acceleration=[0, math.inf, 0])], "absurd acceleration"),
    ],
)
def test_a_fault_is_counted_and_logged_with_its_cause(spoil, cause, caplog):
    samples = stream(60)
    samples[30:31] = spoil(samples[30])
    with caplog.at_level(logging.INFO):
        rows, guard = run(samples)
    assert counts(guard) == {cause: 1}
    assert len(rows) + guard.dropped.total() == len(samples)
    assert [message.partition(":")[0] for message in caplog.messages] == [cause]


def test_a_lasting_fault_is_logged_once_in_a_while(caplog):
    _, guard = run([copy for sample in stream(6000, rate=20) for copy in (sample, sample)])
    assert counts(guard)["repeated row"] == 6000
    assert 5 <= len(caplog.messages) <= 10


def test_garbled_neighbours_do_not_vouch_for_each_other():
    samples = stream()
    for index in (50, 51):
        samples[index] = with_value(samples[index], "effort", 0, 1e4)
        samples[index + 50] = with_value(samples[index + 50], "position", 0, 50.0)
    rows, _ = run(samples)
    assert len(rows) == 198
    assert_true(rows)


def test_a_real_step_in_effort_is_kept_from_its_first_row():
    samples = [s._replace(effort=s.effort + 80 * (index >= 100)) for index, s in enumerate(stream())]
    assert np.array_equal(column(run(samples)[0], "effort"), [sample.effort for sample in samples])


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (stream(start=0), "clock reset"),
        (stream(start=START + 10**18), "clock reset"),
        (stream(offset=7.0), "gap"),
        ([s._replace(position=s.position + 2) for s in stream(offset=2.0)], "position jump"),
    ],
)
def test_a_break_restarts_and_loses_nothing(later, cause):
    rows, guard = run(stream() + later)
    assert len(rows) == 400
    assert list(np.flatnonzero(column(rows, "restart"))) == [0, 200]
    assert 0 < np.diff(column(rows, "time")).min() <= np.diff(column(rows, "time")).max() < 6
    assert counts(guard) == {cause: 1}


def test_lone_rows_between_gaps_are_kept():
    samples = stream(1) + stream(50, offset=1.0) + stream(1, offset=3.0) + stream(50, offset=4.0)
    assert len(run(samples + stream(1, offset=6.0))[0]) == 103


def test_a_driver_that_repeats_its_values_loses_no_row():
    samples = stream(rate=30)
    rows, guard = run([samples[i // 3 * 3]._replace(stamp=s.stamp) for i, s in enumerate(samples)][2:])
    assert column(rows, "restart").sum() == 1
    assert not guard.dropped


def test_rows_sent_again_are_not_a_clock_reset():
    samples = stream()
    rows, guard = run(samples[:100] + samples[90:])
    assert len(rows) == 200
    assert column(rows, "restart").sum() == 1
    assert guard.dropped.total() == 10


def test_bursts_are_kept():
    samples = [s._replace(stamp=START + i // 8 * 80_000_000 + i % 8 * 3000) for i, s in enumerate(stream())]
    rows, guard = run(samples)
    assert len(rows) == 200
    assert column(rows, "restart").sum() == 1
    assert set(counts(guard)) == {"burst"}


def test_the_rate_limit_is_named(caplog):
    rows, guard = run(stream(5000, rate=100_000))
    assert len(rows) == pytest.approx(1100, abs=10)
    assert guard.dropped == {"too fast": 5000 - len(rows)}
    assert "20000 Hz" in caplog.text


def test_arrival_stands_in_only_for_stamps_that_stay_zero():
    rows, guard = run([s._replace(stamp=0, arrival=s.stamp) for s in stream()])
    assert len(rows) == counts(guard)["no stamp"] == 200
    assert_true(rows)
    rows, guard = run([s._replace(arrival=START + 7 * s.stamp) for s in stream(start=0)])
    assert column(rows, "stamp").tolist() == [sample.stamp for sample in stream(start=0)]
    assert not counts(guard)


def test_continuous_joints_are_unwrapped():
    angle = np.multiply.outer(np.arange(500) / 100, [3.0, -7.0, 0.1])
    wrapped = (angle + np.pi) % (2 * np.pi) - np.pi
    rows, guard = run(
        [s._replace(position=q) for s, q in zip(stream(500), wrapped, strict=True)], continuous=True
    )
    assert column(rows, "position") == pytest.approx(angle)
    assert not guard.dropped
    assert guard.handled["wrapped angle"] == (np.abs(np.diff(wrapped, axis=0)) > np.pi).any(axis=1).sum()


@pytest.mark.parametrize("limit", [0.01, 2.0, math.inf])
def test_wrong_units_and_limits_cost_no_values(limit):
    samples = [
        Sample(s.stamp, JOINTS, s.position * 57.3, s.velocity * 57.3, s.effort * 900) for s in stream(rate=30)
    ]
    rows, _ = run(samples, limit=limit)
    assert column(rows, "restart").sum() == 1
    for name in ("position", "velocity", "effort"):
        assert np.array_equal(column(rows, name), column(samples, name))


def test_names_are_mapped_and_values_scaled():
    samples = [
        Sample(s.stamp, ["x_c", "grip", "x_a", "x_b"], *(np.insert(v, 1, np.nan) for v in values))
        for s in stream()
        for values in [np.array([s.position / 0.5, s.velocity / 0.5, s.effort / [2, -3, 4]])[:, [2, 0, 1]]]
    ]
    rows, guard = run(samples, joint_map=("x_*=*",), position_scale=(0.5,), effort_scale=(2.0, -3.0, 4.0))
    assert_true(rows)
    assert np.isfinite(column(rows, "effort")).all()
    assert counts(guard) == {"extra joints": 200}


def two_publishers(rate=100, offset=0.0, start=START, pad=False):
    def part(sample, joints):
        mask = np.where(np.isin(range(3), joints), 1, np.nan)
        return (
            Sample(sample.stamp, JOINTS, *(x * mask for x in sample[2:5])) if pad else select(sample, joints)
        )

    arm = [part(s, [0, 1]) for s in stream(400, start=start)]
    wrist = [part(s, [2]) for s in stream(4 * rate, rate, start, offset)]
    return sorted(arm + wrist, key=lambda sample: sample.stamp)


@pytest.mark.parametrize(("rate", "offset", "pad"), [(100, 0, False), (100, 0.004, True), (30, 0.001, False)])
def test_two_publishers_are_joined_at_one_time(rate, offset, pad):
    rows, guard = run(two_publishers(rate, offset, pad=pad))
    assert len(rows) >= 4 * rate - 2
    assert column(rows, "restart").sum() == 1
    assert column(rows, "position") == pytest.approx(
        truth((column(rows, "stamp") - START) / 1e9)[0], abs=1e-3
    )
    assert_true(rows, tolerance=0.3)
    assert "split over publishers" in guard.handled
    assert not guard.dropped


def test_two_publishers_survive_faults_and_a_reset():
    first = spoiled(two_publishers(offset=0.004), 0.03, seed=1)
    rows, _ = run(first + two_publishers(offset=0.004))
    assert len(rows) > 770
    assert column(rows, "restart").sum() == 2
    assert_true(rows, tolerance=0.3)


def test_a_silent_publisher_is_named_and_not_made_up(caplog):
    rows, guard = run(two_publishers() + [select(s, [0, 1]) for s in stream(3000, offset=4.0)])
    assert len(rows) == 400
    assert guard.dropped == {"missing position": 3000}
    assert "['c']" in caplog.text


@pytest.mark.parametrize("value", [0.0, 4.2, math.nan])
def test_a_dead_effort_is_blank_from_the_start_and_recovers(value):
    samples, guard = stream(300), new_guard()
    rows, _ = run([with_value(s, "effort", 1, value) for s in samples[:200]], guard)
    assert np.isnan(column(rows, "effort")[1 if value else 0 :, 1]).all()
    assert np.isfinite(column(rows, "effort")[:, [0, 2]]).all()
    assert list(guard.dead) == [False, True, False]
    assert counts(guard)["dead effort"] > 100
    rows, _ = run(samples[200:], guard)
    assert np.isfinite(column(rows, "effort")[1:]).all()
    assert not guard.dead.any()


def test_an_effort_that_dies_in_motion_leaks_no_zero():
    samples = stream()
    rows, guard = run(samples[:80] + [with_value(s, "effort", 1, 0.0) for s in samples[80:]])
    assert_true(rows)
    assert list(guard.dead) == [False, True, False]


def test_a_noise_free_arm_at_rest_is_not_dead():
    moving = stream()
    rest = [moving[-1]._replace(stamp=s.stamp, effort=[0.0, 7.0, 0.0]) for s in stream(offset=2.0)]
    rows, guard = run(moving + rest)
    assert (column(rows, "effort")[202:] == [0, 7, 0]).all()
    assert not guard.dead.any()
    assert not run(rest)[1].dead.any()


@pytest.mark.parametrize("effort", [(), [0.0] * 3, [math.nan] * 3])
def test_no_effort_at_all_is_an_error_on_request(effort):
    rows, guard = run([sample._replace(effort=effort) for sample in stream()])
    assert len(rows) == 200
    with pytest.raises(ProbdynError, match="every effort is zero, NaN or missing"):
        guard.check_effort()


def test_no_usable_sample_is_an_error_with_the_cause():
    with pytest.raises(ProbdynError, match=r"wrong length of position \(200\)"):
        run([sample._replace(position=()) for sample in stream()])[1].check_effort()


@pytest.mark.parametrize("seed", range(6))
def test_efforts_do_not_decide_which_rows_are_kept(seed):
    samples = spoiled(stream(500), 0.3, seed)
    rows, without = run(samples)[0], run([sample._replace(effort=()) for sample in samples])[0]
    assert [(r.stamp, r.time, r.restart) for r in rows] == [(r.stamp, r.time, r.restart) for r in without]
    assert (np.diff(column(rows, "time")) > 0).all()


def test_memory_stays_flat():
    samples, guard = spoiled(stream(20000), 0.2, seed=0), new_guard()
    sizes = []
    for part in (samples[:4000], samples[4000:]):
        for sample in part:
            guard.push(sample)
        sizes.append(len(pickle.dumps(guard)))
    assert sizes[1] < 2 * sizes[0]


def test_joints_are_chosen_from_all_publishers_in_spite_of_garbled_first_rows():
    samples = two_publishers(rate=5, offset=0.19)
    samples[0] = samples[0]._replace(stamp=10**18)
    samples.insert(3, Sample(START, ["finger"], [math.nan]))
    first = first_samples(iter(samples))
    assert len(first) < 70
    assert choose_joints(["c", "finger", "b", "a", "head"], first, Settings()) == ["c", "b", "a"]
    assert choose_joints(JOINTS, first, Settings(joints=("b",))) == ["b"]
    with pytest.raises(ProbdynError, match="joint_map"):
        choose_joints(["elbow"], first, Settings())


@pytest.mark.parametrize(
    "name",
    ["ur10e/fourier", "ur10e/pushed", "panda/later", "panda/other_lab", "baxter/helix", "staubli_tx40/later"],
)
def test_every_row_of_a_real_arm_comes_out(recordings, name):
    samples = list(open_recording(recordings / f"{name}.csv.gz").samples())
    robot = Robot.from_file((recordings / name).parent / "robot.urdf", samples[0].names)
    for given in (samples, [sample._replace(effort=()) for sample in samples]):
        guard = StreamGuard(robot, Settings())
        rows, _ = run(given, guard)
        assert [row.stamp for row in rows] == [sample.stamp for sample in samples]
        assert column(rows, "restart").sum() == 1
        assert given is not samples or np.isnan(column(rows, "effort")).mean() < 0.001
