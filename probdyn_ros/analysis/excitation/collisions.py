"""Whether a pose keeps the arm clear of a floor, of boxes and of itself, by Pinocchio's collision models."""

import itertools
import logging
import xml.etree.ElementTree as ET
from collections.abc import Iterable

import numpy as np
import pinocchio as pin

from probdyn_ros.analysis.shapes import convex, load_shapes
from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, require
from probdyn_ros.dynamics.bodies import probe_states
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf_file import xml_text
from probdyn_ros.settings.analysis import ExcitationSettings

POSES = 25
FLOOR_SIZE = 100.0  # m; the floor is a slab this wide and deep
LEAST_GAP = 0.001  # m
NESTED = 0.004  # m; hulls that are usually closer than this say too little about their meshes
DETAILED = 500  # triangles
WAIVER = "or waive the check with --no-collision-check"

log = logging.getLogger(__name__)


class Scene:
    """The arm's collision shapes among the obstacles. Joints that are not learned stay at zero.

    Links on the two sides of one joint are not checked against each other, nor links that overlap in every
    pose. Links that are built closer than twice the clearance keep half of their usual gap instead, and so
    does a shoulder that can never rise that far above the floor.

    A detailed mesh is replaced by its convex hull, which holds it and is far quicker to check. Only a pair
    whose hulls would usually be too close, because the links nest, is checked by its meshes.
    """

    def __init__(self, robot: Robot, settings: ExcitationSettings) -> None:
        self._robot = robot.copy()
        self._shapes = shapes = _load_shapes(robot, settings.mesh_path)
        joints = [shape.parentJoint for shape in shapes.geometryObjects]
        frames = robot.model.frames
        self._names = [f"link {frames[shape.parentFrame].name!r}" for shape in shapes.geometryObjects]
        for index, link in enumerate(robot.links, start=1):
            if index not in joints:
                log.warning("link %r has no <collision> shape, so nothing keeps it clear: add one", link)
        self.reach = _reach(robot, shapes)
        self._add_obstacles(settings)
        margins = self._pair_margins(joints, settings.clearance)
        self._pair_up(margins)
        self._margins, self._data = list(margins.values()), shapes.createData()

    def too_close(self, position: Array, room: float = 1.0) -> Array:
        """Return which of the poses (N, n) lack `room` times the clearance."""
        for request, margin in zip(self._data.collisionRequests, self._margins, strict=True):
            request.security_margin, request.distance_upper_bound = room * margin, 2 * room * margin
        robot, shapes = self._robot, self._shapes
        poses = robot.configuration(position)
        hits = [pin.computeCollisions(robot.model, robot.data, shapes, self._data, q, True) for q in poses]
        return np.array(hits, bool)

    def obstruction(self, position: Array, room: float = 1.0) -> str:
        """Say what is too close to what in one pose (n,), or return nothing."""
        if not self.too_close(position[None], room)[0]:
            return ""
        touching = [result.isCollision() for result in self._data.collisionResults]
        pair = self._shapes.collisionPairs[touching.index(True)]
        return f"{self._names[pair.first]} is too close to {self._names[pair.second]}"

    def _add_obstacles(self, settings: ExcitationSettings) -> None:
        """Add the floor, and then the boxes, after the arm's shapes."""
        coal = require("coal", "the collision check")
        slab = np.array([[-1, -1, -2], [1, 1, 0]]) * FLOOR_SIZE / 2 + [0, 0, settings.floor]
        for number, (low, high) in enumerate([slab, *settings.boxes]):
            self._names.append(f"box {number}" if number else "the floor")
            place, box = pin.SE3(np.eye(3), (low + high) / 2), coal.Box(*(high - low))
            self._shapes.addGeometryObject(pin.GeometryObject(self._names[-1], 0, place, box))

    def _pair_margins(self, joints: list[int], clearance: float) -> dict[tuple[int, int], float]:
        """Return the pairs of shapes to check, with the gap that each keeps. `joints` move the arm's."""
        parents, floor, moving = self._robot.model.parents, len(joints), np.flatnonzero(joints).tolist()
        pairs = [(index, floor) for index in moving]
        for first, second in itertools.combinations(range(floor), 2):
            inner, outer = sorted([joints[first], joints[second]])
            if inner not in (outer, parents[outer]):
                pairs.append((first, second))
        boxes = range(floor + 1, self._shapes.ngeoms)
        hulls = [self._add_hull(index) for index in range(self._shapes.ngeoms)]
        margins = {(hulls[index], box): clearance for index in moving for box in boxes}
        for first, second in pairs:
            for pair in dict.fromkeys([(hulls[first], hulls[second]), (first, second)]):
                gaps = self._usual_gaps(pair)
                if np.mean(gaps > NESTED) > 0.5 or second == floor:  # a hull is as low as its mesh
                    break
            if gaps.max() > LEAST_GAP:
                usual = gaps.max() if second == floor else np.median(gaps[gaps > LEAST_GAP])
                margins[pair] = min(clearance, float(usual) / 2)
            elif second == floor and (np.ptp(gaps) > LEAST_GAP or parents[joints[first]]):
                margins[pair] = clearance  # unlike a first link that turns on the floor
        return margins

    def _pair_up(self, pairs: Iterable[tuple[int, int]]) -> None:
        self._shapes.removeAllCollisionPairs()
        for pair in pairs:
            self._shapes.addCollisionPair(pin.CollisionPair(*pair))

    def _add_hull(self, index: int) -> int:
        """Return the index of the shape that stands in for this one."""
        shape = self._shapes.geometryObjects[index]
        if getattr(shape.geometry, "num_tris", 0) < DETAILED:
            return index
        self._names.append(self._names[index])
        name, hull = f"{shape.name} hull", convex(shape.geometry)
        return self._shapes.addGeometryObject(
            pin.GeometryObject(name, shape.parentJoint, shape.placement, hull)
        )

    def _usual_gaps(self, pair: tuple[int, int]) -> Array:
        """The distances (POSES,) between two shapes, all over the workspace."""
        self._pair_up([pair])
        robot, data, gaps = self._robot, self._shapes.createData(), []
        for pose in robot.configuration(probe_states(robot, POSES)[0]):
            pin.computeDistances(robot.model, robot.data, self._shapes, data, pose)
            gaps.append(data.distanceResults[0].min_distance)
        return np.array(gaps)


