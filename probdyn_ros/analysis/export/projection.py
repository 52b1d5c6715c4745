"""The physically possible rigid-body model, with damping and friction, that is closest to a learned one."""

from dataclasses import dataclass

import numpy as np

from probdyn_ros.dynamics.bodies import (
    apparent_body_matrix,
    body_matrix,
    inertia_rows,
    middle_pose,
    probe_states,
    rest_rows,
)
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.possible_set import PossibleSet
from probdyn_ros.dynamics.prior import POWERS
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import variances

POSES, INERTIA_POSES = 100, 20
REFIT_WEIGHT = 100.0  # torque that no URDF can hold counts as at most this many independent observations
GRAVITY_WEIGHT = 30.0  # the learned holding torque, all over the workspace, counts as this many poses
INERTIA_SHARE = 0.04  # of a joint's inertia; with rotors, that counts as measured this well
SPRING_REACH = 30.0  # joint units; a spring may rest so far away that its torque is all but constant
HELD = ("links", "payload", "viscous", "coulomb")


@dataclass(frozen=True)
class PhysicalModel:
    """What a URDF can hold: `parameters` (10 m,) as in `Robot`, and `damping` and `friction` (n,).

    `unheld` is the share of the learned torque that this misses, over the data learned from (RMS, weighted
    by the noise), and `unheld_before` is the same for the original URDF. `refitted` gives the size, as such
    a share, of each term that a URDF has no place for. `gravity_error` (n,) is the RMS difference from the
    learned torque at rest, all over the workspace.

    `inertia` (n,) is the learned mass matrix's diagonal and `link_inertia` that of `parameters`, as means
    over the workspace. `armature` (n,) is the rotors' inertia that goes with those links. `stiffness` and
    `spring_rest` (n,) describe joint springs, which only a model `with_drives` has.
    """

    parameters: Array
    damping: Array
    friction: Array
    unheld: float
    unheld_before: float
    refitted: dict[str, float]
    gravity_error: Array
    inertia: Array
    link_inertia: Array
    armature: Array
    stiffness: Array
    spring_rest: Array


def physical_model(model: Model, *, with_drives: bool = False) -> PhysicalModel:
    """Project the posterior mean onto possible inertias, with the payload, under the posterior's precision.

    Gains, offsets and the other friction terms are refitted into the inertias, damping and friction. So are
    rotors and springs, unless it is `with_drives`. Any thread may call this: it shares no scratch memory.
    """
    regressor = model.regressor.copy()
    robot, slices = regressor.robot, regressor.slices
    size, count = len(robot.parameters), len(robot.joints)
    learned = model.belief.mean.copy()
    learned[slices.get("delay", slice(0))] = 0  # the sensor's, not the arm's
    # Older data was taken with another load, so the payload must join its link before any data is refitted.
    learned[slices["links"]], learned[slices["payload"]] = body_matrix(regressor) @ learned, 0
    rests = middle_pose(robot) + SPRING_REACH * np.outer([-1, 1], robot.unit)
    embed, reduce = _maps(regressor, model.noise_std, rests if with_drives else None)

    # Three things pull on the result: the data, the learned torque where there was no data, and the prior.
    anchor = reduce @ learned
    std = np.append(model.widest_prior_std[:size], np.abs(reduce[size:]) @ model.widest_prior_std)
    if "rotor" in slices and not with_drives:  # a link may have to stand in for its rotor
        std[:size] += np.outer(np.abs(robot.spread(learned[slices["rotor"]])), POWERS == 2).ravel()
    std[std == 0] = 1e-9  # what the model has no term for
    rest, rest_variance = _at_rest(model, regressor)
    weighted = rest / np.sqrt(rest_variance * POSES / GRAVITY_WEIGHT)[..., None]
    diagonal = inertia_rows(regressor, probe_states(robot, INERTIA_POSES)[0])
    if with_drives:
        weighted = np.vstack([weighted, diagonal * _inertia_weights(model, diagonal)[..., None]])
    weighted = weighted.reshape(-1, len(learned))
    left_over = learned - embed @ anchor

    def refit(metric: Array) -> tuple[Array, Array]:
        precision = embed.T @ metric @ embed + np.diag(std**-2)
        scaled = np.linalg.solve(precision * np.outer(std, std), std * (embed.T @ metric @ left_over))
        return anchor + std * scaled, precision

    def norm(parameters: Array) -> float:
        return float(np.sqrt(max(parameters @ model.information @ parameters, 0.0)))

    misfit = norm(learned - embed @ refit(model.information)[0]) ** 2
    metric = model.information * REFIT_WEIGHT / max(misfit, REFIT_WEIGHT) + weighted.T @ weighted
    best = regressor.possible_set.closest(*refit(metric))

    drives = np.where(best[size:] < 1e-3 * std[size:], 0.0, best[size:]).reshape(-1, count)
    inertia, link_inertia = diagonal.mean(axis=0) @ learned, diagonal.mean(axis=0)[:, :size] @ best[:size]
    springs = drives[3:] if with_drives else np.zeros((2, count))
    original = np.zeros(len(best))
    original[: size + 2 * count] = np.concatenate([robot.parameters, robot.damping, robot.friction])
    total, index = norm(learned) or 1.0, np.arange(len(learned))
    return PhysicalModel(
        parameters=best[:size],
        damping=drives[0],
        friction=drives[1],
        unheld=norm(learned - embed @ best) / total,
        unheld_before=norm(learned - embed @ original) / total,
        refitted={
            name: norm(learned * np.isin(index, index[group])) / total
            for name, group in slices.items()
            if name not in (*HELD, "delay", *("rotor", "spring", "offset") * with_drives)
        },
        gravity_error=np.sqrt(np.mean((rest @ (learned - embed @ best)) ** 2, axis=0)),
        inertia=inertia,
        link_inertia=link_inertia,
        armature=drives[2] if with_drives else np.maximum(inertia - link_inertia, 0),
        stiffness=springs.sum(axis=0),
        spring_rest=np.sum(springs * rests, axis=0) / np.maximum(springs.sum(axis=0), 1e-300),
    )


