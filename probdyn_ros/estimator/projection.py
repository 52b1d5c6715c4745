"""The learned arm as other tools have it: bodies, damping, friction, and perhaps rotors and springs.

The model's own bodies are the start. They give only as far as it takes to stand in for the other drive terms.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import body_matrix, inertia_rows, middle_pose, probe_states, rest_rows
from probdyn_ros.dynamics.possible_set import PossibleSet
from probdyn_ros.dynamics.prior import POWERS
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Z_95, variances

if TYPE_CHECKING:
    from probdyn_ros.estimator.model import Model

POSES, INERTIA_POSES = 100, 20
REFIT_WEIGHT = 100.0  # torque that no URDF can hold counts as at most this many independent observations
GRAVITY_WEIGHT = 30.0  # the learned holding torque, all over the workspace, counts as this many poses
INERTIA_SHARE = 0.01  # of the joints' inertia; with rotors, the mass matrix counts as measured this well
LEAST_INERTIA = 1e-5  # kg·m²; a URDF that nothing has been learned about may have none
SPRING_REACH = 30.0  # joint units; a spring may rest so far away that its torque is all but constant


class Holds(IntEnum):
    """What a format has a place for. Each holds all that the one before does."""

    BODIES = 0  # with damping and friction, as a URDF
    ROTORS = 1  # as Pinocchio
    SPRINGS = 2  # as MJCF


# The groups of θ that some format has a place for, with the first that has.
HELD_FROM = {
    **dict.fromkeys(("links", "payload", "viscous", "coulomb", "delay"), Holds.BODIES),
    "rotor": Holds.ROTORS,
    **dict.fromkeys(("spring", "offset"), Holds.SPRINGS),
}


class _Drives(NamedTuple):
    """What follows the bodies in a format's values. Each is (n,), but `springs` (2, n), as in `_maps`."""

    damping: Array
    friction: Array
    armature: Array
    springs: Array

    @classmethod
    def of(cls, values: Array, count: int) -> "_Drives":
        """Take the values apart. Those that the format lacks are zero."""
        damping, friction, armature, *springs = np.pad(values, (0, 5 * count - len(values))).reshape(5, count)
        return cls(damping, friction, armature, np.array(springs))


@dataclass(frozen=True)
class PhysicalModel:
    """What a URDF can hold: `parameters` (10 m,) as in `Robot`, and `damping` and `friction` (n,).

    Those two are the URDF's own for a joint whose friction the data has not shown.

    `unheld` is the share of the learned torque that this misses, over the data learned from (RMS, weighted
    by the noise), and `unheld_before` is the same for the original URDF. `refitted` gives the size, as such
    a share, of each term that a URDF has no place for. `gravity_error` (n,) is the RMS difference from the
    learned torque at rest, all over the workspace.

    `inertia` (n,) is the learned mass matrix's diagonal, with its `inertia_std`, and `link_inertia` that of
    `parameters`, as means over the workspace. `armature` (n,) is the rotors' inertia that goes with those
    links. `stiffness` and `spring_rest` (n,) describe joint springs.
    """

    parameters: Array
    damping: Array
    friction: Array
    unheld: float
    unheld_before: float
    refitted: dict[str, float]
    gravity_error: Array
    inertia: Array
    inertia_std: Array
    link_inertia: Array
    armature: Array
    stiffness: Array
    spring_rest: Array

    @property
    def is_uncertain(self) -> Array:
        """Which joints (n,) have an inertia whose 95 % interval reaches zero, too unsure to simulate with."""
        return self.inertia < Z_95 * self.inertia_std


