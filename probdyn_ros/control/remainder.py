"""The exchange with the estimator: setpoints go out ahead of time, and their torques come back."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.control.blend import BlendedModel
from probdyn_ros.control.limits import Limits, clip
from probdyn_ros.control.trajectory import State

INTERVAL = 0.01  # s between requests
LEAD = 0.02  # s by which a request is ahead
UNSURE_SHARE = 0.05  # a spread of this share of the effort limit counts as wholly unsure
RELAX_TIME = 0.05  # s


class Request(NamedTuple):
    """A state to compute feedforward for, and the stamp in ns at which the arm should be in it."""

    stamp: int
    state: State


@dataclass
class _Exchange:
    request: Request
    due: float
    rows: Array
    is_answered: bool = False
    effort: Array | None = None
    unsure: float = 0.0


class Remainder:
    """What the estimator's feedforward holds beyond the controller's own model, and how unsure it is.

    The learned URDF carries the fast part of the torque at the loop's full rate. What is left, such as
    rotor inertia, springs and the finer friction, can be limited in rate, so that no step in it comes
    through. `torque` is (n,), and `unsure` goes from 0 to 1. Times are in s.
    """

    def __init__(self, model: BlendedModel, limits: Limits, ramp: float) -> None:
        self._model, self._limits, self._ramp = model, limits, ramp
        self.torque = np.zeros(len(limits.joints))
        self.unsure = 0.0
        self._exchanges: deque[_Exchange] = deque(maxlen=100)
        self.forget()

    def forget(self) -> None:
        """Expect no more answers."""
        self._exchanges.clear()
        self._current: _Exchange | None = None
        self._last_due = -np.inf
        self._silent_since: float | None = None

    def wants_request(self, time: float) -> bool:
        """Whether the next request is due."""
        return time + LEAD - self._last_due > INTERVAL - 1e-6

    def expect(self, request: Request, due: float) -> None:
        """Note that a request has gone out."""
        self._exchanges.append(_Exchange(request, due, self._model.rows(request.state)))
        self._last_due = due
        if self._silent_since is None:
            self._silent_since = due

    def answer(
        self, stamp: int, effort: Array, std: Array | None, position: Array | None, used: bool
    ) -> None:
        """Take an answer, unless it is not finite or belongs to someone else's request.

        One that is not to be `used` only shows that the estimator lives.
        """
        if not np.isfinite(effort).all():
            return
        for exchange in self._exchanges:
            asked = exchange.request
            if asked.stamp == stamp and (position is None or np.array_equal(position, asked.state.position)):
                exchange.is_answered, exchange.effort = True, effort if used else None
                if used and std is not None and np.isfinite(std).all():
                    share = np.minimum(np.abs(std), self._limits.effort) / self._limits.effort
                    exchange.unsure = min(share.max() / UNSURE_SHARE, 1.0)
                self._silent_since = next((e.due for e in self._exchanges if e.due > exchange.due), None)

    def overdue(self, time: float) -> float:
        """Return for how long an answer has been needed and missing; negative if none is yet."""
        return -np.inf if self._silent_since is None else time - self._silent_since

    def advance(self, time: float, seconds: float, trusted: bool, frozen: bool, contact: bool) -> None:
        """Move towards the answer for this time, or towards nothing if not `trusted`.

        While `frozen` the torque stays as it is, and in a `contact` nothing counts as unsure.
        """
        for exchange in self._exchanges:
            if exchange.due > time + INTERVAL / 2:
                break
            if exchange.is_answered:
                self._current = exchange
        while self._current is not None and self._exchanges[0].due < self._current.due:
            self._exchanges.popleft()

        current = self._current if trusted else None
        unsure = current.unsure if current is not None and not contact else 0.0
        self.unsure += min(max(unsure - self.unsure, -seconds / RELAX_TIME), seconds / self._ramp)
        if frozen:
            return
        goal = np.zeros_like(self.torque)
        if current is not None and current.effort is not None:
            goal = current.effort - self._model.whole_torque(current.rows, current.request.state.velocity)
        # With twice the cap it can undo any model, and an absurd answer cannot wind it up.
        cap = np.minimum(self._limits.departure, self._limits.effort)
        self.torque = self.torque + clip(clip(goal, 2 * cap) - self.torque, cap * (seconds / self._ramp))