def _maps(regressor: Regressor, noise_std: Array, rests: Array | None) -> tuple[Array, Array]:
    """Return the matrices from [bodies, damping, friction] to θ, and back.

    With `rests` (2, n), the armature follows, and then the stiffness of a spring that rests at each. Two such
    springs add up to any that rests between them, so the result stays linear and all its parts positive.
    Where motors couple joints, θ has values per motor and a file per joint. The two are matched by the
    torque that a joint feels when it moves alone.
    """
    robot, slices = regressor.robot, regressor.slices
    count, size = len(robot.joints), len(robot.parameters)
    powers = {"viscous": 2, "coulomb": 1} | ({} if rests is None else {"rotor": 2})
    drives = np.zeros((len(powers) if rests is None else 5, count, len(regressor.names)))
    for matrix, (name, power) in zip(drives, powers.items(), strict=False):
        if name in slices:
            matrix[:, slices[name]] = np.abs(regressor.transmission.T) ** power
    if rests is not None and {"spring", "offset"} <= slices.keys():
        share = ~robot.continuous / (rests[1] - rests[0])
        for matrix, other, sign in zip(drives[3:], rests[::-1], (1, -1), strict=True):
            matrix[:, slices["spring"]] = np.diag(sign * share * other)
            matrix[:, slices["offset"]] = np.diag(sign * share)
    to_drives = drives.reshape(-1, len(regressor.names))
    embed = np.hstack([np.eye(len(regressor.names), size), np.linalg.pinv(to_drives, 1e-10)])
    return embed, np.vstack([apparent_body_matrix(regressor, noise_std), to_drives])


def _inertia_weights(model: Model, diagonal: Array) -> Array:
    """Return weights (N, n) for `inertia_rows`. An inertia that is not clearly positive gets none."""
    inertia, std = diagonal @ model.belief.mean, np.sqrt(variances(diagonal, model.belief.covariance))
    return (inertia > 2 * std) / (INERTIA_SHARE * np.abs(inertia) * np.sqrt(len(diagonal)) + 1e-12)


def _at_rest(model: Model, regressor: Regressor) -> tuple[Array, Array]:
    """Return Y (POSES, n, p) at rest, without friction, and the variance (POSES, n) of the torque there."""
    rows = rest_rows(regressor, probe_states(regressor.robot, POSES)[0])
    return rows, variances(rows, model.belief.covariance) + model.noise_std**2