def physical_model(model: "Model", holds: Holds = Holds.BODIES) -> PhysicalModel:
    """Return the possible arm that a format `holds` whose torque is most like the model's, with its loads.

    Any thread may call this: it shares no scratch memory.
    """
    regressor = model.regressor.copy()
    robot, slices = regressor.robot, regressor.slices
    size, count = len(robot.parameters), len(robot.joints)
    has_slid = _has_slid(model)
    learned = _exported_mean(model, has_slid)
    rests = middle_pose(robot) + SPRING_REACH * np.outer([-1, 1], robot.unit)
    embed, reduce = _maps(regressor, holds, rests)

    # Three things pull on the result: the data, the learned torque where there was no data, and the prior.
    anchor = reduce @ learned
    std = np.append(model.widest_prior_std[:size], np.abs(reduce[size:]) @ model.widest_prior_std)
    if "rotor" in slices and holds < Holds.ROTORS:  # a link may have to stand in for its rotor
        std[:size] += np.outer(np.abs(robot.spread(learned[slices["rotor"]])), POWERS == 2).ravel()
    std[std == 0] = 1e-9  # what the model has no term for
    rest, rest_variance = _at_rest(model, regressor)
    weighted = np.concatenate(rest / np.sqrt(rest_variance * POSES / GRAVITY_WEIGHT)[..., None])
    matrices = inertia_rows(regressor, probe_states(robot, INERTIA_POSES)[0])
    diagonal = np.einsum("sjjp->sjp", matrices)
    if holds >= Holds.ROTORS:
        weighted = np.vstack([weighted, _weighted_inertia(regressor, matrices, diagonal @ learned)])
    left_over = learned - embed @ anchor

    def refit(metric: Array) -> tuple[Array, Array]:
        precision = embed.T @ metric @ embed + np.diag(std**-2)
        scaled = np.linalg.solve(precision * np.outer(std, std), std * (embed.T @ metric @ left_over))
        return anchor + std * scaled, precision

    def norm(parameters: Array) -> float:
        return float(np.sqrt(max(parameters @ model.information @ parameters, 0.0)))

    misfit = norm(learned - embed @ refit(model.information)[0]) ** 2
    metric = model.information * REFIT_WEIGHT / max(misfit, REFIT_WEIGHT) + weighted.T @ weighted
    best = _closest_possible(regressor, *refit(metric))

    drives = _Drives.of(np.where(best[size:] < 1e-3 * std[size:], 0.0, best[size:]), count)
    mean_diagonal = diagonal.mean(axis=0)
    inertia, link_inertia = mean_diagonal @ learned, mean_diagonal[:, :size] @ best[:size]
    if holds >= Holds.ROTORS:
        armature = np.where(has_slid, drives.armature, 0.0)
    else:
        armature = np.maximum(inertia - link_inertia, 0)
    stiffness = drives.springs.sum(axis=0)
    original = np.zeros(len(best))
    original[: size + 2 * count] = np.concatenate([robot.parameters, robot.damping, robot.friction])
    total, missed, refitted = norm(learned) or 1.0, learned - embed @ best, {}
    for name, group in slices.items():
        if name not in HELD_FROM or holds < HELD_FROM[name]:
            alone = np.zeros_like(learned)
            alone[group] = learned[group]
            refitted[name] = norm(alone) / total
    return PhysicalModel(
        parameters=best[:size],
        damping=np.where(has_slid, drives.damping, robot.damping),
        friction=np.where(has_slid, drives.friction, robot.friction),
        unheld=norm(missed) / total,
        unheld_before=norm(learned - embed @ original) / total,
        refitted=refitted,
        gravity_error=np.sqrt(np.mean((rest @ missed) ** 2, axis=0)),
        inertia=inertia,
        inertia_std=np.sqrt(variances(mean_diagonal, model.belief.covariance)),
        link_inertia=link_inertia,
        armature=armature,
        stiffness=stiffness,
        spring_rest=np.sum(drives.springs * rests, axis=0) / np.maximum(stiffness, 1e-300),
    )


def pinocchio_model(model: "Model") -> pin.Model:
    """Return a new Pinocchio model of that arm. A mimic joint's drive is its leader's, so it has none."""
    physical = physical_model(model, Holds.ROTORS)
    arm = model.regressor.mounted.copy(physical.parameters)
    for name in ("armature", "damping", "friction"):
        values = np.zeros(arm.model.nv)
        values[arm.bodies] = getattr(physical, name)
        setattr(arm.model, name, values)
    return arm.model


