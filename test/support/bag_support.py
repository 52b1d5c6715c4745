"""Writes bags for the tests, with the writers of `rosbags`."""

import numpy as np
import pytest

rosbag1 = pytest.importorskip("rosbags.rosbag1")
rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")

JOINT_STATE = "sensor_msgs/msg/JointState"
DYNAMIC, VALUE = "control_msgs/msg/DynamicJointState", "control_msgs/msg/InterfaceValue"
KINDS = ("mcap folder", "mcap file", "sqlite folder", "sqlite file", "zstd folder", "ros1", "ros1 lz4")
LATENCY = 2_000_000  # ns from a stamp to its recording


def write_bag(folder, kind, topics):
    """Write {topic: samples} beside a topic of another type, and return the path that a user would give.

    A sample's `arrival`, if any, is its time in the bag. One without names is written as junk. A topic that
    is called dynamic has ros2_control's type, with a sensor before the joints and currents as efforts.
    """
    ros1 = kind.startswith("ros1")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_JAZZY)
    store.register(typesys.get_types_from_msg("string[] interface_names\nfloat64[] values", VALUE))
    fields = "std_msgs/Header header\nstring[] joint_names\nInterfaceValue[] interface_values"
    store.register(typesys.get_types_from_msg(fields, DYNAMIC))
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

    def encode(sample, is_dynamic):
        if not sample.names:
            return b"junk"
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(sample.stamp, 10**9))
        header = store.types["std_msgs/msg/Header"](*([0] if ros1 else []), stamp, "")
        if is_dynamic:
            each = store.types[VALUE]
            table = np.column_stack([sample.effort, sample.position, sample.velocity])
            joints = [each(["current", "position", "velocity"], row.copy()) for row in table]
            values = [each(["force.x"], np.ones(1)), *joints]
            return serialize(store.types[DYNAMIC](header, ["sensor", *sample.names], values), DYNAMIC)
        values = (np.array(field, dtype=float) for field in (sample.position, sample.velocity, sample.effort))
        return serialize(store.types[JOINT_STATE](header, list(sample.names), *values), JOINT_STATE)

    with writer:
        chatter = writer.add_connection("/chatter", "std_msgs/msg/String", typestore=store)
        records = [(chatter, 1, serialize(store.types[chatter.msgtype]("hello"), chatter.msgtype))]
        for topic, samples in topics.items():
            connection = writer.add_connection(
                topic, DYNAMIC if "dynamic" in topic else JOINT_STATE, typestore=store
            )
            records += [
                (connection, s.arrival or s.stamp + LATENCY, encode(s, "dynamic" in topic)) for s in samples
            ]
        for record in sorted(records, key=lambda record: record[1]):
            writer.write(*record)
    if kind.endswith("file"):
        (path / "metadata.yaml").unlink()
        (path,) = path.iterdir()
    return path
