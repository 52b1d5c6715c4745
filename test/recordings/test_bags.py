import sys

import numpy as np
import pytest
from bag_support import KINDS, LATENCY, write_bag

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.signals.sample import Sample

START = 1_700_000_000_123_456_789
SAMPLES = [
    Sample(START + row * 10**7, ("a", "b"), *values)
    for row, values in enumerate(np.random.default_rng(0).normal(size=(30, 3, 2)).tolist())
]


def contents(samples):
    return [(s.stamp, tuple(s.names), list(s.position), list(s.velocity), list(s.effort)) for s in samples]


def read(path, **topics):
    return contents(open_recording(path, **topics).samples())


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_back_what_was_recorded(tmp_path, kind):
    recording = open_recording(write_bag(tmp_path, kind, {"/arm/states": SAMPLES, "/silent": []}))
    assert contents(recording.samples()) == contents(SAMPLES)
    assert [sample.arrival for sample in recording.samples()] == [s.stamp + LATENCY for s in SAMPLES]


def test_a_real_bag_holds_what_its_csv_does(recordings):
    bag, table = (read(recordings / "panda" / name) for name in ("other_lab.db3", "other_lab.csv.gz"))
    assert [row[1] for row in bag] == [row[1] for row in table]
    np.testing.assert_allclose([row[0] for row in bag], [row[0] for row in table], rtol=1e-7)
    np.testing.assert_allclose([row[2:] for row in bag], [row[2:] for row in table], rtol=1e-7)


def test_a_split_bag_without_metadata_is_read_in_order(tmp_path):
    (tmp_path / "split").mkdir()
    for number, start in ((2, 0), (9, 10), (10, 20)):
        part = write_bag(tmp_path / str(number), "mcap file", {"/joint_states": SAMPLES[start : start + 10]})
        part.rename(tmp_path / "split" / f"run_{number}.mcap")
    assert read(tmp_path / "split") == contents(SAMPLES)
    (tmp_path / "split" / "run_9.mcap").rename(tmp_path / "split" / "another.mcap")
    with pytest.raises(ProbdynError, match="does not hold one bag"):
        read(tmp_path / "split")


def test_several_topics_are_listed_until_one_is_chosen(tmp_path):
    bag = write_bag(tmp_path, "mcap folder", {"/joint_states": SAMPLES[:3], "/fast/joint_states": SAMPLES})
    for topic in (None, "/chatter"):
        with pytest.raises(ProbdynError, match="/fast/joint_states, /joint_states"):
            read(bag, topic=topic)
    assert read(bag, topic="fast/joint_states") == contents(SAMPLES)
    assert read(bag / "metadata.yaml", topic="/joint_states") == contents(SAMPLES[:3])


def test_joint_states_is_preferred_and_the_others_are_named(tmp_path, caplog):
    bag = write_bag(tmp_path, "ros1", {"/joint_states": SAMPLES, "/probdyn/torque/mean": SAMPLES[:3]})
    assert read(bag) == contents(SAMPLES)
    assert "/probdyn/torque/mean" in caplog.text


def test_efforts_from_a_second_topic_are_paired_by_stamp_and_name(tmp_path):
    states = [sample._replace(effort=()) for sample in SAMPLES]
    efforts = [Sample(s.stamp + 10**6, s.names[::-1], (), (), s.effort[::-1]) for s in SAMPLES]
    bag = write_bag(tmp_path, "sqlite folder", {"/states": states, "/torques": efforts})
    assert read(bag, effort_topic="/torques") == contents(SAMPLES)


def test_a_bag_without_joint_states_lists_its_topics(tmp_path):
    with pytest.raises(ProbdynError, match=r"no sensor_msgs/JointState.*/chatter"):
        read(write_bag(tmp_path, "sqlite file", {}))


@pytest.mark.parametrize("kind", ["mcap file", "sqlite file", "ros1"])
def test_a_cut_bag_gets_one_line(tmp_path, kind):
    bag = write_bag(tmp_path, kind, {"/joint_states": SAMPLES})
    whole = bag.read_bytes()
    for size in (0, 20, len(whole) // 2):
        bag.write_bytes(whole[:size])
        with pytest.raises(ProbdynError, match=r"^cannot read the bag .* reindex.*\Z"):
            read(bag)


@pytest.mark.parametrize("kind", ["mcap file", "ros1"])
def test_a_garbled_message_becomes_one_faulty_sample(tmp_path, kind, caplog):
    samples = read(write_bag(tmp_path, kind, {"/joint_states": [*SAMPLES, Sample(START + 1, (), ())]}))
    assert np.isnan(samples.pop(1)[2]).all()
    assert samples == contents(SAMPLES)
    assert "1 of 31 messages" in caplog.text


def test_without_rosbags_the_message_says_what_to_install(tmp_path, monkeypatch):
    bag = write_bag(tmp_path, "mcap file", {"/joint_states": SAMPLES})
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    with pytest.raises(ProbdynError, match="pip install rosbags"):
        read(bag)


def test_a_bag_may_have_been_unpacked_by_hand_but_must_be_whole(tmp_path):
    bag = write_bag(tmp_path, "zstd folder", {"/joint_states": SAMPLES})
    (packed,) = bag.glob("*.zstd")
    with pytest.importorskip("zstandard").open(packed) as file:
        packed.with_suffix("").write_bytes(file.read())
    assert read(bag) == contents(SAMPLES)
    packed.unlink()
    assert read(bag) == contents(SAMPLES)
    packed.with_suffix("").unlink()
    with pytest.raises(ProbdynError, match=f"lacks its file {packed.name}"):
        read(bag)


@pytest.mark.parametrize("kind", ["mcap folder", "sqlite file"])
def test_dynamic_joint_states_serve_alone_or_for_their_efforts(tmp_path, kind, caplog):
    assert read(write_bag(tmp_path / "alone", kind, {"/dynamic_joint_states": SAMPLES})) == contents(SAMPLES)
    states = [sample._replace(effort=()) for sample in SAMPLES]
    bag = write_bag(tmp_path / "both", kind, {"/dynamic_joint_states": SAMPLES, "/states": states})
    assert read(bag) == contents(states) and not caplog.records
    assert read(bag, effort_topic="dynamic_joint_states") == contents(SAMPLES)
