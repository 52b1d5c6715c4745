"""What differs between two models of one arm, in physical terms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probdyn_ros.analysis.change.posterior import Change, infer_change
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.bodies import body_matrix, probe_states, rest_rows
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import variances
from probdyn_ros.learning.friction import typical_rows

SURE = 3.0  # stds
# What real arms do from one day to the next, which is no change worth naming:
USUAL_FRICTION = 0.15  # share
USUAL_ZERO = 2.0  # stds of the noise
USUAL_LOAD = 0.02  # of an unknown load's std
POSES = 100


class Difference(NamedTuple):
    """Values (k,) with their `std`. They have `changed` if neither that nor a usual day explains them."""

    value: Array
    std: Array
    changed: Array

    @classmethod
    def judged(cls, value: Array, std: Array, usual: Array | float) -> "Difference":
        """Return the values as `changed` where they exceed both their std and what is `usual`."""
        return cls(value, std, np.abs(value) > np.hypot(SURE * std, usual))


class Comparison(NamedTuple):
    """Per joint: the share by which `friction` has grown, the shift of the sensor's `zero`, and the RMS of
    what else differs at rest (`gravity`). Per tool: the mass that the `payload` has gained.
    """

    model: Model
    friction: Difference
    zero: Difference
    gravity: Difference
    payload: Difference

    def findings(self, payload: bool = True) -> Iterator[str]:
        """Yield a sentence on each change."""
        joints, units = self.model.robot.joints, np.where(self.model.robot.prismatic, "N", "N·m")
        for index, joint in enumerate(joints):
            if self.friction.changed[index]:
                percent, std = 100 * self.friction.value[index], 100 * self.friction.std[index]
                yield f"{joint!r} has {abs(percent):.0f} ± {std:.0f} % {_more_or_less(percent)} friction."
            if self.zero.changed[index]:
                shift = f"{self.zero.value[index]:+.3g} ± {self.zero.std[index]:.2g} {units[index]}"
                yield f"The sensor zero of {joint!r} has moved by {shift}."
        for tool, mass, std, changed in zip(self.model.regressor.tools, *self.payload, strict=True):
            if changed and payload:
                yield f"{tool.link!r} carries {abs(mass):.3g} ± {std:.2g} kg {_more_or_less(mass)}."
        for index in np.flatnonzero(self.gravity.changed).tolist():
            size = f"{self.gravity.value[index]:.3g} {units[index]}"
            yield f"Gravity on {joints[index]!r} differs by {size}, which no load or zero explains."


def compare(first: Model, later: Model) -> Comparison:
    """Return what has changed since `first`. `later` may have gone on from it, or have been learned anew."""
    _check(first, later)
    regressor = first.regressor.copy()
    fold = np.eye(len(regressor.names))  # the evidence knows a payload only as part of its link
    fold[regressor.slices["links"]], fold[regressor.slices["payload"]] = body_matrix(regressor), 0
    now, information = later.belief.transform(fold), later.information
    of_drift_and_loads = now.covariance - later.knowledge.posterior.covariance
    change = infer_change(first, information, information @ now.mean, of_drift_and_loads)

    rows = typical_rows(regressor, later.experience)
    before, added = (
        np.hypot(rows @ (first.arm.mean + change.error.mean), 1e-9),
        change.friction.transform(rows),
    )
    friction = Difference.judged(added.mean / before, added.std / before, USUAL_FRICTION)

    offsets = regressor.slices.get("offset")
    shift = change.zeros.transform(np.eye(len(fold))[offsets] if offsets else np.zeros_like(rows))
    zero = Difference.judged(shift.mean, shift.std, USUAL_ZERO * first.noise_std)

    at_rest = rest_rows(regressor, _poses(later))
    unexplained = at_rest @ (now.mean - first.arm.mean - (change.shift.mean - change.error.mean))
    variance = variances(at_rest, change.error_prior + now.covariance) + first.arm.misfit
    gravity = Difference.judged(np.sqrt(np.mean(unexplained**2, axis=0)), np.sqrt(variance.mean(axis=0)), 0.0)
    return Comparison(first, friction, zero, gravity, _added_masses(first, change))


def _poses(model: Model) -> Array:
    """Return up to `POSES` poses that the model has learned, or any if it remembers none."""
    position = model.experience.states(model.robot)[0]
    if not len(position):
        return probe_states(model.robot, POSES)[0]
    return position[:: len(position) // POSES + 1]


def _added_masses(first: Model, change: Change) -> Difference:
    pairs = list(zip(change.loads, first.loads, strict=True))
    mass = np.array([new.mean[0] - old.mean[0] for new, old in pairs])
    std = np.sqrt([new.covariance[0, 0] + old.covariance[0, 0] for new, old in pairs])
    unknown = np.array([tool.unknown[0, 0] for tool in first.regressor.tools])
    return Difference.judged(mass, std, USUAL_LOAD * unknown)


def _check(first: Model, later: Model) -> None:
    if not (first.seconds and later.seconds):
        raise ProbdynError("one of the models has learned nothing: compare two that have")
    first.check_robot(later.robot)
    ours, theirs = first.regressor, later.regressor
    same_terms = ours.names == theirs.names and ours.mount.joint == theirs.mount.joint
    if not (same_terms and np.array_equal(ours.transmission, theirs.transmission)):
        raise ProbdynError(
            "the models differ in their terms, tool or transmission: learn both with one set-up"
        )


def _more_or_less(change: float) -> str:
    return "more" if change > 0 else "less"
