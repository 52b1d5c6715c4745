"""Opening a recording of any kind."""

import os
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.recordings import columns, rostopic_recording
from probdyn_ros.recordings.bag_files import is_bag
from probdyn_ros.recordings.bag_recording import BagRecording
from probdyn_ros.recordings.csv_recording import CsvRecording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.recordings.sheet import Sheet


def open_recording(path: PathLike, topic: str | None = None, effort_topic: str | None = None) -> Recording:
    """Open a CSV file or another table of joint states, or a ROS 1 or ROS 2 bag (file or folder).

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
    sheet = Sheet(path, lambda cells: columns.is_header(cells) or rostopic_recording.is_header(cells))
    if rostopic_recording.is_header(sheet.header):
        return rostopic_recording.RostopicRecording(sheet, topic, effort_topic)
    return CsvRecording(sheet, topic, effort_topic)
