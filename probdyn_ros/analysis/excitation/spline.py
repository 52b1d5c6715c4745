"""Smooth motions from rest to rest, as quintic B-splines that are kept within kinematic limits."""

import numpy as np
from scipy.interpolate import BSpline

from probdyn_ros.analysis.excitation.envelope import Envelope
from probdyn_ros.base.arrays import Array

DEGREE = 5
PINNED = 3  # control points at each end; they set the position, velocity and acceleration there
POINTS_PER_SPAN = 5
SLACK = 0.98  # of each limit, for what lies between those points
ROUNDS = 60
PULL = 0.1  # the weight of the distance in ADMM's steps, against that of the limits


class Spline:
    """Motions of `seconds` that start and end at the envelope's start.

    A motion is its free control points (size, n), as offsets from the start. Each shapes only a few spans,
    so a fault at one time can be mended without touching the rest.
    """

    def __init__(self, envelope: Envelope, seconds: float, spans: int) -> None:
        self.envelope, self.seconds, self.spans = envelope, seconds, spans
        self.size = spans + DEGREE - 2 * PINNED
        knots = np.pad(np.linspace(0, seconds, spans + 1), DEGREE, "edge")
        self._basis = BSpline(knots, np.eye(spans + DEGREE)[:, PINNED:-PINNED], DEGREE)
        # Each order of derivative is scaled to about one, which makes the projection converge.
        basis = self.basis(np.linspace(0, seconds, POINTS_PER_SPAN * spans + 1))
        scale = 1 / np.linalg.norm(basis, 2, axis=(1, 2))[:, None, None]
        self._limited = np.vstack([np.eye(self.size), *(basis * scale)])
        rates = [envelope.velocity, envelope.acceleration]
        high = np.array([envelope.upper - envelope.start, *rates])[:, None] * SLACK * scale
        low = -np.array([envelope.start - envelope.lower, *rates])[:, None] * SLACK * scale
        self._low, self._high = (np.repeat(x[:, 0], basis.shape[1], axis=0) for x in (low, high))
        self._solver = np.linalg.inv(PULL * np.eye(self.size) + self._limited.T @ self._limited)

    def basis(self, time: Array) -> Array:
        """Return the matrices (3, N, size) from control points to position, velocity and acceleration."""
        return np.array([self._basis(time, order) for order in range(3)])

    def states(self, points: Array, time: Array) -> Array:
        """Return position, velocity and acceleration, shape (3, N, n)."""
        curve = BSpline(self._basis.t, np.pad(points, ((PINNED, PINNED), (0, 0))), DEGREE)
        return np.array([self.envelope.start + curve(time), curve(time, 1), curve(time, 2)])

    def shaping(self, time: Array) -> Array:
        """Return which control points (size,) have a say in the motion at any of these times."""
        return (self._basis(time) > 0).any(axis=0)

    def project(self, points: Array, pinned: Array | None = None) -> Array:
        """Return nearly the closest motion within the kinematic limits, with `pinned` points (size,) fixed.

        This is ADMM for a quadratic programme, for all joints at once.
        """
        free = np.full(points.shape, np.inf)
        if pinned is not None:
            free[pinned] = 0
        low, high = np.vstack([points - free, self._low]), np.vstack([points + free, self._high])
        nearest, dual = points, np.zeros_like(low)
        for _ in range(ROUNDS):
            values = self._limited @ nearest + dual
            inside = np.clip(values, low, high)
            dual = values - inside
            nearest = self._solver @ (PULL * points + self._limited.T @ (inside - dual))
        return np.clip(nearest, points - free, points + free)
