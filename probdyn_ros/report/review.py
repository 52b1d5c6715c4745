"""One pass over a recording that gathers what the report shows, in memory that does not grow with it."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import NamedTuple

import numpy as np

from probdyn_ros.analysis.change.comparison import compare
from probdyn_ros.base.arrays import Array, angle_between
from probdyn_ros.diagnosis.evidence import MOVING
from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Z_95, Prediction
from probdyn_ros.recordings.summary import Summary
from probdyn_ros.signals.faults import told_once
from probdyn_ros.signals.sample import Sample

MOST_DRAWN = 1600  # rows
MOST_CONTACTS = 1000
ONE_CONTACT = 0.3  # s; flags closer together belong to one contact
LONGEST_STEP = 1.0  # s; the time axis closes up longer gaps
MOSTLY_TOUCHED = 0.25  # of the rows; more contact than this may be the model's own error
LEAST_LOAD = 0.05  # kg
SIGMAS = np.array([0.25, 0.5, 0.75, 1.0, 1.3, 1.6, Z_95, 2.5, 3.0])
PROMISED = np.array([math.erf(z / math.sqrt(2)) for z in SIGMAS])


class Trace(NamedTuple):
    """The rows that are drawn. `time`, `mass` and `mass_std` are (N,), and the others (N, n)."""

    time: Array
    effort: Array
    mean: Array
    std: Array
    urdf_torque: Array
    mass: Array
    mass_std: Array


class Tally(Summary):
    """A summary that also counts the efforts inside intervals of each size in `SIGMAS`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._inside = np.zeros((len(SIGMAS), len(self.joints)))

    def compare(self, effort: Array, torque: Prediction, urdf_torque: Array) -> None:
        super().compare(effort, torque, urdf_torque)
        self._inside += (np.abs(effort - torque.mean) <= SIGMAS[:, None, None] * torque.std).sum(axis=1)

    @property
    def held(self) -> Array:
        """The share of efforts inside each interval, shape (len(SIGMAS), n)."""
        return self._inside / np.where(self._measured > 0, self._measured, np.nan)


class Review:
    """The torque is predicted by `model` as it is. An estimator that goes on learning from it runs alongside,
    only to follow the payload and the contacts, and to find the `changes` of friction or zeros.

    `contacts` holds [start, end] in s. `load_change` is the largest change of payload that was seen, in kg.
    `position_range` and `velocity_range` (2, n) hold each joint's least and greatest value.
    The model has already learned from `learned_share` of the samples.
    """

    def __init__(self, model: Model, samples: Iterable[Sample]) -> None:
        self.model, self.joints = model, model.robot.joints
        self.everything, self.untouched = Tally(model), Tally(model)
        self.seconds = self.load_change = 0.0
        self.moving_seconds = np.zeros(len(self.joints))
        self.top_speed = np.zeros(len(self.joints))
        self.position_range = self.velocity_range = np.outer([np.inf, -np.inf], np.ones(len(self.joints)))
        self.contacts: list[list[float]] = []
        self.stride = 1
        self._drawn: list[tuple[Array, ...]] = []
        self._stamp: int | None = None

        estimator = Estimator.from_model(model)
        for_model, for_estimator = tee(samples)
        followed = self._follow(estimator, for_estimator)
        with told_once():
            for block in batch.predict(model, for_model):
                contact, mass, mass_std = np.transpose(list(islice(followed, len(block.stamp))))
                self._add(block, contact.astype(bool), mass, mass_std)
        estimator.guard.check_effort()
        self.health = estimator.health()
        self.learned_share = model.fingerprint.share_of(estimator.fingerprint)
        learned_more = model.knows_motion and estimator.model.moving_seconds > model.moving_seconds
        self.changes = list(compare(model, estimator.model).findings(payload=False)) if learned_more else []
        if turned := angle_between(model.arm.gravity, estimator.model.arm.gravity):
            self.changes.insert(0, f"The base's tilt differs by {np.degrees(turned):.1f}°.")
        self.held_joints = estimator.held_joints
        self.dropped, self.handled = estimator.guard.dropped, estimator.guard.handled
        self.trace = Trace(*map(np.array, zip(*self._drawn, strict=True)))

    @property
    def contact_share(self) -> float:
        """The share of rows that were flagged as touched."""
        return 1 - self.untouched.samples / self.everything.samples

    @property
    def judged(self) -> Tally:
        """The figures without the contacts, unless there are so many that leaving them out would flatter."""
        return self.everything if self.contact_share > MOSTLY_TOUCHED else self.untouched

    def beyond_learned(self) -> tuple[Array, Array]:
        """Return which joints (n,) the recording takes beyond the learned poses, and beyond the speeds."""
        return self.model.experience.leaves(self.model.robot, self.position_range, self.velocity_range)

    def _follow(self, estimator: Estimator, samples: Iterable[Sample]) -> Iterator[tuple[bool, float, float]]:
        """Yield, for each row, the contact flag and the payload's mass and std."""
        known = self.model.payload.mass
        for estimates in estimator.run(samples):
            payload = estimates.interactions[-1].payload
            mass, std = payload.mass, payload.mass_std
            if abs(mass - known) > max(3 * std, LEAST_LOAD, abs(self.load_change)):
                self.load_change = mass - known
            yield from ((contact, mass, std) for contact in estimates.contact.tolist())

    def _add(self, block: Estimates, contact: Array, mass: Array, mass_std: Array) -> None:
        torque, stamps = block.torque, block.stamp.tolist()
        before = [stamps[0] if self._stamp is None else self._stamp, *stamps[:-1]]
        steps = np.array([(now - last) / 1e9 for now, last in zip(stamps, before, strict=True)])
        steps = np.where((steps < 0) | (steps > LONGEST_STEP), LONGEST_STEP, steps)
        time = self.seconds + np.cumsum(steps)
        self.seconds, self._stamp = float(time[-1]), stamps[-1]
        self.moving_seconds += steps @ (np.abs(block.velocity) > MOVING)
        self.top_speed = np.maximum(self.top_speed, np.quantile(np.abs(block.velocity), 0.9, axis=0))
        position = self.model.experience.unwound(self.model.robot, block.position)
        self.position_range = _widened(self.position_range, position)
        self.velocity_range = _widened(self.velocity_range, block.velocity)

        columns = time, block.effort, torque.mean, torque.std, block.urdf_torque, mass, mass_std
        for row in range(len(time)):
            if (self.everything.samples + row) % self.stride == 0:
                self._drawn.append(tuple(np.array(column[row]) for column in columns))
            if len(self._drawn) > MOST_DRAWN:
                self._drawn, self.stride = self._drawn[::2], 2 * self.stride

        free = ~contact
        self.everything.compare(block.effort, torque, block.urdf_torque)
        self.untouched.compare(block.effort[free], torque.at(free), block.urdf_torque[free])
        for moment in time[contact].tolist():
            goes_on = self.contacts and moment - self.contacts[-1][1] < ONE_CONTACT
            if goes_on or len(self.contacts) == MOST_CONTACTS:
                self.contacts[-1][1] = moment
            else:
                self.contacts.append([moment, moment])


def _widened(bounds: Array, values: Array) -> Array:
    """Return the least and greatest (2, n) of earlier `bounds` and of values (N, n)."""
    return np.array([np.minimum(bounds[0], values.min(axis=0)), np.maximum(bounds[1], values.max(axis=0))])
