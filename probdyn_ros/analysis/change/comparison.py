"""What differs between two models of one arm, in physical terms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probdyn_ros.analysis.change.posterior import explain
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
        """Return it with its verdicts."""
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
        robot = self.model.robot
        units = np.where(robot.prismatic, "N", "N·m")
        for joint, unit, *values in zip(robot.joints, units, *self.friction, *self.zero, strict=True):
            share, share_std, is_worn, shift, shift_std, has_moved = values
            if is_worn:
                more = f"{100 * abs(share):.0f} ± {100 * share_std:.0f} % {'more' if share > 0 else 'less'}"
                yield f"{joint!r} has {more} friction."
            if has_moved:
                yield f"The sensor zero of {joint!r} has moved by {shift:+.3g} ± {shift_std:.2g} {unit}."
        for tool, mass, std, changed in zip(self.model.regressor.tools, *self.payload, strict=True):
            if changed and payload:
                more = "more" if mass > 0 else "less"
                yield f"{tool.link!r} carries {abs(mass):.3g} ± {std:.2g} kg {more}."
        for joint, unit, size, _, changed in zip(robot.joints, units, *self.gravity, strict=True):
            if changed:
                yield f"Gravity on {joint!r} differs by {size:.3g} {unit}, which no load or zero explains."


def compare(first: Model, later: Model) -> Comparison:
    """Return what has changed since `first`. `later` may have gone on from it, or have been learned anew."""
    _check(first, later)
    regressor = first.regressor.copy()
    fold = np.eye(len(regressor.names))  # the evidence knows a payload only as part of its link
    fold[regressor.slices["links"]], fold[regressor.slices["payload"]] = body_matrix(regressor), 0
    now, information = later.belief.transform(fold), later.information
    doubt = now.covariance - later.knowledge.posterior.covariance  # of its drift and its loads
    change = explain(first, information, information @ now.mean, doubt)

    rows = typical_rows(regressor, later.experience)
    before = np.hypot(rows @ (first.arm.mean + change.rest.mean), 1e-9)
    added, zeros = change.friction.transform(rows), regressor.slices.get("offset")
    shift = change.zeros.transform(np.eye(len(fold))[zeros] if zeros else 0 * rows)
    masses = np.array([new.mean[0] - old.mean[0] for new, old in zip(change.loads, first.loads, strict=True)])
    mass_variances = [
        new.covariance[0, 0] + old.covariance[0, 0]
        for new, old in zip(change.loads, first.loads, strict=True)
    ]

    position = later.experience.states(regressor.robot)[0]
    position = (
        position[:: len(position) // POSES + 1] if len(position) else probe_states(regressor.robot, POSES)[0]
    )
    rest = rest_rows(regressor, position)
    left = now.mean - first.arm.mean - (change.shift.mean - change.rest.mean)
    variance = variances(rest, change.prior_doubt + now.covariance) + first.arm.misfit
    return Comparison(
        first,
        Difference.judged(added.mean / before, added.std / before, USUAL_FRICTION),
        Difference.judged(shift.mean, shift.std, USUAL_ZERO * first.noise_std),
        Difference.judged(np.sqrt(np.mean((rest @ left) ** 2, axis=0)), np.sqrt(variance.mean(axis=0)), 0.0),
        Difference.judged(
            masses,
            np.sqrt(mass_variances),
            USUAL_LOAD * np.array([tool.unknown[0, 0] for tool in regressor.tools]),
        ),
    )


def _check(first: Model, later: Model) -> None:
    if not (first.seconds and later.seconds):
        raise ProbdynError("one of the models has learned nothing: compare two that have")
    first.check_robot(later.robot)
    ours, theirs = first.regressor, later.regressor
    if (ours.names, ours.tool) != (theirs.names, theirs.tool) or (
        ours.transmission != theirs.transmission
    ).any():
        raise ProbdynError(
            "the models differ in their terms, tool or transmission: learn both with one set-up"
        )
