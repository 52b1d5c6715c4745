"""What has been learned, as a URDF, as MJCF, and as YAML for a xacro description."""

import xml.etree.ElementTree as ET

import yaml

from probdyn_ros.analysis.export.mjcf import HullReader, mjcf_text
from probdyn_ros.analysis.export.urdf_rewriting import rewrite_urdf
from probdyn_ros.dynamics import tilt_note
from probdyn_ros.dynamics.urdf import INERTIA
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import PhysicalModel, physical_model


def export_urdf(model: Model, physical: PhysicalModel | None = None) -> str:
    """Return the model's URDF with learned, physically possible inertias, damping and friction.

    Pass `physical` if you already have `physical_model(model)`. Any thread may call this. A model that was
    learned under a likely mistake is refused.
    """
    model.check_fit_for_export()
    physical = physical or physical_model(model)
    urdf = rewrite_urdf(model.robot, physical.parameters, physical.damping, physical.friction)
    urdf = tilt_note.removed_from(urdf)  # the model's own URDF may be an earlier export
    return tilt_note.added_to(urdf, model.arm.gravity) if model.tilt else urdf


def export_mjcf(model: Model, physical: PhysicalModel, hull: HullReader) -> str:
    """Return a MuJoCo model. `physical` is `physical_model(model, Holds.SPRINGS)`."""
    return mjcf_text(export_urdf(model, physical), model.regressor, physical, hull)


def export_yaml(model: Model, physical: PhysicalModel) -> str:
    """Return the exported URDF's inertials and joint dynamics under their names there, and the armature."""
    root, robot = ET.fromstring(export_urdf(model, physical)), model.robot
    moving = {frame.name for frame in robot.model.frames if frame.parentJoint}
    links = {}
    for link in root.findall("link"):
        if link.get("name") in moving and (inertial := link.find("inertial")) is not None:
            parts = {part.tag: part.attrib for part in inertial}
            links[link.get("name")] = {
                "mass": float(parts["mass"]["value"]),
                "origin": {key: parts.get("origin", {}).get(key, "0 0 0") for key in ("xyz", "rpy")},
                "inertia": {key: float(parts.get("inertia", {}).get(key, 0)) for key in INERTIA},
            }
    joints = {name: dict.fromkeys(("damping", "friction", "armature"), 0.0) for name in robot.movers}
    for name, *values in zip(
        robot.joints, physical.damping, physical.friction, physical.armature, strict=True
    ):
        joints[name] = {key: float(f"{x:.12g}") for key, x in zip(joints[name], values, strict=True)}
    return yaml.safe_dump({"links": links, "joints": joints}, sort_keys=False, default_flow_style=None)
