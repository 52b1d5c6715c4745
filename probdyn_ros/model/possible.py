"""Values of θ that some real arm could have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import physical
from probdyn_ros.dynamics.bodies import probe_states
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import Load
from probdyn_ros.inference.gaussian import Gaussian, Seed, generator, variances
from probdyn_ros.inference.regression import condition
from probdyn_ros.model.snapshot import Snapshot

LEEWAY = 1e-8  # in SI units; how far even a parameter that the belief pins exactly may give
TOLERANCE = 1e-4  # a bound then keeps a parameter a hundredth of a std away at most
PROBES = 100  # states anywhere, and as many that were learned, at which a draw keeps its torque
PROBE_WEIGHT = 3.0  # observations that each counts as; more bends the torque between them
SURE = 3.0  # stds


class PossibleBelief:
    """A belief about θ, restricted to bodies that can exist, and rotors and friction of at least zero.

    Such an arm has a positive definite mass matrix in every pose, and its friction never drives it.
    """

    def __init__(self, regressor: Regressor, belief: Gaussian) -> None:
        self._belief, self._set = belief, regressor.possible_set
        self._payload, self._tool = regressor.slices["payload"], regressor.mount.columns
        self._places = np.append(np.arange(self._payload.start), np.flatnonzero(regressor.is_passive))
        self._shared = self._bounded(belief.covariance + LEEWAY**2 * np.eye(len(belief.mean))).T
        covariance = self._bounded(self._shared)
        scale = np.outer(*[np.diagonal(covariance) ** -0.5] * 2)
        precision = np.linalg.inv(covariance * scale + 1e-12 * np.eye(len(scale))) * scale
        self._precision = (precision + precision.T) / 2

    @property
    def mode(self) -> Array:
        """The most likely θ (p,) that is possible."""
        return self.closest(self._belief.mean)

    def closest(self, parameters: Array) -> Array:
        """Return the possible θ nearest to `parameters` (p,), under the belief's precision."""
        wanted = self._bounded(parameters)
        possible = self._set.closest(wanted, self._precision, TOLERANCE)
        found = parameters + self._shared @ (self._precision @ (possible - wanted))
        # Rounding must not take it back over a bound.
        found[self._places] += possible - self._bounded(found)
        return found

    def _bounded(self, values: Array) -> Array:
        """Return the rows of θ (p, ...) that have bounds: the bodies with the payload, and passive terms."""
        bounded = values[self._places]
        bounded[self._tool] += values[self._payload]
        return bounded


def possible_draws(regressor: Regressor, snapshot: Snapshot, count: int, seed: Seed) -> Iterator[Array]:
    """Yield Gaussian draws of θ (p,), each moved to the possible θ whose torque is most like its own.

    Rejecting the impossible ones would leave none: most of a link's parameters never show in the torque, so
    they stay as wide as the prior. The move is along those as far as it can be, and so keeps the spread.
    """
    robot, belief = regressor.robot, Gaussian(snapshot.mean, snapshot.covariance)
    anywhere = probe_states(robot, PROBES)
    position, velocity = (each[:: len(each) // PROBES + 1] for each in snapshot.experience.states(robot))
    learned = position, velocity, anywhere[1][: len(position)]
    position, velocity, acceleration = np.concatenate([anywhere, learned], axis=1)
    rows = np.concatenate(regressor.rows(position, velocity, acceleration))
    rows /= np.sqrt(variances(rows, belief.covariance) + 1e-100)[:, None]
    pull = PROBE_WEIGHT * rows.T @ rows
    root = belief.root()
    possible = PossibleBelief(regressor, condition(belief.mean, root, pull, pull @ belief.mean))
    normal = generator(seed).standard_normal((count, len(root)))
    return map(possible.closest, belief.mean + normal @ root.T)


def with_loads(regressor: Regressor, arm: Snapshot, loads: Sequence[Load]) -> Snapshot:
    """Return a possible arm with a load on each of the regressor's tools, as a possible arm again.

    A weighed load is replaced many times a second, and need not be a body itself. Mostly it is enough to
    thicken its link within the load's own doubt. Else, as when a tool has gone, other links must give too.
    """
    mean, covariance, is_possible = arm.mean.copy(), arm.covariance.copy(), True
    for tool, load in zip(regressor.tools, loads, strict=True):
        place = regressor.place(tool)
        mean[place] += load.mean
        covariance[place, place] += load.covariance
        body = arm.mean[tool.columns] + load.mean
        is_weighed = load.mean.any() and load.covariance.any()  # one that is known exactly is a body
        if is_weighed and not physical.is_possible(body):
            change = physical.link_parameters(physical.repaired(physical.pseudo_inertia(body))) - body
            allowed = SURE * np.sqrt(load.covariance.diagonal()[4:].max())
            if body[0] > 0 and np.abs(change[4:]).max() <= allowed:
                mean[tool.columns] += change
            else:
                is_possible = False
    if not is_possible:
        mean = PossibleBelief(regressor, Gaussian(mean, covariance)).mode
    return replace(arm, mean=mean, covariance=covariance)
