"""Learning from whole recordings at once, and predicting without learning."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.regressor import Memory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.estimator.diagnosis import Diagnosis
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.kinematics import OFFLINE_PERIOD, Kinematics
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation, Observer, diagnose, learn, seconds_of
from probdyn_ros.inference.gaussian import Seed
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample

ROUNDS = 12
ROWS_AT_ONCE = 64


def fit(
    streams: Iterable[Iterable[Sample]],
    robot: Robot,
    settings: Settings | None = None,
    *,
    terms: Sequence[Term] = DRIVE_TERMS,
    counts: Counter[str] | None = None,
    hints: list[str] | None = None,
    watch: Callable[[list[Observation]], None] | None = None,
) -> Model:
    """Return the posterior from recordings of one unchanged, untouched arm, each read once.

    Dropped samples are added to `counts` by cause, and likely mistakes in the settings to `hints`.
    `watch` is shown all that is learned.
    """
    model = Model.from_urdf(robot, settings, terms)
    evidence, diagnosis, seconds = model.evidence, Diagnosis(robot, model.settings), np.zeros(2)
    for samples in streams:
        kinematics = Kinematics(robot, model.settings, OFFLINE_PERIOD)
        for observations in _observations(model, kinematics, samples):
            diagnose(diagnosis, observations)
            if watch:
                watch(observations)
            evidence = learn(evidence, observations)
            seconds += seconds_of(observations, model.settings)
        kinematics.guard.check_effort()
        if counts is not None:
            counts.update(kinematics.guard.dropped)
    if not seconds[0]:
        raise ProbdynError("there is too little data to learn from: record at least a few seconds of motion")
    if hints is not None:
        hints += diagnosis.hints()
    evidence, posterior = evidence.solve(ROUNDS)
    return replace(
        model, evidence=evidence, posterior=posterior, seconds=seconds[0], moving_seconds=seconds[1]
    )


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
    parameters = model.belief.draw(draws, random) if draws else None
    memory: Memory = {}
    for frame in kinematics.frames(samples):
        rows = model.regressor.rows(frame.position, frame.velocity, frame.acceleration, memory, frame.time)
        urdf_torque = rows @ model.regressor.urdf_parameters
        band = model.friction_band(frame.velocity, urdf_torque, frame.acceleration)
        torque = model.widen(model.predict_rows(rows, band, frame.settled), rows)
        drawn = None
        if parameters is not None:
            drawn = np.moveaxis(rows @ parameters.T, -1, 0)
            drawn += random.standard_normal(drawn.shape) * np.sqrt(torque.noise_covariance.diagonal(0, 1, 2))
        yield Estimates.of(frame, urdf_torque, torque, np.zeros(len(rows), bool), drawn)
    if counts is not None:
        counts.update(kinematics.guard.dropped)


def _observations(
    model: Model, kinematics: Kinematics, samples: Iterable[Sample]
) -> Iterator[list[Observation]]:
    observer = Observer(model.settings)
    memory: Memory = {}
    held: list[Observation] = []
    for frame in kinematics.frames(samples):
        rows = model.regressor.rows(frame.position, frame.velocity, frame.acceleration, memory, frame.time)
        held += [each for each in observer.observe(frame, rows, np.zeros(len(rows))) if each.teaches]
        if len(held) >= ROWS_AT_ONCE:
            yield held
            held = []
    if held:
        yield held
