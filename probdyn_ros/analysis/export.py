"""A URDF with what has been learned in it."""

from probdyn_ros.analysis.projection import PhysicalModel, physical_model
from probdyn_ros.analysis.urdf_rewriting import rewrite_urdf
from probdyn_ros.estimator.model import Model


def export_urdf(model: Model, physical: PhysicalModel | None = None) -> str:
    """Return the model's URDF with learned, physically possible inertias, damping and friction.

    Pass `physical` if you already have `physical_model(model)`. Any thread may call this.
    """
    physical = physical or physical_model(model)
    return rewrite_urdf(model.robot, physical.parameters, physical.damping, physical.friction)
