"""A model's error repeats when a motion does, so repeats are no new evidence.

Counted in full, one motion would outvote all others, and the covariance would shrink without end. This is
the one place where they are discounted.
"""

from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.model.experience import Experience, places

GROWTH = 1.15  # of the radius, each time that the landmarks run out


def visit(old: Experience, robot: Robot, position: Array, velocity: Array) -> tuple[Experience, Array]:
    """Return the experience with one segment of states (N, n) added, and the weight (N,) of each."""
    points = places(robot, position, velocity)
    nearest, distance = old.nearest(points)
    known = distance <= old.radius
    weight, visits = np.ones(len(points)), old.visits.copy()
    weight[known] = TUNING.fade ** visits[nearest[known]]
    visits[np.unique(nearest[known])] += 1

    fresh = points[~known][_spaced(points[~known], old.radius)]
    landmarks, visits = np.concatenate([old.landmarks, fresh]), np.append(visits, np.ones(len(fresh)))
    radius = old.radius
    while len(landmarks) > TUNING.most_landmarks:
        radius *= GROWTH
        order = np.argsort(-visits, kind="stable")
        kept = order[_spaced(landmarks[order], radius)]
        landmarks, visits = landmarks[kept], visits[kept]

    if len(old.landmarks):
        turns = old.unwound(robot, position[0]) - position[0]
        position, velocity = np.vstack([position + turns, old.position]), np.vstack([velocity, old.velocity])
    return Experience(landmarks, visits, radius, _extent(position), _extent(velocity)), weight


def afresh(experience: Experience) -> Experience:
    """Return the experience of an arm that has changed, so that every motion is news again."""
    return replace(experience, visits=np.zeros_like(experience.visits))


def _spaced(points: Array, radius: float) -> list[int]:
    """Return the indices of those points that are farther than `radius` from all that were chosen before."""
    free, chosen = np.ones(len(points), bool), []
    while free.any():
        chosen.append(int(free.argmax()))
        free &= np.sum((points - points[chosen[-1]]) ** 2, axis=1) > radius**2
    return chosen


def _extent(values: Array) -> Array:
    return np.array([values.min(axis=0), values.max(axis=0)])
