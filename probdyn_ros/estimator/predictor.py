"""The running estimator's predictions, and how they have fared."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.coverage import Coverage
from probdyn_ros.diagnosis.excursions import Excursions
from probdyn_ros.estimator.intervals import IntervalScale
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Prediction
from probdyn_ros.model.evaluator import Expected
from probdyn_ros.model.experience import Experience
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.signals.smoother import Frame

RANGE_STEP = 0.2  # s between looks at whether the arm has left what was learned


class Predictor:
    """Predicts consecutive frames. Their errors give the `coverage`, and correct the `intervals`."""

    def __init__(self, model: Model) -> None:
        self._robot, self._settings = model.robot, model.settings
        self._evaluator, joints = model.evaluator(), len(model.robot.joints)
        self.coverage, self.intervals, self.excursions = Coverage(joints), IntervalScale(joints), Excursions()
        self._range_due = 0.0

    def predict(self, frame: Frame, snapshot: Snapshot, moving: bool) -> tuple[Expected, Prediction]:
        """Return what the model itself expects, and the effort's prediction with the corrected spread."""
        self._evaluator.adopt(snapshot)
        # The smoothed motion changes slowly, so the rows of a fast stream are interpolated between knots.
        is_knot = frame.leads(self._settings.thinned_rate)
        is_knot[-1] = True
        if 2 * np.count_nonzero(is_knot) > len(is_knot):
            own = self._evaluator.effort(frame)
        else:
            knots = frame.part(is_knot)
            own = _interpolated(
                self._evaluator.effort(knots, self._settings.learning_rate), knots.time, frame.time
            )
        return own, self.intervals.applied(own, moving)

    def judge(self, effort: Array, own: Expected, published: Prediction, seconds: float, adapt: bool) -> None:
        """Take the efforts (N, n) of some `seconds` without contact. The intervals may `adapt` to them."""
        error, std = effort - published.mean, published.std
        self.coverage.add(error, std, own.effort.std, seconds)
        if adapt:
            self.intervals.learn(error / std, own.shares, seconds)

    def watch_range(self, frame: Frame, experience: Experience) -> None:
        """Note now and then whether the arm has left the poses and speeds that were learned."""
        if frame.settled[-1] and (now := frame.time[-1]) >= self._range_due:
            self._range_due = now + RANGE_STEP
            self.excursions.watch(self._robot, experience, now, frame.position[-1:], frame.velocity[-1:])


def _interpolated(expected: Expected, knots: Array, time: Array) -> Expected:
    index = np.arange(len(knots))
    weights = np.maximum(1 - np.abs(np.interp(time, knots, index)[:, None] - index), 0)

    def between(values: Array) -> Array:
        return (weights @ values.reshape(len(knots), -1)).reshape(len(time), *values.shape[1:])

    known = expected.effort
    effort = Prediction(*map(between, (known.mean, known.parameter_covariance, known.noise_covariance)))
    return Expected(effort, between(expected.urdf_torque), between(expected.shares))
