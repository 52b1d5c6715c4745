"""The snapshot that the real-time controller and the force sensor take. Its `model` has these keys.

    joints            each one's name and limits; a missing limit is null
    bodies            each one's place in the tree, the `joint` that moves it times `multiplier`, its ten
                      `urdf`, `learned` and `driver` parameters, and the `links` that are fixed to it
    terms             each drive term's `Law`, with its `values` by joint
    gravity           as the setting, which the driver is taken to use; `learned_gravity` has the base's tilt
    transmission      as the setting
    status, sensing   see `status.py` and `sensing.py`

The checksum covers the values in the order of their keys. Version 1 lacks `learned_gravity`, `status` and
`sensing`. Its standing counts as `saved`, and the force sensor does not start from it.
"""

import json
import struct
import zlib
from typing import Any

import numpy as np
import pinocchio as pin

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.sensing import sensing
from probdyn_ros.control.status import Status
from probdyn_ros.dynamics.bodies import body_matrix
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import Law
from probdyn_ros.dynamics.tool import BODY
from probdyn_ros.estimator.model import Model

VERSION = 2


def snapshot_text(model: Model, driver: Robot | None = None, status: Status | None = None) -> str:
    """Return the model's mean as JSON. `driver` has the masses that the arm's driver compensates."""
    robot, regressor, mean = model.robot, model.regressor, model.snapshot.mean
    learned = body_matrix(regressor) @ mean
    inertias = {"urdf": robot.parameters, "learned": learned, "driver": (driver or robot).parameters}
    bodies = _bodies(robot.copy())
    for name, values in inertias.items():
        for body, own in zip(bodies, values.reshape(-1, 10), strict=True):
            body[name] = own.tolist()
    terms = []
    for term in regressor.terms:
        if not isinstance(law := term.column, Law):
            raise ProbdynError(
                f"the model has the term {term.name!r}, which only Python can evaluate: "
                "learn a model with the built-in terms for the real-time controller"
            )
        if law.kind != "torque_rate":  # that is the sensor's delay, and no torque
            roles = {"name": term.name, "at_motor": term.at_motor, "friction": term.friction}
            terms.append(vars(law) | roles | {"values": mean[regressor.slices[term.name]].tolist()})
    return sealed(
        {
            "joints": _joints(robot),
            "bodies": bodies,
            "terms": terms,
            "gravity": robot.gravity.tolist(),
            "learned_gravity": regressor.gravity.tolist(),
            "transmission": regressor.transmission.ravel().tolist(),
            "status": (status or Status.of(model))._asdict(),
            "sensing": sensing(model),
        }
    )


def sealed(contents: dict[str, Any]) -> str:
    """Return the whole document, with its version and checksum."""
    head = {"format": "probdyn snapshot", "version": VERSION, "crc32": zlib.crc32(_as_bytes(contents))}
    return json.dumps(head | {"model": contents}, allow_nan=False) + "\n"


def _joints(robot: Robot) -> list[dict[str, Any]]:
    limits = {"lower": robot.lower, "upper": robot.upper}
    limits |= {"max_speed": robot.velocity_limit, "max_effort": robot.effort_limit, "unit": robot.unit}
    return [
        {"name": name, "continuous": int(robot.continuous[index])}
        | {key: float(each[index]) if np.isfinite(each[index]) else None for key, each in limits.items()}
        for index, name in enumerate(robot.joints)
    ]


def _bodies(robot: Robot) -> list[dict[str, Any]]:
    model, bodies = robot.model, []
    pin.computeJointJacobians(model, robot.data, pin.neutral(model))
    for index in range(model.nv):
        motion = pin.getJointJacobian(model, robot.data, index + 1, pin.LOCAL).reshape(2, 3, -1)[..., index]
        slides = bool(np.linalg.norm(motion[0]) > 0.5)
        links = [frame for frame in model.frames if frame.type == BODY and frame.parentJoint == index + 1]
        bodies.append(
            {
                "parent": model.parents[index + 1] - 1,
                **_placement(model.jointPlacements[index + 1]),
                "axis": (np.round(motion[1 - slides], 14) + 0.0).tolist(),
                "slides": slides,
                "joint": int(np.abs(robot.coupling[index]).argmax()),
                "multiplier": float(robot.coupling[index].sum()),
                "links": [{"name": link.name, **_placement(link.placement)} for link in links],
            }
        )
    return bodies


def _placement(placement: pin.SE3) -> dict[str, list[float]]:
    return {"rotation": placement.rotation.ravel().tolist(), "translation": placement.translation.tolist()}


def _as_bytes(value: Any) -> bytes:
    """All the values in the order of their keys: text as UTF-8, and numbers as doubles."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return b"".join(map(_as_bytes, value))
    return b"" if value is None else value.encode() if isinstance(value, str) else struct.pack("<d", value)
