"""Doing slow work on a model again, in the background, once its parameters have moved."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.gate import Served
from probdyn_ros.estimator.model import Model

PROBES = 32
MOVED_SHARE = 0.01  # of the torque at a joint
MOVED_PAYLOAD = 0.05  # kg
MIN_PAUSE = 1.0  # s

log = logging.getLogger(__name__)


class Renewal:
    """Calls `work` on `thread`, for the first model and then for each that differs enough.

    A model differs when its torque over the arm's whole range has moved by 1 % at some joint. Between two
    calls there is a pause, so that the work takes a small share of the time; a new payload or
    standing cuts it short.
    """

    def __init__(self, work: Callable[[Served], None], thread: Executor) -> None:
        self._work, self._thread = work, thread
        self._running: Future[float] | None = None
        self._ended = self._took = 0.0
        self._seen: Served | None = None
        self._done: Served | None = None
        self._rows: Array | None = None
        self._torque: Array | None = None
        self._mass = 0.0
        self._moved = self._urgent = False

    def offer(self, served: Served, share: float) -> None:
        """Start the work if it is due. `share` is the part of the time that it may take."""
        if self._running:
            if not self._running.done():
                return
            self._took, self._running, self._ended = self._running.result(), None, time.monotonic()
        model = served.model
        if self._rows is None or (self._done and served.is_news_after(self._done)):
            self._rows, self._torque, self._seen = _probes(model), None, None
        if served is not self._seen:
            self._seen = served
            self._compare(model, self._rows @ model.snapshot.mean)
        pause = self._took if self._urgent else max(self._took / share, MIN_PAUSE)
        if self._moved and (self._torque is None or time.monotonic() >= self._ended + pause):
            self._torque, self._mass = self._rows @ model.snapshot.mean, model.payload.mass
            self._moved, self._done = False, served
            self._running = self._thread.submit(self._run, served)

    def _compare(self, model: Model, torque: Array) -> None:
        self._urgent = abs(model.payload.mass - self._mass) > MOVED_PAYLOAD
        self._moved = self._torque is None or self._urgent
        if self._torque is not None:
            change, size = (np.sqrt(np.mean(x**2, axis=0)) for x in (torque - self._torque, torque))
            self._moved |= bool((change > np.maximum(MOVED_SHARE * size, 0.1 * model.noise_std)).any())

    def _run(self, served: Served) -> float:
        start = time.monotonic()
        try:
            self._work(served)
        except Exception as error:  # predictions and learning do not depend on it, so they go on
            log.warning("the learned URDF was not renewed: %s", error)
        return time.monotonic() - start


def _probes(model: Model) -> Array:
    """Return the regressor (PROBES, n, p) at states spread over the arm's range."""
    robot, random = model.robot, np.random.default_rng(0)
    shape = (PROBES, len(robot.joints))
    lower, upper = (np.clip(limit, -np.pi, np.pi) for limit in (robot.lower, robot.upper))
    speed = np.minimum(robot.velocity_limit, 1.0)
    velocity, acceleration = speed * random.uniform(-1, 1, (2, *shape))
    return model.regressor.rows(random.uniform(lower, upper, shape), velocity, 2 * acceleration)
