"""Learning from whole recordings at once, and predicting without learning."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.diagnosis.advice import Diagnosis
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Seed
from probdyn_ros.learning.learner import Learner
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.kinematics import OFFLINE_PERIOD, Kinematics
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.smoother import Frame


def fit(
    streams: Iterable[Iterable[Sample]],
    robot: Robot,
    settings: Settings | None = None,
    *,
    terms: Sequence[Term] = DRIVE_TERMS,
    counts: Counter[str] | None = None,
    hints: list[str] | None = None,
    watch: Callable[[Frame], None] | None = None,
) -> Model:
    """Return the posterior from recordings of one unchanged, untouched arm, each read once.

    Dropped samples are added to `counts` by cause, and likely mistakes in the settings to `hints`.
    `watch` is shown all that is learned.
    """
    return teach(Model.from_urdf(robot, settings, terms), streams, counts, hints, watch)


def teach(
    model: Model,
    streams: Iterable[Iterable[Sample]],
    counts: Counter[str] | None = None,
    hints: list[str] | None = None,
    watch: Callable[[Frame], None] | None = None,
) -> Model:
    """The same, from a model that has learned nothing of this arm yet."""
    robot, regressor, settings, knowledge = model.robot, model.regressor, model.settings, model.knowledge
    diagnosis = Diagnosis(robot, settings)
    for samples in streams:
        kinematics = Kinematics(robot, settings, OFFLINE_PERIOD)
        learner = Learner(regressor, settings, knowledge)
        for frame in kinematics.frames(samples):
            diagnosis.watch(frame)
            learner.push(frame)
            if watch:
                watch(frame)
        kinematics.guard.check_effort()
        learner.flush()
        knowledge = learner.knowledge
        if counts is not None:
            counts.update(kinematics.guard.dropped)
    if not knowledge.seconds:
        raise ProbdynError("there is too little data to learn from: record at least a few seconds of motion")
    diagnosis.flush()
    if hints is not None:
        hints += diagnosis.hints()
    learned = Model.of(regressor, settings, knowledge)
    return replace(learned, mistakes=diagnosis.hints(), provenance=model.provenance.taught())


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
    evaluator = model.evaluator()
    memory: Memory = {}
    for frame in kinematics.frames(samples):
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
