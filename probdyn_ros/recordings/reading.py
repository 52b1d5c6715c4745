"""Opening a recording of any kind."""

import os
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.recordings.bag_files import is_bag
from probdyn_ros.recordings.bag_recording import BagRecording
from probdyn_ros.recordings.columns import ColumnNames, long_columns
from probdyn_ros.recordings.csv_recording import CsvRecording
from probdyn_ros.recordings.echo_recording import (
    Ros2EchoRecording,
    RostopicRecording,
    is_ros2_row,
    is_rostopic_header,
)
from probdyn_ros.recordings.long_sheet import LongSheet
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.settings.estimator import Settings


def open_recording(
    path: PathLike,
    topic: str | None = None,
    effort_topic: str | None = None,
    settings: Settings | None = None,
) -> Recording:
    """Open a CSV file or another table of joint states, or a ROS 1 or ROS 2 bag (file or folder).

    `topic` chooses among several `JointState` topics. The efforts of `effort_topic` are paired with its
    samples by nearest stamp, as the node pairs them. The `settings` may rename a table's columns, and give
    the order of joints that it only numbers.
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
    settings = settings or Settings()
    naming = ColumnNames(settings.columns)
    sheet = Sheet(
        path, lambda cells: is_rostopic_header(cells) or is_ros2_row(cells) or naming.is_header(cells)
    )
    if not sheet.header:
        raise ProbdynError(
            f"{path} has no header with the columns time and <joint>.position: give such a file, saved as "
            "CSV UTF-8, or a ROS bag, or rename its columns with the setting 'columns'"
        )
    if is_rostopic_header(sheet.header):
        return RostopicRecording(sheet, topic, effort_topic)
    if is_ros2_row(sheet.header):
        return Ros2EchoRecording(sheet, topic, effort_topic)
    if layout := long_columns(names := naming.ours(sheet.header)):
        sheet = LongSheet(sheet, names, layout)
    recording = CsvRecording(sheet, naming, topic, effort_topic)
    recording.name_joints(settings)
    return recording
