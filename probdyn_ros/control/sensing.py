"""What a momentum observer outside Python needs beside the model's mean."""

from typing import Any

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import variances
from probdyn_ros.learning.prior import Prior
from probdyn_ros.model import spread
from probdyn_ros.model.tuning import TUNING
from probdyn_ros.monitor.jump_test import UNMEASURED
from probdyn_ros.settings.estimator import Role

PROBES = 24  # states over which the parameters' doubt is averaged
GENTLE = 0.5  # joint units per second, and per second squared


def sensing(model: Model) -> dict[str, Any]:
    """Return the tool, how the efforts lag, and how far they may be from the model's torque.

    Y Σ Yᵀ costs too much for a real-time loop. So the slow `error` is a mean variance between the poses `low`
    and `high` that were learned, and `far_error` one for up to a joint unit beyond them.
    """
    robot, regressor, arm = model.robot, model.regressor, model.snapshot
    low, high = arm.experience.position
    late = regressor.slices.get("delay")
    unseen = Prior(regressor).unseen_friction(model.knowledge.urdf_error)
    misfit = (arm.factors[spread.DISTANCE] + TUNING.between_zero) * arm.misfit + unseen**2
    roles = model.roles
    unused = [roles[name] is not Role.LEARNED for name in robot.joints]
    per_joint = {
        "position_scale": model.settings.per_joint("position_scale", robot.joints),
        "lead": arm.mean[late] if late else np.zeros(len(low)),
        "noise": np.where(unused, UNMEASURED, arm.noise),
        "error": misfit + _doubt(model, low, high),
        "far_error": _doubt(model, low - robot.unit, high + robot.unit),
        "low": low,
        "high": high,
        "breakaway": arm.breakaway[0],
        "breakaway_per_load": arm.breakaway[1],
    }
    return {
        "tool": regressor.mount.link,
        "tip": regressor.mount.tip.tolist(),
        "usual_force": regressor.mount.usual_force,
        **arm.lag._asdict(),
        **{name: values.tolist() for name, values in per_joint.items()},
    }


def _doubt(model: Model, low: Array, high: Array) -> Array:
    """Return the variance (n,) that the parameters give the torque of gentle motion between two poses."""
    random, shape = np.random.default_rng(0), (PROBES, len(low))
    rates = GENTLE * model.robot.unit * random.uniform(-1, 1, (2, *shape))
    rows = model.regressor.copy().rows(random.uniform(low, high, shape), *rates)
    own = variances(rows.reshape(-1, rows.shape[2]), model.arm.covariance).reshape(shape)
    return model.arm.factors[spread.PARAMETERS] * own.mean(axis=0)
