"""A belief about one arm at one moment."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, STANDSTILL, Term
from probdyn_ros.dynamics.tool import Payload
from probdyn_ros.estimator import model_file
from probdyn_ros.inference.evidence import Evidence
from probdyn_ros.inference.gaussian import Gaussian, Prediction
from probdyn_ros.settings.estimator import Settings

UNSETTLED = 3.0  # the spread is this much wider where the smoother sees only one side
REVERSAL = 0.12  # of the smoother's half-width; how well the moment of a reversal is known
WARM_UP = 5.0  # s of motion
PART_OF_THE_MODEL = ("gravity", "transmission", "tool_link", "bandwidth")


@dataclass(frozen=True, eq=False)
class Model:
    """The belief about θ, the noise, and the evidence behind both. It never changes.

    `seconds` of data have been learned, `moving_seconds` of them in motion. `interval_scale` (n,) is the
    correction that tracking the coverage has found. While `in_doubt`, the payload is taken as unknown.
    """

    regressor: Regressor
    settings: Settings
    evidence: Evidence
    posterior: Gaussian
    interval_scale: Array
    seconds: float = 0.0
    moving_seconds: float = 0.0
    in_doubt: bool = False

    @classmethod
    def from_urdf(
        cls, robot: Robot, settings: Settings | None = None, terms: Sequence[Term] = DRIVE_TERMS
    ) -> "Model":
        """Return the prior. Gravity and the joints are the robot's."""
        settings = _for_robot(settings or Settings(), robot)
        regressor = Regressor(robot, settings, terms)
        structure = regressor.structure()
        scales = np.ones(structure.family.max() + 1)
        scales[structure.family[regressor.slices["payload"]]] = 0
        evidence = Evidence.empty(structure, scales)
        prior = Gaussian(structure.mean, evidence.prior_std**2)
        return cls(regressor, settings, evidence, prior, np.ones(len(robot.joints)))

    @classmethod
    def load(cls, path: PathLike, terms: Sequence[Term] = DRIVE_TERMS) -> "Model":
        """Open a model file. `terms` must include any of your own that it was learned with."""
        return cls(**model_file.read(path, terms))

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically."""
        model_file.write(
            path, **{field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        )

    @property
    def robot(self) -> Robot:
        """The arm as its URDF has it."""
        return self.regressor.robot

    @property
    def knows_motion(self) -> bool:
        """Whether enough motion has been learned to tell a contact from the model's own error."""
        return self.moving_seconds >= WARM_UP

    @cached_property
    def belief(self) -> Gaussian:
        """The belief about θ, in the order of `regressor.names`."""
        if not self.in_doubt:
            return self.posterior
        doubt = np.zeros(len(self.posterior.mean))
        doubt[self.regressor.slices["payload"]] = self._payload_variance
        return Gaussian(self.posterior.mean, self.posterior.covariance + np.diag(doubt))

    @property
    def prior(self) -> Gaussian:
        """The prior, with its scales as the evidence has set them."""
        return Gaussian(self.evidence.centre, self.evidence.prior_std**2)

    @cached_property
    def information(self) -> Array:
        """The data's part of the posterior precision, shape (p, p)."""
        return self.evidence.information()[:-1, :-1]

    @property
    def noise_std(self) -> Array:
        """The spread (n,) of the raw effort about the model, in motion."""
        return np.sqrt(self.evidence.variance[-1])

    @property
    def evidence_variance(self) -> Array:
        """The variance (n,) that an independent row at `learning_rate` would need, to teach as much."""
        return 1 / self.evidence.band_weights[-1]

    @property
    def learning_rate(self) -> float:
        """Filtered rows per second."""
        return self.settings.learning_rate

    @property
    def payload(self) -> Payload:
        """What has been added to the tool since the arm was first learned."""
        block = self.regressor.slices["payload"]
        return self.regressor.mount.payload(
            Gaussian(self.belief.mean[block], self.belief.covariance[block, block])
        )

    def torque(
        self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike, memory: Memory | None = None
    ) -> Prediction:
        """Return the torque that one state (n,) or consecutive states (N, n) need.

        Friction depends on the path so far: pass the same dict as `memory` to carry it from call to call.
        """
        rows = self.regressor.rows(position, velocity, acceleration, memory)
        band = self.friction_band(
            np.atleast_2d(velocity), rows @ self.regressor.urdf_parameters, np.atleast_2d(acceleration)
        )
        prediction = self.widen(self.predict_rows(rows, band), rows)
        return prediction if np.ndim(position) > 1 else Prediction(*(x[0] for x in vars(prediction).values()))

    def friction(self, velocity: ArrayLike) -> Prediction:
        """Return the friction in steady sliding at velocities (N, n), without load."""
        motors = np.atleast_2d(velocity) @ self.regressor.transmission.T
        return self.belief.predict(self.regressor.friction_rows(motors))

    def friction_band(self, velocity: Array, urdf_torque: Array, acceleration: Array | float = 0.0) -> Array:
        """Return the torque (N, n) by which friction may differ either way, at rest or while reversing."""
        transmission, (idle, per_load) = self.regressor.transmission, self.breakaway
        blur = REVERSAL * self.settings.half_width * np.broadcast_to(acceleration, velocity.shape)
        slowness = np.square(velocity @ transmission.T) / (STANDSTILL**2 + np.square(blur @ transmission.T))
        stuck = np.exp(-0.5 * np.minimum(slowness, 100))
        return (stuck * (idle + per_load * self.regressor.load(urdf_torque))) @ np.abs(transmission)

    def friction_part(self, rows: Array) -> Array:
        """Return the friction (N, n) in the mean predicted for Y (N, n, p)."""
        return rows @ (self.posterior.mean * self.regressor.is_friction)

    def predict_rows(self, rows: Array, band: Array, settled: Array | None = None) -> Prediction:
        """Return the raw effort's distribution for Y (N, n, p), leaving any doubt about the payload aside."""
        length, count, _ = rows.shape
        support, covariance = self._by_joint
        compact = rows.reshape(length, -1).take(support, axis=1).transpose(1, 0, 2)
        spread = (compact @ covariance).transpose(1, 0, 2) @ rows.transpose(0, 2, 1)
        spread = (spread + spread.transpose(0, 2, 1)) / 2
        own, gain = spread.diagonal(axis1=1, axis2=2), self.interval_scale**2
        if settled is not None and not settled.all():
            gain = np.outer(np.where(settled, 1.0, UNSETTLED**2), gain)
        noise = np.zeros((length, count * count))
        noise[:, :: count + 1] = gain * (own + self.evidence.variance[-1]) - own + band**2 / 3
        return Prediction(rows @ self.posterior.mean, spread, noise.reshape(spread.shape))

    def widen(self, prediction: Prediction, rows: Array) -> Prediction:
        """Add the doubt about the payload, if there is any."""
        if not self.in_doubt:
            return prediction
        tool = rows[..., self.regressor.slices["payload"]] * np.sqrt(self._payload_variance)
        spread = prediction.parameter_covariance + tool @ tool.transpose(0, 2, 1)
        return replace(prediction, parameter_covariance=spread)

    def with_settings(self, settings: Settings) -> "Model":
        """Return the model with other settings for its stream, refusing those that it was built on."""
        settings = replace(settings, joints=settings.joints or self.settings.joints)
        joints, old = self.robot.joints, self.settings
        if set(settings.joints or joints) != set(joints):
            raise ProbdynError(
                f"the model is for the joints {', '.join(joints)}: use those, or learn a new one"
            )
        for name in PART_OF_THE_MODEL:
            same = getattr(settings, name) == getattr(old, name)
            if name == "transmission":
                same = np.array_equal(settings.transmission_matrix(joints), self.regressor.transmission)
            if not same:
                raise ProbdynError(
                    f"the model was learned with the setting {name!r} at {getattr(old, name)!r}: "
                    "keep that value, or learn a new model"
                )
        return replace(self, settings=_for_robot(settings, self.robot))

    def check_robot(self, robot: Robot) -> None:
        """Raise unless the model is for these joints of this URDF. Visuals and comments may differ."""
        own = self.robot
        if robot.joints != own.joints:
            raise ProbdynError(
                f"the model is for the joints {', '.join(own.joints)}, not {', '.join(robot.joints)}: "
                "use those joints, or another model file"
            )
        state = np.sin(np.arange(3 * 4 * len(own.joints))).reshape(3, 4, -1)
        for what, ours, theirs in (
            ("gravity", own.gravity, robot.gravity),
            ("inertias", own.parameters, robot.parameters),
            ("geometry", own.copy().regressor(*state), robot.copy().regressor(*state)),
        ):
            if not np.allclose(ours, theirs, atol=1e-7):
                raise ProbdynError(
                    f"the model is for a URDF with other {what}: use the URDF and settings that it was "
                    "learned with, or another model file"
                )

    @cached_property
    def _by_joint(self) -> tuple[Array, Array]:
        """Where a flat Y can be non-zero (n, m), and those rows of Σ (n, m, p); this halves the work."""
        columns = self.evidence.structure.support[:, :-1]
        offsets = len(self.posterior.mean) * np.arange(len(columns))[:, None]
        return columns + offsets, self.posterior.covariance[columns]

    @property
    def _payload_variance(self) -> Array:
        return self.evidence.structure.std[self.regressor.slices["payload"]] ** 2

    @cached_property
    def breakaway(self) -> tuple[Array, Array]:
        """Each motor's friction as it starts to slide, with its uncertainty: without load, and per load."""
        idle, loaded = self.regressor.breakaway_rows
        level = self.posterior.predict(idle)
        return np.hypot(level.mean, level.std), np.maximum((loaded - idle) @ self.posterior.mean, 0)


def _for_robot(settings: Settings, robot: Robot) -> Settings:
    if set(settings.joints or robot.joints) != set(robot.joints):
        raise ProbdynError(
            f"the setting 'joints' differs from the robot's, {', '.join(robot.joints)}: make them agree"
        )
    if settings.gravity not in (Settings().gravity, tuple(robot.gravity)):
        raise ProbdynError("the setting 'gravity' differs from the robot's: give it to the Robot too")
    for name in ("effort_scale", "position_scale"):
        settings.per_joint(name, robot.joints)
    return replace(settings, gravity=tuple(robot.gravity))
