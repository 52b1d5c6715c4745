"""Opening a recording of any kind."""

import os
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.recordings.bag_recording import BagRecording, is_bag
from probdyn_ros.recordings.csv_recording import CsvRecording
from probdyn_ros.recordings.recording import Recording


def open_recording(path: PathLike, topic: str | None = None, effort_topic: str | None = None) -> Recording:
    """Open a CSV file (plain, gzipped or from PlotJuggler), or a ROS 1 or ROS 2 bag (file or folder).

    `topic` chooses among several `JointState` topics. The efforts of `effort_topic` are paired with its
    samples by nearest stamp, as the node pairs them.
    """
    try:
        os.stat(path)
    except OSError as error:
        raise ProbdynError(f"cannot read {path}: {error.strerror}; check the path") from error
    path = Path(path)
    if is_bag(path):
        return BagRecording(path, topic, effort_topic)
    if not path.is_file():
        raise ProbdynError(f"{path} is a pipe or a device, which cannot be read twice: save it to a file")
    return CsvRecording(path, topic, effort_topic)
