"""Learning from whole recordings at once, and predicting without learning."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.learning_steps import STEP, LocalSteps, Watcher
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.screening import Screening
from probdyn_ros.estimator.usable_efforts import UsableEfforts
from probdyn_ros.inference.gaussian import Seed
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.kinematics import OFFLINE_PERIOD, Kinematics
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.smoother import Frame


class LeftOut(NamedTuple):
    """The `spans` that were not learned, in s from a stream's start, and the `loads`' changes in kg."""

    spans: list[tuple[float, float]]
    loads: dict[str, float]


class Fit(NamedTuple):
    """A `model`, the samples that were `dropped` by cause, and what was `left_out` of each stream."""

    model: Model
    dropped: Counter[str]
    left_out: list[LeftOut]


class _Run(Estimator):
    """The estimator on one stream, without its predictions. Nobody waits for a contact, so ticks are long."""

    _frame_seconds, _tick_seconds = OFFLINE_PERIOD, TUNING.step / 2
    _steps: LocalSteps

    def learn(self, samples: Iterable[Sample], screening: Screening, watch: Watcher | None) -> LeftOut:
        spans: list[tuple[float, float]] = []

        def note(frame: Frame, load: Array, free: Array) -> None:
            edges = np.flatnonzero(np.diff(free, prepend=True, append=True))
            spans.extend(
                zip(frame.time[edges[::2]].tolist(), frame.time[edges[1::2] - 1].tolist(), strict=True)
            )
            spans[:] = _joined(spans)
            if watch:
                watch(frame, load, free)

        before, self._screening, self._steps.watch = self.model.payloads, screening, note
        for sample in samples:
            self.update(sample)
        self.flush()
        self.guard.check_effort()
        self.held_joints.log()
        pairs = zip(before, self.model.payloads, strict=True)
        loads = {new.link: new.mass - old.mass for old, new in pairs if new.mass != old.mass}
        return LeftOut(_joined(spans + self._steps.learner.retracted), loads)

    def _predict(self, *_: object) -> list[Estimates]:
        return []

    def _record(self, final: bool) -> Array | None:
        return super()._record(final) if final else None  # nothing is served before then


def fit(
    streams: Iterable[Iterable[Sample]],
    robot: Robot,
    settings: Settings | None = None,
    *,
    terms: Sequence[Term] = DRIVE_TERMS,
) -> Model:
    """Return the model of recordings of one arm, each read once, with the load that the last one ends with.

    As in a running estimator, contacts are left out and changes of load are weighed.
    """
    return fit_from(Model.from_urdf(robot, settings, terms), streams).model


def fit_from(model: Model, streams: Iterable[Iterable[Sample]], watch: Watcher | None = None) -> Fit:
    """The same from a model that has learned nothing of this arm. `watch` sees what the learner gets."""
    screening, dropped, left_out = Screening(model), Counter[str](), []
    for samples in streams:
        run = _Run.from_model(model)
        left_out.append(run.learn(samples, screening, watch))
        dropped += run.guard.dropped
        model = replace(run.model, in_doubt=False, unchecked=0.0, faults=(), commissioned=None)
    if not model.seconds:
        raise ProbdynError("there is too little data to learn from: record at least a few seconds of motion")
    return Fit(screening.marked(model), dropped, left_out)


def _joined(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1] + STEP:
            start, end = joined[-1][0], max(joined.pop()[1], end)
        joined.append((start, end))
    return joined


def predict(
    model: Model,
    samples: Iterable[Sample],
    draws: int = 0,
    seed: Seed = None,
    *,
    counts: Counter[str] | None = None,
) -> Iterator[Estimates]:
    """Yield the effort predicted along a motion, through the estimator's own smoother.

    Each of the `draws` keeps one θ from the belief for the whole motion, and adds fresh noise to each row.
    """
    kinematics, random = Kinematics(model.robot, model.settings, OFFLINE_PERIOD), np.random.default_rng(seed)
    errors = model.belief.draw(draws, random) - model.belief.mean if draws else None
    evaluator, efforts = model.evaluator(), UsableEfforts(model)
    memory: Memory = {}
    for frame in map(efforts.frame, kinematics.frames(samples)):
        expected, drawn = evaluator.effort(frame), None
        if errors is not None:
            motion = frame.position, frame.velocity, frame.acceleration
            drawn = np.moveaxis(model.regressor.rows(*motion, memory, frame.time) @ errors.T, -1, 0)
            noise = np.sqrt(expected.effort.noise_covariance.diagonal(0, 1, 2))
            drawn += expected.effort.mean + noise * random.standard_normal(drawn.shape)
        yield Estimates.of(frame, expected, draws=drawn)
    kinematics.guard.check_stamps()
    if counts is not None:
        counts.update(kinematics.guard.dropped)
