"""Opening a recording of any kind."""

from pathlib import Path

from probdyn_ros.base.files import PathLike
from probdyn_ros.recordings.csv_recording import CsvRecording
from probdyn_ros.recordings.recording import Recording


def open_recording(path: PathLike, topic: str | None = None, effort_topic: str | None = None) -> Recording:
    """Open a CSV file or a ROS bag."""
    return CsvRecording(Path(path))
