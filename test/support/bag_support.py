"""Writes bags for the tests, with the writers of `rosbags`."""

import numpy as np
import pytest

rosbag1 = pytest.importorskip("rosbags.rosbag1")
rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")

JOINT_STATE = "sensor_msgs/msg/JointState"
KINDS = ("mcap folder", "mcap file", "sqlite folder", "sqlite file", "zstd folder", "ros1", "ros1 lz4")
LATENCY = 2_000_000  # ns from a stamp to its recording


def write_bag(folder, kind, topics):
    """Write {topic: samples} beside a topic of another type, and return the path that a user would give.

    A sample's `arrival`, if any, is its time in the bag. One without names is written as junk.
    """
    ros1 = kind.startswith("ros1")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_JAZZY)
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    path = folder / ("arm.bag" if ros1 else "arm")
    if ros1:
        writer = rosbag1.Writer(path)
        if "lz4" in kind:
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        plugin = rosbag2.StoragePlugin.MCAP if "mcap" in kind else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if "zstd" in kind:
            writer.set_compression(rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD)

    def encode(sample):
        if not sample.names:
            return b"junk"
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(sample.stamp, 10**9))
        header = store.types["std_msgs/msg/Header"](*([0] if ros1 else []), stamp, "")
        values = (np.array(field, dtype=float) for field in (sample.position, sample.velocity, sample.effort))
        return serialize(store.types[JOINT_STATE](header, list(sample.names), *values), JOINT_STATE)

    with writer:
        chatter = writer.add_connection("/chatter", "std_msgs/msg/String", typestore=store)
        records = [(chatter, 1, serialize(store.types[chatter.msgtype]("hello"), chatter.msgtype))]
        for topic, samples in topics.items():
            connection = writer.add_connection(topic, JOINT_STATE, typestore=store)
            records += [(connection, s.arrival or s.stamp + LATENCY, encode(s)) for s in samples]
        for record in sorted(records, key=lambda record: record[1]):
            writer.write(*record)
    if kind.endswith("file"):
        (path / "metadata.yaml").unlink()
        (path,) = path.iterdir()
    return path
