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

import yaml

from probdyn_ros.base.errors import ProbdynError, require

JOINT_STATE, DYNAMIC = "sensor_msgs/msg/JointState", "control_msgs/msg/DynamicJointState"
TYPES = {JOINT_STATE: JOINT_STATE, "sensor_msgs/JointState": JOINT_STATE, DYNAMIC: DYNAMIC}
METADATA = "metadata.yaml"
SUFFIXES = (".mcap", ".db3", ".bag")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# A split bag's files are <name>_<number>, or in later releases <number>_<name>_<date and time>.
_NUMBERING = re.compile(r"^\d+_(?P<name>.*?)(_[\d_T:-]{8,})$|_\d+$|(_\d{4}(-\d\d){5})(_\d+)?$")

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """A message of one of the `TYPES` as it is stored. `arrival` is in ns."""

    topic: str
    kind: str
    arrival: int
    is_ros1: bool
    data: bytes


def is_bag(path: Path) -> bool:
    """Tell by its name whether a path is meant as a bag."""
    return path.is_dir() or path.name == METADATA or path.suffix in (*SUFFIXES, ".zstd", ".active")


def parts(path: Path) -> list[Path]:
    """Return a bag's files, in order."""
    folder = path.parent if path.name == METADATA else path
    if not folder.is_dir():
        files = [path]
    elif (folder / METADATA).exists():
        files = _listed_files(folder)
    else:
        files = _found_files(folder)
    for file in files:
        journal = file.with_name(f"{file.name}-wal")
        if journal.is_file() and journal.stat().st_size:
            log.warning("%s was not closed, so its last messages are missing: stop the recorder first", file)
    return files


def _listed_files(folder: Path) -> list[Path]:
    """Return the files that the metadata lists, also if they have since been packed or unpacked."""
    try:
        listed = _metadata(folder)["rosbag2_bagfile_information"]["relative_file_paths"]
        names = [Path(name).name for name in listed]
    except (KeyError, TypeError) as error:
        raise ProbdynError(
            f"{folder / METADATA} lists no files: remove it, or try `ros2 bag reindex`"
        ) from error
    files = []
    for name in names:
        plain = folder / name.removesuffix(".zstd")
        choices = [file for file in (plain, plain.with_name(f"{plain.name}.zstd")) if file.is_file()]
        if not choices:
            raise ProbdynError(f"the bag {folder} lacks its file {name}: restore it, or remove {METADATA}")
        files.append(folder / name if folder / name in choices else choices[0])
    return files


def _metadata(folder: Path) -> Any:
    try:
        with open(folder / METADATA, "rb") as file:
            return yaml.safe_load(file)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise ProbdynError(
            f"cannot read {folder / METADATA}: remove it, or try `ros2 bag reindex`"
        ) from error


def _found_files(folder: Path) -> list[Path]:
    files = [file for suffix in SUFFIXES for file in folder.glob(f"*{suffix}")]
    packed = (file for suffix in SUFFIXES for file in folder.glob(f"*{suffix}.zstd"))
    files += [file for file in packed if file.with_suffix("") not in files]
    names = [Path(file.name.removesuffix(".zstd")) for file in files]
    if len({(_NUMBERING.sub(r"\g<name>", name.stem), name.suffix) for name in names}) != 1:
        raise ProbdynError(f"the folder {folder} does not hold one bag: name a bag, or a CSV file")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def count_joint_states(part: Path) -> Counter[tuple[str, str]]:
    """Return how many joint states each topic has, by topic and type; zero for a topic of another type."""
    counts: Counter[tuple[str, str]] = Counter()
    with _open(part) as reader:
        if hasattr(reader, "connections"):
            found = ((each.topic, each.msgtype, each.msgcount) for each in reader.connections)
        else:
            messages = reader.iter_messages(log_time_order=False)
            found = ((channel.topic, schema and schema.name, 1) for schema, channel, _ in messages)
        for topic, kind, count in found:
            counts[topic, TYPES.get(kind, "")] += count if kind in TYPES else 0
    return counts


def records(part: Path, topics: Collection[str]) -> Iterator[Record]:
    """Yield those topics' joint states, in the order that they were recorded."""
    with _open(part) as reader:
        if not hasattr(reader, "connections"):
            for schema, channel, message in reader.iter_messages(topics):
                if schema and schema.name in TYPES:
                    is_ros1 = channel.message_encoding == "ros1"
                    yield Record(channel.topic, TYPES[schema.name], message.log_time, is_ros1, message.data)
        elif wanted := [c for c in reader.connections if c.topic in topics and c.msgtype in TYPES]:
            is_ros1 = _is_ros1(part)
            for connection, arrival, data in reader.messages(wanted):
                packed = not is_ros1 and data[:4] == ZSTD_MAGIC  # only the metadata would have said so
                plain = _zstd().decompress(data) if packed else data
                yield Record(connection.topic, TYPES[connection.msgtype], arrival, is_ros1, plain)


def _is_ros1(part: Path) -> bool:
    return part.suffix in (".bag", ".active")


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
        if part.suffix == ".zstd":
            with tempfile.TemporaryDirectory(prefix="probdyn_") as folder:
                with _zstd().open(part) as packed, open(Path(folder, part.stem), "wb") as plain:
                    shutil.copyfileobj(packed, plain)
                with _open(Path(plain.name)) as reader:
                    yield reader
        elif _is_other_mcap(part):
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
