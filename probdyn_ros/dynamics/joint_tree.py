"""A description's moving joints as a tree, with the sizes by which a finger or a lift is told from an arm."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from probdyn_ros.dynamics.urdf import MOVING, Description, Joint


@dataclass(eq=False)
class TreeJoint:
    """A moving joint, between the nearest ones on either side. Lengths are along the links, in m."""

    joint: Joint
    parent: "TreeJoint | None"
    distance: float  # from the first joint of its chain, with every slide drawn out
    children: list["TreeJoint"] = field(default_factory=list)
    reach: float = 0.0  # to the farthest link that it moves
    mass: float = 0.0  # of its own body
    carried: float = 0.0  # the mass of all that it moves

    @property
    def slides(self) -> bool:
        """Whether it is prismatic."""
        return self.joint.kind == "prismatic"

    def before(self) -> list["TreeJoint"]:
        """Return the joints that move it, from the nearest to the root's."""
        found, node = [], self.parent
        while node:
            found.append(node)
            node = node.parent
        return found

    def branch(self) -> list["TreeJoint"]:
        """Return it and all the joints that it moves, each after its parent."""
        found = [self]
        for node in found:
            found += node.children
        return found


def joint_tree(description: Description) -> dict[str, TreeJoint]:
    """Return the moving joints by name, each after its parent."""
    below = defaultdict(list)
    for joint in description.joints.values():
        below[joint.parent].append(joint)
    tree: dict[str, TreeJoint] = {}
    links: list[tuple[str, TreeJoint | None, float]] = [(description.root, None, 0.0)]
    for link, mover, distance in links:
        if mover:
            mover.mass += description.mass(link)
            mover.reach = max(mover.reach, distance - mover.distance)
        for joint in below[link]:
            start = distance + joint.offset if mover else 0.0
            if joint.kind not in MOVING:
                links.append((joint.child, mover, start))
                continue
            node = tree[joint.name] = TreeJoint(joint, mover, start)
            if mover:
                mover.children.append(node)
            stroke = joint.upper - joint.lower
            end = start + stroke if node.slides and math.isfinite(stroke) else start
            links.append((joint.child, node, end))
    for node in reversed(tree.values()):
        node.carried += node.mass
        if parent := node.parent:
            parent.carried += node.carried
            parent.reach = max(parent.reach, node.distance - parent.distance + node.reach)
    return tree
