"""What a controller is told about a model, in a snapshot or in a comment at the end of a learned URDF."""

import json
import re
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.estimator.model import Model

COMMENT = re.compile(r"<!-- probdyn status (.*) -->\s*\Z")


class Status(NamedTuple):
    """`declaration` is another number for each load that the user declares, and zero before any.

    `effort_scale` turns the driver's efforts into torque, in the order of the robot's joints, or is None if
    they are not those that were learned from. They come `effort_lag` s late, and may lack the URDF's gravity.
    `payload` (10 m) is the loads' part of the bodies' parameters.
    """

    standing: Standing = Standing.SAVED
    declaration: int = 0
    effort_scale: list[float] | None = None
    effort_lag: float = 0.0
    effort_without_gravity: bool = False
    payload: list[float] | None = None

    @classmethod
    def of(cls, model: Model) -> "Status":
        """Return the status of a model by itself, as from its file."""
        settings, regressor, payload = model.settings, model.regressor, np.zeros_like(model.robot.parameters)
        for tool, load in zip(regressor.tools, model.loads, strict=True):
            payload[tool.columns] += load.mean
        scale = settings.per_joint("effort_scale", model.robot.joints).tolist()
        return cls(
            Standing.SAVED if model.proven else Standing.UNPROVEN,
            effort_scale=scale,
            effort_without_gravity=settings.effort_without_gravity,
            effort_lag=max(float(sum(model.snapshot.lag)), 0.0),
            payload=payload.tolist(),
        )

    @classmethod
    def in_urdf(cls, urdf: str, robot: Robot) -> "Status | None":
        """Return the status that a URDF of that arm ends with, if any."""
        if not (found := COMMENT.search(urdf)):
            return None
        try:
            given = cls(**json.loads(found[1]))
            sizes = (given.effort_scale, len(robot.joints)), (given.payload, len(robot.parameters))
            if given.effort_lag >= 0 and all(x is None or np.isfinite(x).sum() == size for x, size in sizes):
                return given._replace(standing=Standing(given.standing))
        except (ValueError, TypeError):
            pass
        raise ProbdynError("the learned URDF's status is damaged, or is for other joints")

    def added_to(self, urdf: str) -> str:
        """Return the URDF with this at its end."""
        return f"{urdf}<!-- probdyn status {json.dumps(self._asdict())} -->\n"
