"""What the data has taught a model, and what it has not."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from probdyn_ros.analysis.inspection.base_parameters import base_parameters
from probdyn_ros.analysis.rows import row_blocks
from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.bodies import apparent_body_matrix
from probdyn_ros.dynamics.tool import Payload
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import physical_model
from probdyn_ros.inference.gaussian import Gaussian, covariance_root, variances
from probdyn_ros.inference.regression import condition
from probdyn_ros.signals.sample import Motion

IDENTIFIED = 0.5  # a direction is identified once its std is under this share of the prior's
PRIOR_ONLY = 0.9  # above this share, the data has added next to nothing
RANK_TOLERANCE = 1e-6  # of the largest singular value
SPEEDS = (0.1, 0.5, 1.0)  # in `Robot.unit`s per second


class TorqueBound(NamedTuple):
    """For each row (N,): `bound` = ‖Y‖ ‖θ̃‖, and the predicted `spread` of ‖Δτ‖ = ‖Y θ̃‖, which it bounds.

    θ̃ is the parameters' error. It is unknown, so both norms are root mean squares over the belief.
    """

    time: Array
    bound: Array
    spread: Array
    parameter_error: float


def torque_bound(model: Model, motion: Motion) -> TorqueBound:
    """Return the bound on the torque's error along a motion, beside its predicted spread."""
    covariance, norms, spreads = model.belief.covariance, [], []
    certain, error = model.belief.std == 0, float(np.sqrt(np.trace(covariance)))
    states = np.array([motion.position, motion.velocity, motion.acceleration])
    for _, rows in row_blocks(model.regressor, states):
        rows[..., certain] = 0
        norms.append(np.sqrt(np.linalg.eigvalsh(rows @ rows.swapaxes(1, 2))[:, -1]))
        spreads.append(np.sqrt(variances(rows, covariance).sum(axis=1)))
    return TorqueBound(motion.time, np.concatenate(norms) * error, np.concatenate(spreads), error)


def inspect(model: Model, motion: Motion | None = None) -> dict[str, Any]:
    """Return what `probdyn inspect --json` prints: plain numbers, text, lists and dicts, in SI units."""
    names = model.regressor.names
    drives = slice(model.regressor.slices["payload"].stop, None)
    found = {
        "joints": list(model.robot.joints),
        "roles": {name: role.value for name, role in model.roles.items()},
        "name": model.settings.arm_name,
        **model.provenance.plain(),
        "seconds": float(model.seconds),
        "proven": model.proven,
        "doubts": list(model.doubts),
        "noise_std": dict(zip(model.robot.joints, model.noise_std.tolist(), strict=True)),
        "payload": describe_payload(model.payload),
        "payloads": [describe_payload(payload) for payload in model.payloads],
        "learned_range": _learned_range(model),
        "sensor_lag": model.arm.lag._asdict(),
        "tilt": {"angle": model.tilt, "gravity": model.arm.gravity.tolist()},
        **_rigid_body(model),
        "friction": _friction(model),
        "drive_parameters": _entries(model, names[drives], np.eye(len(names))[drives]),
    }
    if motion is not None:
        along = torque_bound(model, motion)
        found["torque_error"] = {"parameter_error": along.parameter_error} | {
            name: {"rms": float(np.sqrt(np.mean(values**2))), "max": float(values.max())}
            for name, values in (("bound", along.bound), ("spread", along.spread))
        }
    return found


def describe_payload(payload: Payload) -> dict[str, Any]:
    """Return a payload as plain numbers and text."""
    shape = {"center": payload.center.tolist(), "inertia": payload.inertia.tolist()}
    return {"link": payload.link, "mass": payload.mass, "mass_std": payload.mass_std, **shape}


def _learned_range(model: Model) -> dict[str, dict[str, list[float]]]:
    """Each joint's least and greatest position and velocity. It is empty if no range is known."""
    experience = model.experience
    if not len(experience.landmarks):
        return {}
    position, velocity = experience.position.T.tolist(), experience.velocity.T.tolist()
    return {
        joint: {"position": position[index], "velocity": velocity[index]}
        for index, joint in enumerate(model.robot.joints)
    }


def _first_prior(model: Model) -> tuple[Gaussian, Gaussian]:
    """Return the prior before the evidence narrowed it, and what the data alone leaves of its spread.

    The evidence narrows a whole family of parameters when those that it sees are near the URDF. That is a
    fair guess about the others, but it must not pass for having measured them.
    """
    mean, std = model.prior.mean, model.widest_prior_std
    return Gaussian(mean, std**2), condition(mean, std, model.information, model.information @ mean)


def _entries(model: Model, names: Sequence[str], matrix: Array) -> list[dict[str, Any]]:
    now, before, measured = (belief.transform(matrix) for belief in (model.belief, *_first_prior(model)))
    columns = {"mean": now.mean, "std": now.std, "prior_mean": before.mean, "prior_std": before.std}
    columns["prior_only"] = measured.std >= PRIOR_ONLY * before.std
    return [
        {"name": name} | {key: column[i].item() for key, column in columns.items()}
        for i, name in enumerate(names)
    ]


def _rigid_body(model: Model) -> dict[str, Any]:
    base = base_parameters(model.robot)
    to_base = base.matrix @ apparent_body_matrix(model.regressor, model.noise_std)
    before, measured = (belief.transform(to_base) for belief in _first_prior(model))
    relative = np.linalg.solve(covariance_root(before.covariance), covariance_root(measured.covariance))
    parameters = _entries(model, base.names, to_base)
    for entry, unit, combination in zip(parameters, base.units, base.combinations, strict=True):
        entry.update(unit=unit, combination=combination)

    # The stacked regressor's singular values are the roots of its Gram matrix's eigenvalues.
    columns = model.regressor.slices["links"].start + base.leading
    gram = model.information[np.ix_(columns, columns)]
    norms = np.sqrt(np.maximum(np.diagonal(gram), 0))
    excited = norms * before.std > RANK_TOLERANCE * np.max(norms * before.std)
    scale = np.divide(1, norms, out=np.zeros_like(norms), where=excited)
    sizes = np.sqrt(np.maximum(np.linalg.eigvalsh(gram * np.outer(scale, scale)), 0))
    rank = int(np.count_nonzero(sizes > RANK_TOLERANCE * sizes[-1]))
    return {
        "base_parameters": {
            "count": len(parameters),
            "identified": int(np.count_nonzero(np.linalg.svd(relative, compute_uv=False) < IDENTIFIED)),
            "prior_only": [entry["name"] for entry in parameters if entry["prior_only"]],
            "parameters": parameters,
        },
        "regressor": {
            "rank": rank,
            "condition_number": float(sizes[-1] / sizes[0]) if rank == len(parameters) else None,
        },
    }


def _friction(model: Model) -> dict[str, Any]:
    physical, found = physical_model(model), {}
    for index, (joint, unit) in enumerate(zip(model.robot.joints, np.diag(model.robot.unit), strict=True)):
        velocity = np.outer(SPEEDS, unit)
        sliding = model.friction(velocity)
        found[joint] = {
            "coulomb": float(physical.friction[index]),
            "viscous": float(physical.damping[index]),
            "speed": velocity[:, index].tolist(),
            "mean": sliding.mean[:, index].tolist(),
            "std": sliding.std[:, index].tolist(),
        }
    return found
