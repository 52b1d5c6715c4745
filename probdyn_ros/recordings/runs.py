"""`replay`, `fit` and `predict` as library calls."""

from collections.abc import Iterable, Sequence

import numpy as np

from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.recordings.writing import seconds_text, table_writer
from probdyn_ros.signals.stream import first_samples


def estimator_for(recording, urdf, settings):
    return Estimator.for_samples(urdf, settings, first_samples(recording.samples()))


def write_estimates(path, joints: Sequence[str], blocks: Iterable, external: bool) -> None:
    fields = ("mean", "std", "external") if external else ("mean", "std")
    names = ["time", *(f"{joint}.{field}" for field in fields for joint in joints), *["contact"] * external]
    with table_writer(path, names) as write:
        for block in blocks:
            values = [block.torque.mean, block.torque.std]
            if external:
                values += [block.external, block.contact]
            write([seconds_text(stamp) for stamp in block.stamp.tolist()], np.column_stack(values))


def replay(recording, estimator, out=None, progress=None):
    blocks = estimator.run(recording.samples(progress))
    if out:
        write_estimates(out, estimator.robot.joints, blocks, external=True)
    for _ in blocks:
        pass
    return estimator.snapshot()


def fit(recordings, urdf, settings):
    robot = estimator_for(recordings[0], urdf, settings).robot
    return batch.fit([recording.samples() for recording in recordings], robot, settings)


def predict(recording, model, out, progress=None):
    write_estimates(out, model.robot.joints, batch.predict(model, recording.samples(progress)), False)
