"""What each joint of a URDF is for, as far as the description and the settings can tell."""

import re
from collections.abc import Collection, Sequence

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.dynamics.joint_tree import TreeJoint, joint_tree
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.settings.estimator import Role, Settings
from probdyn_ros.settings.patterns import matches, split_entry

FINGER_REACH = 0.25  # m; the longest fingers of robot hands are under 0.2
JAW_SHARE = 1 / 3  # of the arm's length, which a jaw with one motor may reach if that is more
LIGHT = 0.5  # of the mean mass of the links that carry it
FEWEST_CARRIERS = 2  # joints; a hand with fewer before it is the robot itself
WHOLE_ARM = 6  # joints, which reach any pose
GRIPPER_WORDS = re.compile("^(?!.*(wrist|roll|pitch|yaw)).*(gripper|finger|thumb|knuckle|jaw|claw)", re.I)


class Roles:
    """`given` has the roles that the setting names, and `grippers` the joints that are part of one.

    The data decides about the others. `carriers` are the slides that carry a whole arm, as a rail or a lift
    does. Their drives often hide the arm's force, so their efforts count only once they prove to show it.
    """

    def __init__(self, description: Description, settings: Settings | None = None) -> None:
        self._description, settings = description, settings or Settings()
        self._tree = tree = joint_tree(description)
        self._leaders = {name: mimic.leader for name, mimic in description.followers(()).items()}
        self._entries = [(pattern, Role(role)) for pattern, role in map(split_entry, settings.joint_roles)]
        for pattern, role in self._entries:
            may_lack = role is Role.GRIPPER or GRIPPER_WORDS.search(pattern)
            if not may_lack and not any(matches(name, pattern) for name in tree):
                raise unknown_name("moving joint in the setting 'joint_roles'", pattern, tree)
        self.given = {name: given for name in tree if (given := self._given(name))}

        fingers = [tree[name] for name, role in self.given.items() if role is Role.GRIPPER]
        fingers += [each for each in self._fingers() if self.leader(each.joint.name) not in self.given]
        found = {each.joint.name for finger in fingers for each in finger.branch()}
        self.grippers = {name for name in found if self.given.get(name, Role.GRIPPER) is Role.GRIPPER}
        self.carriers = {name for name, node in tree.items() if name not in self.given and _carries_arm(node)}

    def leader(self, name: str) -> str:
        """Return the joint that a mimic joint follows in the end, or else the joint itself."""
        return self._leaders.get(name, name)

    def is_gripper(self, name: str) -> bool:
        """Whether a stream's joint is part of a gripper. The URDF may lack it."""
        if name in self._tree:
            return name in self.grippers
        given = self._given(name)
        return given is Role.GRIPPER if given else bool(GRIPPER_WORDS.search(name))

    def candidates(self) -> list[str]:
        """Return the joints that a model takes from a stream. Light fingers count as part of their hand."""
        return [
            name
            for name in self._description.independent
            if self.given.get(name) is not Role.FIXED
            and not (name in self.grippers and _is_light(self._tree[name]))
        ]

    def arms(self, joints: Collection[str]) -> list[list[str]]:
        """Return those `joints` of each branch, from its base to its hand, without rail, lift or gripper."""
        own = set(joints) - self.grippers - self.carriers
        own -= {name for name, role in self.given.items() if role is Role.MOVING}
        ends = (node for name, node in self._tree.items() if name in own)
        chains = [[each.joint.name for each in [end, *end.before()][::-1]] for end in ends]
        inner = {name for chain in chains for name in chain[:-1]}
        return [[name for name in chain if name in own] for chain in chains if chain[-1] not in inner]

    def check(self, joints: Collection[str]) -> None:
        """Raise unless the setting fits a model of these joints."""
        for name, role in self.given.items():
            if role is Role.FIXED and name in joints:
                raise ProbdynError(
                    f"the setting 'joint_roles' holds {name!r} fixed, but it is among the model's joints: "
                    "give it the role 'moving', or learn a new model without it"
                )
            if role in (Role.LEARNED, Role.MOVING) and name not in joints and name not in self._leaders:
                raise ProbdynError(
                    f"the setting 'joint_roles' has {name!r} as {role.value}, but the model lacks it: "
                    "record it, add it to any setting 'joints', and learn a new model"
                )

    def fingers(self, joints: Collection[str]) -> set[str]:
        """Return those of a model's joints that are a gripper's, unless the gripper is all that it has."""
        return set() if self.grippers.issuperset(joints) else self.grippers.intersection(joints)

    def ignored(self, joints: Sequence[str]) -> list[bool]:
        """Return which of a model's joints have efforts that are never used."""
        fingers = self.fingers(joints)
        return [name in fingers or self.given.get(name) is Role.MOVING for name in joints]

    def optional(self, joints: Sequence[str]) -> list[bool]:
        """Return which of a model's joints may lack an effort.

        They are the ignored ones, those that carry a whole arm, and those in no chain with another joint.
        """
        found: dict[str, bool] = {}
        for name, ignored in zip(joints, self.ignored(joints), strict=True):
            node = self._tree[name]
            moved = sum(each.joint.name in joints for each in node.branch()[1:])
            is_first = all(found.get(each.joint.name, True) for each in node.before())
            is_apart = not moved and not any(each.joint.name in joints for each in node.before())
            is_outside = name not in self.given and ((is_first and moved >= WHOLE_ARM) or is_apart)
            found[name] = ignored or is_outside or name in self.carriers
        return list(found.values())

    def settled(self, joints: Sequence[str], learned_from: Array) -> dict[str, Role]:
        """Return every moving joint's role, given whose efforts (n,) a model has `learned_from`."""
        roles = dict.fromkeys(self.grippers.difference(joints) | self.fingers(joints), Role.GRIPPER)
        for name, is_used, is_ignored in zip(joints, learned_from, self.ignored(joints), strict=True):
            is_awaited = not (learned_from.any() or is_ignored or name in self.carriers)
            roles.setdefault(name, Role.LEARNED if is_used or is_awaited else Role.MOVING)
        return {
            name: roles.get(name if name in joints else self.leader(name), Role.FIXED) for name in self._tree
        }

    def held(self, joints: Collection[str]) -> dict[str, bool]:
        """Return the joints outside a model that bear on its torque, unless the setting holds them fixed.

        The value says that only the joint's motion matters, and not its position.
        """
        found: dict[str, bool] = {}
        for name in joints:
            before, after = self._tree[name].before(), self._tree[name].branch()
            found |= {each.joint.name: each.slides for each in before if each.joint.name not in found}
            found |= {each.joint.name: False for each in after if each.carried}
        left = set(self._description.independent).difference(joints, self.grippers, self.given)
        return {name: found[name] for name in self._tree if name in found and name in left}

    def _given(self, name: str) -> Role | None:
        return next((role for pattern, role in self._entries if matches(name, pattern)), None)

    def _fingers(self) -> list[TreeJoint]:
        """Return each finger's first joint. A hand has several small ones, or one that is plainly a jaw."""
        found: list[TreeJoint] = []
        wrists: set[TreeJoint] = set()  # these carry a hand, whatever their size or name
        for node in reversed(self._tree.values()):
            if any(child in wrists for child in node.children):
                wrists.add(node)
                continue
            fingers = self._driven_children(node) if len(node.children) > 1 else []
            if len(fingers) > 1 and all(_is_small(x) and (x.slides or _is_light(x)) for x in fingers):
                found += fingers
                wrists.add(node)
        return found + [node for node in self._tree.values() if node not in wrists and _is_jaw(node)]

    def _driven_children(self, node: TreeJoint) -> list[TreeJoint]:
        """Leave out the rods of a linkage, which follow a joint of the arm."""
        beyond = {each.joint.name for each in node.branch()[1:]}
        return [child for child in node.children if self.leader(child.joint.name) in beyond]


