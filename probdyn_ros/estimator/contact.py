"""Is something touching the arm?"""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.inference.gaussian import Prediction


def thresholds(false_alarm_rate: float, joints: int) -> Array:
    """Return the squared Mahalanobis distance exceeded at that rate, for 0 to `joints` measured efforts."""
    from scipy.special import chdtri  # slow to import, and `fit` and `predict` never need it

    return chdtri(np.maximum(np.arange(joints + 1), 1), false_alarm_rate)


def beyond_band(residual: Array, friction: Array, band: Array) -> Array:
    """Return the part of a residual that a stuck joint cannot account for, given the predicted `friction`.

    A resting joint holds anything within ± `band` of the torque without friction. That is a hard bound, so
    testing against it finds far lighter pushes than treating the band as Gaussian noise would.
    """
    used = np.minimum(np.maximum(friction, -band), band)
    return residual - np.minimum(np.maximum(residual, -band - used), band - used)


def flags(excess: Array, prediction: Prediction, band: Array, limits: Array) -> Array:
    """Return which rows (N,) of `excess` (N, n) are too unlikely without a contact. NaN is left out."""
    length, count = excess.shape
    missing, covariance = np.isnan(excess), prediction.covariance
    variance = covariance.reshape(length, -1)[:, :: count + 1]
    variance -= band**2 / 3  # `excess` has already allowed for the band
    if missing.any():
        excess = np.where(missing, 0.0, excess)
        variance[missing] = 1e30
    distance = (excess[:, None] @ np.linalg.solve(covariance, excess[..., None]))[:, 0, 0]
    return distance > limits[count - missing.sum(axis=1)]