def _load_shapes(robot: Robot, folders: tuple[str, ...]) -> pin.GeometryModel:
    # The skeleton is known to parse, whatever else the URDF holds; it lacks only the shapes.
    skeleton, source = ET.fromstring(robot.skeleton), ET.fromstring(xml_text(robot.urdf))
    found = {link.get("name"): link.findall("collision") for link in source.findall("link")}
    for link in skeleton.findall("link"):
        link.extend(found[link.get("name")])
    wanted = sum(map(len, found.values()))
    try:
        shapes = load_shapes(robot.model, skeleton, folders)
    except ProbdynError as error:
        raise ProbdynError(
            f"cannot load the collision meshes: {error}; give --mesh-path, {WAIVER}"
        ) from error
    if shapes.ngeoms < wanted:
        raise ProbdynError(
            f"only {shapes.ngeoms} of the URDF's {wanted} collision shapes load: repair them, {WAIVER}"
        )
    if not any(shape.parentJoint for shape in shapes.geometryObjects):
        raise ProbdynError(f"the URDF's moving links have no <collision> shapes: add them, {WAIVER}")
    return shapes


def _reach(robot: Robot, shapes: pin.GeometryModel) -> Array:
    """The most that any point of the arm moves, in m, per unit of each joint's travel: shape (n,)."""
    model, radius = robot.model, np.zeros(robot.model.njoints)
    for shape in shapes.geometryObjects:
        shape.geometry.computeLocalAABB()
        far = np.linalg.norm(shape.placement.act(shape.geometry.aabb_center)) + shape.geometry.aabb_radius
        radius[shape.parentJoint] = max(radius[shape.parentJoint], far)
    travel = np.minimum(np.maximum(-robot.lower, robot.upper), np.where(robot.prismatic, 2.0, 2 * np.pi))
    slide = np.where(robot.slides, np.abs(robot.coupling) @ travel, 0.0)
    for joint in range(model.njoints - 1, 0, -1):
        far = radius[joint] + slide[joint - 1] + np.linalg.norm(model.jointPlacements[joint].translation)
        radius[model.parents[joint]] = max(radius[model.parents[joint]], far)
    return np.where(robot.slides, 1.0, radius[1:]) @ np.abs(robot.coupling)