def _motors(joints: list[TreeJoint]) -> list[TreeJoint]:
    return [each for each in joints if not each.joint.mimic]


def _is_small(node: TreeJoint) -> bool:
    if not node.reach < node.distance or len(_motors(node.before())) < FEWEST_CARRIERS:
        return False
    is_jaw = node.reach < JAW_SHARE * node.distance and len(_motors(node.branch())) <= 1
    return node.reach < FINGER_REACH or is_jaw


def _is_light(node: TreeJoint) -> bool:
    masses = [each.mass for each in node.before()]
    return node.carried * len(masses) <= LIGHT * sum(masses)


def _is_jaw(node: TreeJoint) -> bool:
    """Its name says so, or it is a short slide at the end of an arm that needs no more joints."""
    if GRIPPER_WORDS.search(node.joint.name):
        return _is_small(node) and not all(GRIPPER_WORDS.search(each.joint.name) for each in node.before())
    is_spare = node.slides and not node.children and len(_motors(node.before())) >= WHOLE_ARM
    return is_spare and not node.joint.mimic and _is_small(node)


def _carries_arm(node: TreeJoint) -> bool:
    """It is a slide with an arm's turning joints after it, and hardly any before it."""
    if not node.slides:
        return False
    before, after = (sum(not each.slides for each in _motors(x)) for x in (node.before(), node.branch()))
    return before < FEWEST_CARRIERS <= after
