"""`replay`, `fit` and `predict` as library calls. Their memory does not grow with a recording's length."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_DRAWS
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Seed, generator
from probdyn_ros.recordings.joints import check_joints
from probdyn_ros.recordings.recording import Progress, Recording
from probdyn_ros.recordings.spot_check import SpotCheck
from probdyn_ros.recordings.summary import Summary
from probdyn_ros.recordings.writing import seconds_text, table_writer
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample

WRENCH = [f"wrench.{part}.{axis}" for part in ("force", "torque") for axis in "xyz"]
INTERACTION = ["contact", *WRENCH, "payload.mass"]


def replay_recording(
    recording: Recording, estimator: Estimator, out: PathLike | None = None, progress: Progress | None = None
) -> Summary:
    """Feed a recording to an estimator as the node would. Afterwards `estimator.model` has learned it.

    `out` gets `time`, each joint's `mean`, `std` and `external`, then `contact`, the wrench and the
    payload's mass. Like them, the summary judges each sample by a prediction made before it was learned.
    """
    check_joints(recording, estimator.robot, estimator.settings, efforts=True)
    estimator.source = recording.path.name
    summary, dropped_before = Summary(estimator.model), estimator.guard.dropped.copy()
    with _estimates_writer(out, summary.joints, external=True) as write:
        for estimates in estimator.run(recording.samples(progress)):
            summary.add(estimates)
            write(estimates)
        estimator.guard.check_effort()
    estimator.held_joints.log()
    summary.dropped = estimator.guard.dropped - dropped_before
    summary.hints += estimator.health().hints
    if estimator.learning and not estimator.model.seconds:
        summary.hints.append("there was too little data to learn from: record a few seconds of motion")
    return summary


def fit_recordings(
    recordings: Sequence[Recording],
    robot: Robot,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> tuple[Model, Summary]:
    """Return the batch posterior, and how it explains a few hundred samples spread over the recordings."""
    return fit_recordings_from(recordings, Model.from_urdf(robot, settings), progress)


def fit_recordings_from(
    recordings: Sequence[Recording], start: Model, progress: Progress | None = None
) -> tuple[Model, Summary]:
    """Do as `fit_recordings` does, but from any prior, such as `Model.for_sister` gives."""
    for recording in recordings:
        check_joints(recording, start.robot, start.settings, efforts=True)

    def stream(index: int) -> Iterator[Sample]:
        if not progress:
            return recordings[index].samples()
        return recordings[index].samples(lambda fraction: progress((index + fraction) / len(recordings)))

    summary, check = Summary(start), SpotCheck(start.regressor)
    names = [recording.path.name for recording in recordings]
    start = replace(start, provenance=start.provenance.taught(*names))
    streams = map(stream, range(len(recordings)))
    model, summary.dropped, left_out = batch.fit_from(start, streams, check.watch)
    summary.hints += model.mistakes
    summary.left_out = list(zip(names, left_out, strict=True))
    check.judge(model, left_out, summary)
    return model, summary


def predict_recording(
    motion: Recording,
    model: Model,
    out: PathLike | None = None,
    draws: int = 0,
    seed: Seed = 0,
    progress: Progress | None = None,
) -> Summary:
    """Predict the torque along a motion without learning. Any efforts in it serve only the summary.

    `out` gets `time` and each joint's `mean` and `std`, then its `draw1`, `draw2` and so on.
    """
    if not 0 <= draws <= MAX_DRAWS:
        raise ProbdynError(f"{draws} draws are outside the limit: ask for 0 to {MAX_DRAWS}")
    seed = generator(seed)
    check_joints(motion, model.robot, model.settings)
    summary = Summary(model)
    with _estimates_writer(out, summary.joints, draws=draws) as write:
        for estimates in batch.predict(model, motion.samples(progress), draws, seed, counts=summary.dropped):
            summary.add(estimates)
            write(estimates)
        if not summary.samples:
            causes = ", ".join(summary.dropped) or "it is too short"
            raise ProbdynError(
                f"{motion.path} has no usable sample ({causes}): give rising times and each joint's position"
            )
    return summary


@contextmanager
def _estimates_writer(
    path: PathLike | None, joints: Sequence[str], external: bool = False, draws: int = 0
) -> Iterator[Callable[[Estimates], None]]:
    if path is None:
        yield lambda estimates: None
        return
    fields = ["mean", "std", *(f"draw{number + 1}" for number in range(draws))]
    names = ["time", *(f"{joint}.{field}" for field in fields for joint in joints)]
    if external:
        names += [*(f"{joint}.external" for joint in joints), *INTERACTION]
    with table_writer(path, names) as write_rows:

        def write(estimates: Estimates) -> None:
            columns = [estimates.torque.mean, estimates.torque.std]
            if estimates.draws is not None:
                columns += list(estimates.draws)
            if external:
                felt = np.array([(*each.wrench, each.mass) for each in estimates.interactions])
                columns += [estimates.external, estimates.contact, felt]
            write_rows(list(map(seconds_text, estimates.stamp.tolist())), np.column_stack(columns))

        yield write
