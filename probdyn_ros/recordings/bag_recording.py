"""A recording in a ROS 1 or ROS 2 bag, read through `rosbags`."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError, require
from probdyn_ros.recordings.recording import Damage, Progress, Recording, choose_topics
from probdyn_ros.signals.sample import Sample

JOINT_STATE = "sensor_msgs/msg/JointState"
METADATA = "metadata.yaml"
SUFFIXES = (".mcap", ".db3", ".bag")

log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Tell by its name whether a path is meant as a bag."""
    return path.is_dir() or path.name == METADATA or path.suffix in (*SUFFIXES, ".zstd", ".active")


class BagRecording(Recording):
    """A bag's folder, one of its files, or a folder of such files with no metadata.

    A sample's `stamp` is that of its header, and its `arrival` is when it was recorded.
    """

    def __init__(self, path: Path, topic: str | None = None, effort_topic: str | None = None) -> None:
        self._parts = _parts(path)
        counts: Counter[str] = Counter()
        every_topic: set[str] = set()
        for part in self._parts:
            with _open(part) as reader:
                for connection in reader.connections:
                    every_topic.add(connection.topic)
                    counts[connection.topic] += connection.msgcount * (connection.msgtype == JOINT_STATE)
        if not counts.total():
            raise ProbdynError(
                f"{path} holds no sensor_msgs/JointState message: record the arm's joint_states; "
                f"its topics are {', '.join(sorted(every_topic)) or 'none'}"
            )
        super().__init__(path, *choose_topics(path, sorted(+counts), topic, effort_topic))
        self._total = counts[self.topic] + counts[self.effort_topic or ""]

    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) message by message."""
        unreadable = require("rosbags.serde", "reading a bag").SerdeError
        damage, count = Damage(self.path, "messages"), 0
        latest = Sample(0, (), ())
        for part in self._parts:
            decode = _decoder(part)
            for topic, arrival, data in self._records(part):
                count += 1
                if progress and count % 256 == 0:
                    progress(count / self._total)
                try:
                    sample = _sample(decode(data, JOINT_STATE), arrival)
                except unreadable:
                    damage.add(
                        f"message {count} is no JointState: give the whole folder of a sound bag", count
                    )
                    topic = self.topic
                    sample = Sample(latest.stamp, latest.names, [math.nan] * len(latest.names))
                latest = sample if topic == self.topic else latest
                yield topic, sample
        damage.conclude(count)

    def _records(self, part: Path) -> Iterator[tuple[str, int, bytes]]:
        with _open(part) as reader:
            topics = (self.topic, self.effort_topic)
            if wanted := [c for c in reader.connections if c.topic in topics and c.msgtype == JOINT_STATE]:
                for connection, arrival, data in reader.messages(wanted):
                    yield connection.topic, arrival, data


def _parts(path: Path) -> list[Path]:
    """Return what `rosbags` is to open, in order."""
    if path.suffix == ".zstd":
        raise ProbdynError(f"{path} is compressed: give the bag's folder, or unpack it with `zstd -d`")
    folder = path.parent if path.name == METADATA else path
    if not folder.is_dir():
        files = [path]
    else:
        files = [file for suffix in SUFFIXES for file in folder.glob(f"*{suffix}")]
        files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))
    for file in files:
        journal = file.with_name(f"{file.name}-wal")
        if journal.is_file() and journal.stat().st_size:
            log.warning("%s was not closed, so its last messages are missing: stop the recorder first", file)
    if folder.is_dir() and any(folder.glob(METADATA)):
        return [folder]
    if len({re.sub(r"_\d+$", "", file.stem) + file.suffix for file in files}) != 1:
        raise ProbdynError(f"the folder {path} does not hold one bag: name a bag, or a CSV file")
    return files


def _is_ros1(part: Path) -> bool:
    return part.suffix in (".bag", ".active") and not part.is_dir()


@contextmanager
def _open(part: Path) -> Iterator[Any]:
    module = require("rosbags.rosbag1" if _is_ros1(part) else "rosbags.rosbag2", "reading a bag")
    try:
        with module.Reader(part) as reader:
            yield reader
    except Exception as error:  # on a damaged file, rosbags lets through what its decompressors raise
        repair = "`rosbag reindex`" if _is_ros1(part) else "`ros2 bag reindex` or `mcap recover`"
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise ProbdynError(
            f"cannot read the bag {part}: {reason}; if it is cut off or damaged, try {repair}"
        ) from error


def _decoder(part: Path) -> Any:
    """JointState has never changed, so the bag's own definitions, which older bags lack, are not needed."""
    typesys = require("rosbags.typesys", "reading a bag")
    if _is_ros1(part):
        return typesys.get_typestore(typesys.Stores.ROS1_NOETIC).deserialize_ros1
    return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE).deserialize_cdr


def _sample(message: Any, arrival: int) -> Sample:
    stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    values = message.position.tolist(), message.velocity.tolist(), message.effort.tolist()
    return Sample(stamp, tuple(message.name), *values, arrival=arrival)
