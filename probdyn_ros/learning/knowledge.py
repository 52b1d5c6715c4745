"""All that has been learned about an arm without its load, as one value."""

from dataclasses import dataclass, replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.learning import drift, friction, repetition
from probdyn_ros.learning.calibration import Calibration
from probdyn_ros.learning.drift import Drift
from probdyn_ros.learning.evidence import Evidence, InheritedPrior
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.tuning import TUNING
from probdyn_ros.learning.validation import Validation
from probdyn_ros.model.experience import Experience
from probdyn_ros.model.lag import NO_LAG, Lag
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.settings.estimator import Settings


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`posterior` is the last that `evidence` was solved for, and leaves out the `drift`.

    `urdf_error` sizes the prior, and `gravity` (3,) is the robot's, turned by the base's tilt. `seconds` of
    data have been learned, `moving_seconds` of them in motion.
    """

    evidence: Evidence
    posterior: Gaussian
    urdf_error: Array
    drift: Drift
    calibration: Calibration
    experience: Experience
    validation: Validation
    gravity: Array
    lag: Lag = NO_LAG
    seconds: float = 0.0
    moving_seconds: float = 0.0

    @classmethod
    def of_urdf(cls, regressor: Regressor) -> "Knowledge":
        """Return what is known before any data."""
        joints = len(regressor.robot.joints)
        urdf_error = np.zeros((2, joints))
        structure = Prior(regressor).structure(urdf_error)
        return cls(
            Evidence.empty(structure),
            Gaussian(structure.mean, structure.std**2),
            urdf_error,
            Drift.none(joints),
            Calibration.none(joints),
            Experience.none(joints, TUNING.radius),
            Validation.none(joints),
            regressor.robot.gravity,
        )

    @property
    def knows_motion(self) -> bool:
        """Whether enough motion has been learned to tell a contact from the model's own error."""
        return self.moving_seconds >= TUNING.warm_up

    @property
    def is_young(self) -> bool:
        """Whether its error on new motion may still pass for a light contact."""
        return self.moving_seconds < TUNING.young_until

    def continues(self, earlier: "Knowledge") -> bool:
        """Whether it still holds all of an earlier state's evidence."""
        priors = [each.evidence.inherited for each in (self, earlier)]
        mine, theirs = [prior.belief.std if prior else np.zeros(0) for prior in priors]
        return (
            np.array_equal(mine, theirs)
            and np.array_equal(self.gravity, earlier.gravity)
            and self.seconds >= earlier.seconds - TUNING.segment
        )

    def step_between_runs(self, settings: Settings) -> float:
        """Return the std by which the drift may have stepped at the start of a run."""
        return TUNING.new_run if self.knows_motion and settings.friction_drift else 0.0

    def drift_directions(self, regressor: Regressor) -> Array:
        """Return the changes of θ (p, 3 n) that the drift is measured in."""
        return drift.directions(regressor, self.posterior.mean, self.evidence.misfit)

    def belief(self, regressor: Regressor) -> Gaussian:
        """Return the belief about θ as the arm is now, with the drift."""
        along = self.drift_directions(regressor)
        covariance = self.posterior.covariance + along @ self.drift.covariance @ along.T
        mean = self.posterior.mean + along @ self.drift.mean
        return Gaussian.unchecked(np.where(regressor.is_friction, np.maximum(mean, 0), mean), covariance)

    def friction_ratio(self, regressor: Regressor) -> Gaussian:
        """Return the belief about each motor's friction (n,), over what it was in the first training."""
        rows = friction.typical_rows(regressor, self.experience)
        baseline = np.hypot(rows @ self.posterior.mean, 1e-9)
        shares = rows @ self.drift_directions(regressor) / baseline[:, None]
        return Gaussian(1 + shares @ self.drift.mean, shares @ self.drift.covariance @ shares.T)

    def snapshot(self, regressor: Regressor) -> Snapshot:
        """Return what predictions need of it."""
        belief, evidence = self.belief(regressor), self.evidence
        return Snapshot(
            mean=belief.mean,
            covariance=belief.covariance,
            noise=evidence.variance[-1],
            misfit=evidence.misfit,
            factors=self.calibration.factors,
            breakaway=friction.breakaway(regressor, belief),
            experience=self.experience,
            lag=self.lag,
            gravity=self.gravity,
        )

    def inflated(self, directions: Array) -> "Knowledge":
        """Return what still holds once θ has moved by `directions` (p, k) times a standard normal vector."""
        information = self.evidence.information
        belief = Gaussian(self.posterior.mean, self.posterior.covariance + directions @ directions.T)
        coupling = information @ directions
        inner = np.eye(directions.shape[1]) + directions.T @ coupling
        inherited = InheritedPrior(
            belief, information - coupling @ np.linalg.solve(inner, coupling.T), self.evidence.variance
        )
        return replace(
            self,
            evidence=replace(Evidence.empty(self.evidence.structure, inherited), scales=self.evidence.scales),
            posterior=belief,
            experience=repetition.afresh(self.experience),
            validation=Validation.none(self.urdf_error.shape[1]),
        )

    def as_prior(self, regressor: Regressor, directions: Array) -> "Knowledge":
        """Return it as the prior of a new training: `inflated`, with the drift so far as its baseline."""
        fresh = replace(self, posterior=self.belief(regressor), drift=Drift.none(len(regressor.robot.joints)))
        return replace(fresh.inflated(directions), seconds=0.0, moving_seconds=0.0)
