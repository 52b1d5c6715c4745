"""Messages as bytes, against rclpy's own conversion."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from probdyn_ros.nodes.estimator.wire import JointStateReader, Pattern
from probdyn_ros.nodes.messages import joint_state

NAMES = (["a", "b"], ["b", "a"], ["肘", "long name"], ["a"], [], ["ab", "c", "d"])


def test_any_mix_of_joint_states_reads_as_it_was_sent():
    random, reader = np.random.default_rng(0), JointStateReader()
    for _ in range(600):
        names, stamp = NAMES[random.integers(len(NAMES))], int(random.integers(-(10**9), 2 * 10**18))
        fields = [random.normal(size=random.choice([0, len(names), len(names), 1])) for _ in range(3)]
        message = joint_state(stamp, names, *fields)
        message.header.frame_id = "base" * random.integers(2)
        for _ in range(2):
            sample = reader.read(serialize_message(message), 7)
            assert (sample.stamp, list(sample.names), sample.arrival) == (stamp, names, 7)
            assert [list(each) for each in sample[2:5]] == [list(each) for each in fields]


def test_a_pattern_gives_the_message_that_rclpy_would():
    sent, effort = [], np.array([np.pi, -0.0])
    pattern = Pattern(
        SimpleNamespace(publish=sent.append), lambda t, x: joint_state(t, NAMES[2], effort=x), 2
    )
    pattern.publish(1_700_000_000_123_456_789, effort.tobytes())
    wanted = joint_state(1_700_000_000_123_456_789, NAMES[2], effort=effort)
    assert deserialize_message(sent[0], JointState) == wanted
