"""A recording in a ROS 1 or ROS 2 bag."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError, require
from probdyn_ros.recordings import bag_files
from probdyn_ros.recordings.recording import Damage, Progress, Recording, choose_topics
from probdyn_ros.signals.interfaces import read_dynamic
from probdyn_ros.signals.sample import Sample

DYNAMIC_FIELDS = {
    "control_msgs/msg/InterfaceValue": ("string[] interface_names", "float64[] values"),
    bag_files.DYNAMIC: (
        "std_msgs/Header header",
        "string[] joint_names",
        "control_msgs/InterfaceValue[] interface_values",
    ),
}


class BagRecording(Recording):
    """A bag's folder, one of its files, or a folder of such files with no metadata.

    A sample's `stamp` is that of its header, and its `arrival` is when it was recorded.
    """

    def __init__(self, path: Path, topic: str | None = None, effort_topic: str | None = None) -> None:
        self._parts = bag_files.parts(path)
        found: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            found.update(bag_files.count_joint_states(part))
        if not found.total():
            raise ProbdynError(
                f"{path} holds no sensor_msgs/JointState message: record the arm's joint_states; "
                f"its topics are {', '.join(sorted({name for name, _ in found})) or 'none'}"
            )
        counts = {name: count for (name, _), count in found.items() if count}
        # ros2_control publishes the same joints in both types, so the dynamic one serves only if it must.
        available = [name for name, kind in +found if kind == bag_files.JOINT_STATE]
        if topic or effort_topic or not available:
            available = list(counts)
        super().__init__(path, *choose_topics(path, sorted(available), topic, effort_topic))
        self._total = counts[self.topic] + counts.get(self.effort_topic or "", 0)

    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) message by message."""
        unreadable = require("rosbags.serde", "reading a bag").SerdeError
        damage, count = Damage(self.path, "messages"), 0
        latest, topics = Sample(0, (), ()), [name for name in (self.topic, self.effort_topic) if name]
        for part in self._parts:
            for topic, kind, arrival, is_ros1, data in bag_files.records(part, topics):
                count += 1
                if progress and count % 256 == 0:
                    progress(count / self._total)
                try:
                    message = _decoder(is_ros1)(data, kind)
                    read = read_dynamic if kind == bag_files.DYNAMIC else _read_joint_state
                    sample = read(message, arrival)
                except unreadable:
                    cause = f"message {count} is no JointState: give the whole folder of a sound bag"
                    damage.add(cause, count)
                    topic = self.topic
                    sample = Sample(latest.stamp, latest.names, [math.nan] * len(latest.names))
                if topic == self.topic:
                    latest = sample
                yield topic, sample
        damage.conclude(count)


@cache
def _decoder(is_ros1: bool) -> Any:
    """These types have never changed, so the bag's own definitions, which older bags lack, are not needed."""
    typesys = require("rosbags.typesys", "reading a bag")
    if is_ros1:
        return typesys.get_typestore(typesys.Stores.ROS1_NOETIC).deserialize_ros1
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    for kind, fields in DYNAMIC_FIELDS.items():
        store.register(typesys.get_types_from_msg("\n".join(fields), kind))
    return store.deserialize_cdr


def _read_joint_state(message: Any, arrival: int) -> Sample:
    stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    values = message.position.tolist(), message.velocity.tolist(), message.effort.tolist()
    return Sample(stamp, tuple(message.name), *values, arrival=arrival)
