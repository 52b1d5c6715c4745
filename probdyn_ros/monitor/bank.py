"""A bank of Kalman filters, one for each hypothesis about what has happened to the arm.

This is multiple hypothesis tracking of a switching linear system. At each step the most likely hypothesis
branches into one for each cause that may begin, all are weighed by the likelihood of their innovations, and
the unlikely ones are pruned. The bank does not know the kinds of cause.
"""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.monitor.causes import Cause
from probdyn_ros.monitor.state_space import Layout, Step
from probdyn_ros.monitor.tuning import TUNING

# Log odds below its prior, which a true cause does not pay for its parameters.
HOPELESS = -6 * TUNING.decisive


@dataclass(eq=False, slots=True)
class Event:
    """A `cause` began at `time`, when the parameters φ and d had this `mean` and `covariance`.

    A change is `proven` once it has outweighed all forces for a while. The learner is `told` of it only once.
    """

    time: float
    cause: Cause
    mean: Array
    covariance: Array
    log_odds: float = 0.0
    proven: bool = False
    told: bool = False


History = tuple[Event, ...]


class FilterBank:
    """Holds each hypothesis's recent events, and its filter. The first is the most likely one, the leader."""

    def __init__(self, layout: Layout, first: Event) -> None:
        self._layout = layout
        self._mean, self._covariance = np.zeros((1, layout.size)), np.zeros((1, layout.size, layout.size))
        self._mean[0, layout.parameters] = first.mean
        self._covariance[0, layout.parameters, layout.parameters] = first.covariance
        self._log_odds, self._priors = np.zeros((2, 1))
        self._histories: list[History] = [(first,)]
        self._past: deque[tuple[float, Array]] = deque()

    @property
    def history(self) -> History:
        """The leader's recent events."""
        return self._histories[0]

    @property
    def event(self) -> Event:
        """The leader's latest event."""
        return self._histories[0][-1]

    @property
    def error(self) -> Array:
        """The leader's estimate of e."""
        return self._mean[0, self._layout.error].copy()

    @property
    def disturbance(self) -> Array:
        """The leader's estimate of u."""
        return self._mean[0, self._layout.disturbance].copy()

    @property
    def parameters(self) -> tuple[Array, Array]:
        """The mean and covariance of the leader's φ and d. What they took up during a disturbance is void."""
        event, place = self.event, self._layout.parameters
        if event.cause.disturbs:
            return event.mean, event.covariance
        return self._mean[0, place].copy(), self._covariance[0, place, place].copy()

    def suspects(self, log_odds: float) -> list[History]:
        """Return the histories that end in a disturbance, and are less than `log_odds` behind the leader."""
        count = np.count_nonzero(self._log_odds > -log_odds)
        return [history for history in self._histories[:count] if history[-1].cause.disturbs]

    def predict(self, step: Step) -> None:
        """x ← F x and P ← F P Fᵀ + Q."""
        layout, mean, covariance = self._layout, self._mean, self._covariance
        mean[:, layout.error] *= step.decay
        covariance[:, layout.error] *= step.decay[:, None]
        covariance[:, :, layout.error] *= step.decay
        covariance[:, layout.error, layout.error] += step.error_noise
        # A force changes in proportion to its size, so one filter serves for light and for hard ones.
        squares = np.square(mean[:, layout.disturbance]).sum(axis=1) + TUNING.least_force**2
        rates = [history[-1].cause.volatility(step) for history in self._histories]
        variances = _diagonals(covariance)
        variances[:, layout.disturbance] += (step.seconds * squares * rates)[:, None]
        variances[:, layout.drift] += step.drift_noise

    def is_surprised(self, step: Step) -> bool:
        """Whether the leader's innovation at this step is in the upper tail of those that it expects."""
        mean, layout = self._mean[0], self._layout
        innovation = step.residual - step.columns @ mean[layout.parameters] - mean[layout.error]
        variance = step.white + self._covariance[0].diagonal()[layout.error]
        return bool(innovation @ (innovation / variance) > step.efforts + TUNING.outlier)

    def branch(
        self, time: float, causes: Mapping[Cause, float], stuck: Array | float, only: bool = False
    ) -> None:
        """Add a child of the leader for each cause, with its log odds. They may be the `only` ones to remain.

        A resting joint may take any part of a change into its friction, whose variance is `stuck` (n,).
        """
        layout, parent, before = self._layout, self._histories[0], self.parameters
        count, place = 0 if only else len(self._mean), layout.parameters
        self._keep([*range(count), *[0] * len(causes)])
        mean, covariance = self._mean[count:], self._covariance[count:]
        mean[:, layout.disturbance] = 0
        covariance[:, layout.disturbance] = covariance[..., layout.disturbance] = 0
        if parent[-1].cause.disturbs:
            covariance[:, place] = covariance[..., place] = 0
            mean[:, place], covariance[:, place, place] = before
        variances = _diagonals(covariance)
        variances[:, layout.disturbance] = 1
        variances[:, layout.error] += stuck
        self._log_odds[count:] = list(causes.values())
        recent = parent[sum(event.time < time - 2 * TUNING.horizon for event in parent[1:]) :]
        for index, cause in enumerate(causes):
            start = self._before_onset(before) if cause.disturbs and not parent[-1].cause.disturbs else before
            cause.begin(mean[index], covariance[index])
            self._histories[count + index] = (*recent, Event(time, cause, *start, causes[cause]))

    def update(self, step: Step, log_prior: Callable[[Array, Array], Array]) -> None:
        """Weigh each hypothesis by a step, and correct its state. `log_prior` takes means and variances."""
        layout, covariance, joints = self._layout, self._covariance, len(step.residual)
        events = [history[-1] for history in self._histories]
        shared = np.eye(joints, layout.size, layout.error.start)
        shared[:, layout.parameters] = step.columns
        matrices = {event.cause: shared for event in events}
        for cause in matrices:
            if (columns := cause.columns(step)) is not None:
                matrices[cause] = shared.copy()
                matrices[cause][:, layout.disturbance][:, : columns.shape[1]] = columns
        measurement = np.array([matrices[event.cause] for event in events])

        # With S = H P Hᵀ + R = L Lᵀ and W = L⁻¹ H P, Kalman's update is x += Wᵀ L⁻¹ ν and P −= Wᵀ W. Real
        # innovations follow Student's t, under which an outlier costs less, and so must also teach less.
        coupling = measurement @ covariance
        root = np.linalg.cholesky(coupling @ measurement.swapaxes(1, 2) + np.diag(step.white))
        whiten = np.linalg.inv(root)
        innovation = whiten @ (step.residual[:, None] - measurement @ self._mean[..., None])
        spread = TUNING.freedom + np.square(innovation).sum(axis=(1, 2))
        gain = whiten @ coupling
        weighted = gain.swapaxes(1, 2) * np.minimum((TUNING.freedom + joints) / spread, 1)[:, None, None]
        self._mean += (weighted @ innovation)[..., 0]
        covariance -= weighted @ gain
        log_determinant = np.log(root.diagonal(0, 1, 2)).sum(axis=1)
        self._log_odds -= (TUNING.freedom + joints) / 2 * np.log(spread) + log_determinant

        disturbances, parameters = self._mean[:, layout.disturbance], self._mean[:, layout.parameters]
        disturbs = np.array([event.cause.disturbs for event in events])
        self._log_odds += [event.cause.log_jacobian(u) for event, u in zip(events, disturbances, strict=True)]
        # A force or a new change that is lost in the model's own error is none, and soon ends.
        changes = np.where(disturbs[:, None], 0, parameters - [event.mean for event in events])
        forced = measurement[:, :, layout.disturbance] @ disturbances[..., None]
        torques, variance = (
            forced[..., 0] + changes @ step.columns.T,
            TUNING.typical * step.sliding + step.white,
        )
        faint = np.exp(np.square(torques) @ (-1 / TUNING.outlier / variance))
        is_new = [event.cause.is_change and event.time > step.time - TUNING.horizon for event in events]
        self._log_odds -= np.where(disturbs | is_new, faint * (step.seconds / TUNING.slow), 0.0)
        priors = np.where(disturbs, self._priors, log_prior(self._mean, _diagonals(covariance)))
        if np.isfinite(priors).any():  # what a rare state has cost is not paid back when it ends
            self._log_odds, self._priors = self._log_odds + np.minimum(priors - self._priors, 0), priors
        self._prune(events)
        self._covariance[0] = (self._covariance[0] + self._covariance[0].T) / 2  # it may lead for days
        self._past.append((step.time, self._mean[0, layout.drift].copy()))
        while self._past[0][0] < step.time - TUNING.memory:
            self._past.popleft()

    def shift(self, change: Array) -> None:
        """Take account of a new θ, which predicts `change` (n,) more torque."""
        self._mean[:, self._layout.error] -= change

    def keep_leader(self) -> None:
        """Drop all the other hypotheses."""
        self._keep([0])

    def _before_onset(self, parameters: tuple[Array, Array]) -> tuple[Array, Array]:
        """A force rises before it is noticed, so go back to an earlier drift, since the last event."""
        mean = parameters[0].copy()
        earlier = (drift for time, drift in self._past if time > self.event.time + TUNING.slow)
        mean[self._layout.drift] = next(earlier, mean[self._layout.drift])
        return mean, parameters[1]

    def _prune(self, events: list[Event]) -> None:
        """Of each cause, keep the best that follows the leader's event, and the best that rivals it."""
        order = np.argsort(-self._log_odds, kind="stable")
        self._log_odds -= self._log_odds[order[0]]
        odds = self._log_odds.tolist()
        hopeful = [index for index in order.tolist() if odds[index] > events[index].log_odds + HOPELESS]
        best: dict[tuple[Cause, bool], int] = {}
        for index in hopeful:
            best.setdefault((events[index].cause, events[order[0]] in self._histories[index][:-1]), index)
        kept = set(best.values())
        mimics = {(events[index].cause.mimic, events[index].time) for index in kept}
        self._keep([i for i in hopeful if i in kept or (events[i].cause, events[i].time) in mimics])

    def _keep(self, indices: list[int]) -> None:
        if indices == list(range(len(self._histories))):
            return
        self._mean, self._covariance = self._mean.take(indices, 0), self._covariance.take(indices, 0)
        self._log_odds, self._priors = self._log_odds.take(indices), self._priors.take(indices)
        self._histories = [self._histories[index] for index in indices]


def _diagonals(matrices: Array) -> Array:
    """Return a view that can be written to, of contiguous matrices (h, k, k)."""
    return matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1]
