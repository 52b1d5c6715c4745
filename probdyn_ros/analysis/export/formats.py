"""What has been learned, as a URDF, as MJCF, and as YAML for a xacro description."""

import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import yaml

from probdyn_ros.analysis.export.mjcf import HullReader, mjcf_text
from probdyn_ros.analysis.export.urdf_rewriting import rewrite_urdf
from probdyn_ros.dynamics import tilt_note
from probdyn_ros.dynamics.urdf import INERTIA, Description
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
    urdf, robot = export_urdf(model, physical), model.robot
    moving = {frame.name for frame in robot.model.frames if frame.parentJoint}
    links = {}
    for link in ET.fromstring(urdf).findall("link"):
        if link.get("name") in moving and (inertial := link.find("inertial")) is not None:
            parts = {part.tag: part.attrib for part in inertial}
            links[link.attrib["name"]] = {
                "mass": float(parts["mass"]["value"]),
                "origin": {key: parts.get("origin", {}).get(key, "0 0 0") for key in ("xyz", "rpy")},
                "inertia": {key: float(parts.get("inertia", {}).get(key, 0)) for key in INERTIA},
            }
    exported = Description(urdf).joints
    joints = {
        name: {"damping": exported[name].damping, "friction": exported[name].friction, "armature": 0.0}
        for name in robot.movers
    }
    for name, armature in zip(robot.joints, physical.armature, strict=True):
        joints[name]["armature"] = float(f"{armature:.12g}")
    found: dict[str, dict[str, Any]] = {"links": links, "joints": joints}
    for key, names in (("numeric_links", links), ("numeric_joints", joints)):
        if literals := _literals(names):
            found[key] = literals
    return yaml.safe_dump(found, sort_keys=False, default_flow_style=None)


def _literals(names: Iterable[str]) -> dict[str, str]:
    """Return the names by the text that xacro makes of them: it hands a macro 007 as the number 7."""
    found = defaultdict(list)
    for name in names:
        for kind in (int, float, {"true": True, "false": False}.__getitem__):
            with suppress(ValueError, KeyError):
                found[str(kind(name))].append(name)
                break
    unclear = "{}, of which one must be chosen in single quotes"
    return {
        key: same[0] if len(same) == 1 else unclear.format(" or ".join(same)) for key, same in found.items()
    }
