"""The physically possible rigid-body model, with damping and friction, that is closest to a learned one."""

import copy
from dataclasses import dataclass

import numpy as np

from probdyn_ros.analysis.bodies import apparent_body_matrix, body_matrix, probe_states
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.physical import PossibleSet
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.estimator.model import Model

POSES = 100
REFIT_WEIGHT = 100.0  # torque that no URDF can hold counts as at most this many independent observations
GRAVITY_WEIGHT = 30.0  # the learned holding torque, all over the workspace, counts as this many poses
HELD = ("links", "payload", "viscous", "coulomb")


@dataclass(frozen=True)
class PhysicalModel:
    """What a URDF can hold: `parameters` (10 n,) as in `Robot`, and `damping` and `friction` (n,).

    `unheld` is the share of the learned torque that this misses, over the data learned from (RMS, weighted
    by the noise), and `unheld_before` is the same for the original URDF. `refitted` gives the size, as such
    a share, of each term that a URDF has no place for. `gravity_error` (n,) is the RMS difference from the
    learned torque at rest, all over the workspace.
    """

    parameters: Array
    damping: Array
    friction: Array
    unheld: float
    unheld_before: float
    refitted: dict[str, float]
    gravity_error: Array


def physical_model(model: Model) -> PhysicalModel:
    """Project the posterior mean onto possible inertias, with the payload, under the posterior's precision.

    Gains, rotor inertias, offsets, springs and the other friction terms are refitted into the inertias,
    damping and friction. Any thread may call this: it shares no scratch memory with the model.
    """
    regressor = copy.copy(model.regressor)
    robot = regressor.robot = regressor.robot.copy()
    size, slices = len(robot.parameters), regressor.slices
    learned = model.posterior.mean.copy()
    learned[slices.get("delay", slice(0))] = 0  # the sensor's, not the arm's
    # Older data was taken with another load, so the payload must join its link before any data is refitted.
    learned[slices["links"]], learned[slices["payload"]] = body_matrix(regressor) @ learned, 0
    embed, reduce = _maps(regressor, model.noise_std)

    # Three things pull on the result: the data, the learned gravity where there was no data, and the prior.
    anchor = reduce @ learned
    std = model.prior.std @ np.abs(embed)
    std[std == 0] = 1e-9  # damping or friction that the model has no term for
    rest, rest_variance = _at_rest(model, regressor)
    weighted = (rest / np.sqrt(rest_variance * POSES / GRAVITY_WEIGHT)[..., None]).reshape(-1, len(learned))
    left_over = learned - embed @ anchor

    def refit(metric: Array) -> tuple[Array, Array]:
        precision = embed.T @ metric @ embed + np.diag(std**-2)
        scaled = np.linalg.solve(precision * np.outer(std, std), std * (embed.T @ metric @ left_over))
        return anchor + std * scaled, precision

    def norm(parameters: Array) -> float:
        return float(np.sqrt(max(parameters @ model.information @ parameters, 0.0)))

    misfit = norm(learned - embed @ refit(model.information)[0]) ** 2
    metric = model.information * REFIT_WEIGHT / max(misfit, REFIT_WEIGHT) + weighted.T @ weighted
    best = PossibleSet(robot.parameters, 2 * len(robot.joints)).closest(*refit(metric))

    damping, friction = np.where(best[size:] < 1e-3 * std[size:], 0.0, best[size:]).reshape(2, -1)
    original = np.concatenate([robot.parameters, robot.damping, robot.friction])
    total, index = norm(learned) or 1.0, np.arange(len(learned))
    return PhysicalModel(
        parameters=best[:size],
        damping=damping,
        friction=friction,
        unheld=norm(learned - embed @ best) / total,
        unheld_before=norm(learned - embed @ original) / total,
        refitted={
            name: norm(learned * np.isin(index, index[group])) / total
            for name, group in slices.items()
            if name not in (*HELD, "delay")
        },
        gravity_error=np.sqrt(np.mean((rest @ (learned - embed @ best)) ** 2, axis=0)),
    )


def _maps(regressor: Regressor, noise_std: Array) -> tuple[Array, Array]:
    """Return the matrices from [bodies, damping, friction] to θ, and back.

    Where motors couple joints, θ has friction per motor and a URDF per joint. The two are matched by the
    torque that a joint feels when it moves alone.
    """
    count, size = len(regressor.robot.joints), len(regressor.robot.parameters)
    embed = np.zeros((len(regressor.names), size + 2 * count))
    embed[regressor.slices["links"], :size] = np.eye(size)
    reduce = np.vstack([apparent_body_matrix(regressor, noise_std), np.zeros((2 * count, len(embed)))])
    for name, power, start in (("viscous", 2, size), ("coulomb", 1, size + count)):
        if name in regressor.slices:
            felt = np.abs(regressor.transmission.T) ** power
            reduce[start : start + count, regressor.slices[name]] = felt
            embed[regressor.slices[name], start : start + count] = np.linalg.pinv(felt)
    return embed, reduce


def _at_rest(model: Model, regressor: Regressor) -> tuple[Array, Array]:
    """Return Y (POSES, n, p) at rest, without friction, and the variance (POSES, n) of the torque there."""
    position = probe_states(regressor.robot, POSES)[0]
    rows = regressor.rows(position, 0 * position, 0 * position) * ~regressor.is_friction
    return rows, np.sum((rows @ model.posterior.covariance) * rows, axis=2) + model.noise_std**2
