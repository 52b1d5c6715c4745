"""Reading torques over time. They are commands, so steps and constants in them are not faults."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.bag_files import is_bag
from probdyn_ros.recordings.columns import ColumnNames, TopicColumns, time_column, topic_columns
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.sheet import Sheet
from probdyn_ros.signals.sample import Motion, Sample


def read_torque_profile(path: PathLike, model: Model, topic: str | None = None) -> Motion | None:
    """Return a file's efforts, or None if it has none. A CSV may hold just `time` and `<joint>.effort`.

    The motion stays at each joint's first position and velocity: NaN and zero where the file has none.
    """
    joints, settings = model.robot.joints, model.settings
    efforts: dict[str, dict[int, float]] = {joint: {} for joint in joints}
    first: dict[str, list[float]] = {}
    for sample in _samples(Path(path), topic, model):
        names = map(settings.urdf_name, sample.names)
        for name, (position, velocity, effort) in zip(names, _padded(sample), strict=True):
            if name in efforts and np.isfinite(effort):
                efforts[name][sample.stamp] = effort
                first.setdefault(name, [position, velocity if np.isfinite(velocity) else 0.0])
    if not first:
        return None
    if missing := [joint for joint in joints if joint not in first]:
        raise ProbdynError(
            f"{path} has no effort for {', '.join(missing)}: give one for every joint, or for none"
        )

    stamps = np.unique([stamp for series in efforts.values() for stamp in series])
    effort = np.empty((len(stamps), len(joints)))
    for index, series in enumerate(efforts.values()):
        known = np.array(list(series))
        if (np.diff(known) < 0).any():
            raise ProbdynError(f"the time in {path} goes backwards: sort its rows, or cut it there")
        effort[:, index] = np.interp(stamps - stamps[0], known - stamps[0], list(series.values()))
    start = np.array([first[joint] for joint in joints]).T * settings.per_joint("position_scale", joints)
    position, velocity = (np.broadcast_to(row, effort.shape) for row in start)
    effort *= settings.per_joint("effort_scale", joints)
    return Motion(joints, stamps / 1e9, position, velocity, np.zeros_like(effort), effort)


def _padded(sample: Sample) -> Array:
    values = np.full((len(sample.names), 3), np.nan)
    for column, field in enumerate((sample.position, sample.velocity, sample.effort)):
        if len(field) == len(values):
            values[:, column] = field
    return values


def _samples(path: Path, topic: str | None, model: Model) -> Iterator[Sample]:
    naming = ColumnNames(model.settings.columns)
    if path.is_file() and not is_bag(path):
        sheet = Sheet(path, naming.is_header)
        names = naming.ours(sheet.header)
        columns = topic_columns(path, names, []).get("")
        if columns and columns.has("effort") and not columns.has("position"):
            return _efforts_alone(sheet, names, columns)
    recording = open_recording(path, topic, settings=model.settings)
    recording.name_joints(model.settings, model.regressor.roles.arms(model.robot.joints))
    return recording.samples()


def _efforts_alone(sheet: Sheet, names: list[str], columns: TopicColumns) -> Iterator[Sample]:
    time, exponent = time_column(sheet.path, names)
    places = {joint: fields["effort"] for joint, fields in columns.joints.items() if "effort" in fields}
    sheet.settle_decimal_mark([time, *places.values()])
    for line, cells, _ in sheet.rows():
        try:
            effort = [sheet.number(cells[place]) for place in places.values()]
            yield Sample(sheet.nanoseconds(cells[time], exponent or 0), list(places), (), (), effort)
        except (ValueError, IndexError) as error:
            raise ProbdynError(
                f"{sheet.path}: line {line} lacks a number in some column; repair it"
            ) from error
