"""All that is needed to predict an arm's torque, and nothing that only learning needs."""

from dataclasses import dataclass

from probdyn_ros.base.arrays import Array
from probdyn_ros.model.experience import Experience
from probdyn_ros.model.lag import Lag


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Plain numbers that never change, for p parameters and n joints.

    θ is N(`mean`, `covariance`). On what was learned, the raw effort scatters about the model with the
    variance `noise` (n,), of which `misfit` (n,) is slow. `factors` (parts, n) say how much of each part in
    `spread.parts` the model's errors on unseen motion have shown. `breakaway` (2, n) is each motor's
    friction as it starts to slide, with its uncertainty: without load, and per load. θ holds under this
    `gravity` (3,).
    """

    mean: Array
    covariance: Array
    noise: Array
    misfit: Array
    factors: Array
    breakaway: Array
    experience: Experience
    lag: Lag
    gravity: Array
