"""Opening a model file of format 1, whose evidence was of the arm and its payload together."""

from dataclasses import replace
from typing import Any

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import NO_LOAD, Load
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.learning.bands import Bands
from probdyn_ros.learning.calibration import Calibration
from probdyn_ros.learning.evidence import Evidence, InheritedPrior
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.model.spread import NOISE


def migrate(
    regressor: Regressor, header: dict[str, Any], arrays: dict[str, Array]
) -> tuple[Knowledge, tuple[Load, ...]]:
    """Return the same belief, with the payload apart. It becomes the prior of all further learning.

    Such a file does not say which poses and speeds it has seen, so all count as new.
    """
    new, block = Knowledge.of_urdf(regressor), regressor.slices["payload"]
    structure, variance = new.evidence.structure, arrays["noise_variance"]
    if variance.shape != new.evidence.variance.shape or arrays["mean"].shape != structure.mean.shape:
        raise ValueError("an array has the wrong shape")
    bands = Bands(arrays["grams"], arrays["counts"], arrays["open_sums"], int(header["block_position"]))
    recent = Evidence(replace(structure, support=arrays["support"]), bands, new.evidence.scales, variance)
    information = recent.information + arrays["archive"][:-1, :-1]

    mean, covariance = arrays["mean"].copy(), arrays["covariance"].copy()
    load = Load(mean[block].copy(), covariance[block, block].copy())
    mean[block] = covariance[block] = covariance[:, block] = information[block] = information[:, block] = 0
    belief = Gaussian(mean, covariance)
    seconds, scaled = new.calibration
    seconds[NOISE] = 10.0
    scaled[NOISE] = seconds[NOISE] * arrays["interval_scale"] ** 2
    knowledge = replace(
        new,
        evidence=Evidence.empty(structure, InheritedPrior(belief, information, variance)),
        posterior=belief,
        calibration=Calibration(seconds, scaled),
        validation=new.validation._replace(passed=header["validated"]),
        seconds=float(header["seconds"]),
        moving_seconds=float(header["moving_seconds"]),
    )
    return knowledge, (load, *[NO_LOAD] * (len(regressor.tools) - 1))