def _exported_mean(model: "Model", has_slid: Array) -> Array:
    """Return the θ that an export should match: that of the arm itself, with the payload in its link."""
    regressor, slices, mean = model.regressor, model.regressor.slices, model.belief.mean.copy()
    mean[slices.get("delay", slice(0))] = 0  # the sensor's, not the arm's
    # A joint's drive that never slid with an effort has only the prior's guess, which is no measurement.
    passive = mean[regressor.is_passive].reshape(-1, len(has_slid))
    mean[regressor.is_passive] = np.where(has_slid, passive, 0.0).ravel()
    # Older data was taken with another load, so the payload must join its link before any data is refitted.
    mean[slices["links"]], mean[slices["payload"]] = body_matrix(regressor) @ mean, 0
    return mean


def _closest_possible(regressor: Regressor, target: Array, precision: Array) -> Array:
    """Return the possible values closest to `target`.

    A hand stays possible without its fingers, so that an export can leave those as they are.
    """
    robot, description = regressor.robot, regressor.robot.description
    fingers, moving = regressor.roles.grippers.difference(robot.movers), set(description.moving)
    if not fingers:
        return regressor.possible_set.closest(target, precision)
    children = [joint.child for joint in description.joints.values()]
    links = {link for link in children if description.carrier(link, moving) in fingers}
    kept = np.zeros(len(target))
    kept[: len(robot.parameters)] = own = robot.parameters_of(links)
    return kept + PossibleSet(robot.parameters - own).closest(target - kept, precision)


def _has_slid(model: "Model") -> Array:
    """Return the joints (n,) whose friction the data shows better than the prior does."""
    if not (viscous := model.regressor.slices.get("viscous")):
        return model.learned_from
    return model.information.diagonal()[viscous] * model.widest_prior_std[viscous] ** 2 > 1


def _maps(regressor: Regressor, holds: Holds, rests: Array) -> tuple[Array, Array]:
    """Return the matrices from [bodies, damping, friction] to θ, and back.

    The armature may follow, and then the stiffness of a spring at each of two `rests` (2, n). Two such
    springs add up to any that rests between them, so the result stays linear and all its parts positive.
    Where motors couple joints, θ has values per motor and a file per joint. The two are matched by the
    torque that a joint feels when it moves alone.
    """
    robot, slices = regressor.robot, regressor.slices
    count, size = len(robot.joints), len(robot.parameters)
    powers = {"viscous": 2, "coulomb": 1} | ({"rotor": 2} if holds >= Holds.ROTORS else {})
    drives = np.zeros((5 if holds == Holds.SPRINGS else len(powers), count, len(regressor.names)))
    for matrix, (name, power) in zip(drives, powers.items(), strict=False):
        if name in slices:
            matrix[:, slices[name]] = np.abs(regressor.transmission.T) ** power
    if holds == Holds.SPRINGS and {"spring", "offset"} <= slices.keys():
        share = np.where(robot.continuous, 0.0, 1 / (rests[1] - rests[0]))
        for matrix, other, sign in zip(drives[3:], rests[::-1], (1, -1), strict=True):
            matrix[:, slices["spring"]] = np.diag(sign * share * other)
            matrix[:, slices["offset"]] = np.diag(sign * share)
    to_drives = drives.reshape(-1, len(regressor.names))
    embed = np.hstack([np.eye(len(regressor.names), size), np.linalg.pinv(to_drives, 1e-10)])
    return embed, np.vstack([body_matrix(regressor), to_drives])


def _weighted_inertia(regressor: Regressor, matrices: Array, diagonal: Array) -> Array:
    """Return the `inertia_rows` (N n n, p), each over the error that it may have by the `diagonal` (N, n).

    An armature cannot couple joints, and the links must not try to.
    """
    size, rows = np.sqrt(np.maximum(diagonal, LEAST_INERTIA)), matrices.copy()
    rows[..., regressor.is_passive] *= np.eye(size.shape[1])[..., None]
    allowed = INERTIA_SHARE * np.sqrt(len(size)) * size[:, None] * size[..., None]
    return (rows / allowed[..., None]).reshape(-1, rows.shape[-1])


def _at_rest(model: "Model", regressor: Regressor) -> tuple[Array, Array]:
    """Return Y (POSES, n, p) at rest, without friction, and the variance (POSES, n) of the torque there."""
    rows = rest_rows(regressor, probe_states(regressor.robot, POSES)[0])
    return rows, variances(rows, model.belief.covariance) + model.noise_std**2
