"""The files of a ROS 1 or ROS 2 bag, and the raw messages in each."""

import logging
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from probdyn_ros.base.errors import ProbdynError, require

JOINT_STATE = ("sensor_msgs/msg/JointState", "sensor_msgs/JointState")
METADATA = "metadata.yaml"
SUFFIXES = (".mcap", ".db3", ".bag")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# A split bag's files are <name>_<number>, or in later releases <number>_<name>_<date and time>.
_NUMBERING = re.compile(r"^\d+_(?P<name>.*?)(_[\d_T:-]{8,})$|_\d+$|(_\d{4}(-\d\d){5})(_\d+)?$")

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """A `JointState` as it is stored. `arrival` is in ns."""

    topic: str
    arrival: int
    is_ros1: bool
    data: bytes


def is_bag(path: Path) -> bool:
    """Tell by its name whether a path is meant as a bag."""
    return path.is_dir() or path.name == METADATA or path.suffix in (*SUFFIXES, ".zstd", ".active")


def parts(path: Path) -> list[Path]:
    """Return what is to be opened, in order: a folder with metadata, or else each file."""
    folder = path.parent if path.name == METADATA else path
    files = [path]
    if folder.is_dir():
        files = [file for suffix in SUFFIXES for file in folder.glob(f"*{suffix}")]
        packed = (file for suffix in SUFFIXES for file in folder.glob(f"*{suffix}.zstd"))
        files += [file for file in packed if file.with_suffix("") not in files]
        files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))
    for file in files:
        journal = file.with_name(f"{file.name}-wal")
        if journal.is_file() and journal.stat().st_size:
            log.warning("%s was not closed, so its last messages are missing: stop the recorder first", file)
    if folder.is_dir() and any(folder.glob(METADATA)):
        return [folder]
    names = [Path(file.name.removesuffix(".zstd")) for file in files]
    if len({(_NUMBERING.sub(r"\g<name>", name.stem), name.suffix) for name in names}) != 1:
        raise ProbdynError(f"the folder {path} does not hold one bag: name a bag, or a CSV file")
    return files


def count_joint_states(part: Path) -> Counter[str]:
    """Return how many `JointState` messages each topic has; zero for a topic of another type."""
    counts: Counter[str] = Counter()
    with _open(part) as reader:
        if hasattr(reader, "connections"):
            for connection in reader.connections:
                counts[connection.topic] += connection.msgcount * (connection.msgtype in JOINT_STATE)
        else:
            for schema, channel, _ in reader.iter_messages(log_time_order=False):
                counts[channel.topic] += bool(schema) and schema.name in JOINT_STATE
    return counts


def records(part: Path, topics: Collection[str]) -> Iterator[Record]:
    """Yield those topics' joint states, in the order that they were recorded."""
    with _open(part) as reader:
        if not hasattr(reader, "connections"):
            for schema, channel, message in reader.iter_messages(topics):
                if schema and schema.name in JOINT_STATE:
                    yield Record(
                        channel.topic, message.log_time, channel.message_encoding == "ros1", message.data
                    )
        elif wanted := [c for c in reader.connections if c.topic in topics and c.msgtype in JOINT_STATE]:
            is_ros1 = _is_ros1(part)
            for connection, arrival, data in reader.messages(wanted):
                packed = not is_ros1 and data[:4] == ZSTD_MAGIC  # only the metadata would have said so
                yield Record(connection.topic, arrival, is_ros1, _zstd().decompress(data) if packed else data)


def _is_ros1(part: Path) -> bool:
    return part.suffix in (".bag", ".active") and not part.is_dir()


def _zstd() -> ModuleType:
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return require(module, "reading a compressed bag", "backports.zstd")


def _is_other_mcap(part: Path) -> bool:
    """Tell whether a file is MCAP, but not of the profile `ros2`, the only one that rosbags reads."""
    with open(part, "rb") as file:
        head = file.read(25)
    return head.startswith(b"\x89MCAP0\r\n\x01") and len(head) == 25 and not head.endswith(b"\x04\0\0\0ros2")


@contextmanager
def _open(part: Path) -> Iterator[Any]:
    module = require("rosbags.rosbag1" if _is_ros1(part) else "rosbags.rosbag2", "reading a bag")
    try:
        if part.suffix == ".zstd" and not part.is_dir():
            with tempfile.TemporaryDirectory(prefix="probdyn_") as folder:
                with _zstd().open(part) as packed, open(Path(folder, part.stem), "wb") as plain:
                    shutil.copyfileobj(packed, plain)
                with _open(Path(plain.name)) as reader:
                    yield reader
        elif not part.is_dir() and _is_other_mcap(part):
            with open(part, "rb") as file:
                yield require("mcap.reader", "reading an MCAP file of ROS 1").make_reader(file)
        else:
            with module.Reader(part) as reader:
                yield reader
    except ProbdynError:
        raise
    except Exception as error:  # on a damaged file, the readers let through what their decompressors raise
        repair = "`rosbag reindex`" if _is_ros1(part) else "`ros2 bag reindex` or `mcap recover`"
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise ProbdynError(
            f"cannot read the bag {part}: {reason}; if it is cut off or damaged, try {repair}"
        ) from error
