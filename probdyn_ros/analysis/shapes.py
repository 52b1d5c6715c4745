"""A URDF's collision shapes, and the convex hulls of its meshes."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from scipy.spatial import ConvexHull

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, require


def load_shapes(model: pin.Model, urdf: ET.Element, folders: Sequence[str]) -> pin.GeometryModel:
    """Return the collision shapes. Pinocchio seeks meshes in `folders` and in ROS's packages."""
    text = ET.tostring(urdf, encoding="unicode")
    try:
        return pin.buildGeomFromUrdfString(
            model, text, pin.GeometryType.COLLISION, package_dirs=list(folders)
        )
    except (ValueError, RuntimeError) as error:
        raise ProbdynError(" ".join(str(error).rpartition("message:")[2].split()).rstrip(".")) from error


def mesh_corners(collision: ET.Element, folders: Sequence[str]) -> Array:
    """Return the corners (k, 3) of the hull of one `<collision>` mesh, scaled, in the mesh's frame."""
    urdf = ET.Element("robot", name="shape")
    model = pin.buildModelFromXML('<robot name="shape"><link name="link"/></robot>')
    ET.SubElement(urdf, "link", name="link").append(collision)
    shapes = load_shapes(model, urdf, folders).geometryObjects
    if not len(shapes):
        raise ProbdynError("its <collision> is malformed")
    return _hull(shapes[0].geometry.vertices()).points


def convex(mesh: Any) -> Any:
    """Return the hull of one of coal's meshes, as one of its shapes."""
    coal, hull = require("coal", "the collision check"), _hull(mesh.vertices())
    corners, faces = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    corners.extend(hull.points)
    faces.extend(coal.Triangle(*face) for face in hull.simplices.tolist())
    return coal.Convex(corners, faces)


def _hull(points: Array) -> ConvexHull:
    """Return the hull of points (N, 3), with only its corners. A flat one is given some thickness."""
    centred = points - points.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred.T @ centred / len(points))
    thinnest = 1e-3 * np.sqrt(sizes[-1]) + 1e-5
    for axis in axes.T[sizes < thinnest**2]:
        points = np.vstack([points + thinnest * axis, points - thinnest * axis])
    return ConvexHull(points[ConvexHull(points).vertices], qhull_options="QJ")  # which keeps every corner
