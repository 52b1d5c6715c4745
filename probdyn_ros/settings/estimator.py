"""The settings of the estimator. A model file carries them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.declaration import Declared, setting
from probdyn_ros.settings.patterns import matches, split_entry

CONTACT_LIMITS = ("contact_force", "contact_torque")
PER_JOINT = ("effort_scale", "position_scale", "contact_torque")


class Role(str, Enum):
    """What a joint is to a model. These are the values of the setting `joint_roles`."""

    LEARNED = "learned"
    MOVING = "moving"  # its motion counts, but it has no usable effort
    GRIPPER = "gripper"  # its motion announces a change of load
    FIXED = "fixed"  # held at zero


@dataclass(frozen=True, kw_only=True)
class Settings(Declared):
    """What to learn and how. Lists with a value per joint follow `joints`, or else the URDF's tree."""

    arm_name: str = setting(
        "", "Which arm this is, such as its serial number. It is only recorded and shown."
    )
    joints: tuple[str, ...] = setting(
        (),
        "The model's joints; the URDF's others are held at zero. "
        "Empty: those in both the URDF and the data, without a gripper's.",
    )
    joint_roles: tuple[str, ...] = setting(
        (),
        "Overrules the roles that are found, each entry as `joint=role`, where `*` matches any text. "
        f"The roles are {', '.join(Role)}.",
    )
    joint_map: tuple[str, ...] = setting(
        (), "Renames recorded joints, each entry as `recorded=urdf`. One `*` on both sides matches any text."
    )
    columns: tuple[str, ...] = setting(
        (),
        "Renames the columns of a table in the same way, as in `t=time [ms]` or `cur_*=*.effort`. "
        "The node does not use it.",
    )
    gravity: tuple[float, ...] = setting(
        (0.0, 0.0, -9.81), "Gravity in the frame of the URDF's root link.", "m/s²", -100, 100
    )
    effort_scale: tuple[float, ...] = setting(
        (1.0,),
        "Turns reported effort into torque: one value, or one per joint. Negative flips the sign.",
        "N·m per unit",
    )
    effort_without_gravity: bool = setting(
        False,
        "The driver takes gravity out of the efforts, as UR's does for torques. The URDF's is put back.",
    )
    position_scale: tuple[float, ...] = setting(
        (1.0,),
        "Turns reported position and velocity into rad or m: one value, or one per joint.",
        "rad per unit",
    )
    transmission: tuple[float, ...] = setting(
        (),
        "For coupled motors, the n × n matrix T, row by row, with motor speed = T · joint speed. "
        "Leave the gear ratios out, so that the diagonal is 1. Empty: one motor per joint.",
    )
    tool_link: str = setting(
        "",
        "The frame of the wrench and the payload: any link that is fixed to a tool. "
        "Empty: the last link of the longest arm, before any gripper.",
    )
    bandwidth: float = setting(5.0, "Motion and torque are learned up to this frequency.", "Hz", 0.5, 100)
    smoother_lag: float = setting(
        0.1, "The most that the smoother looks ahead, and so the delay of a prediction.", "s", 0.005, 1
    )
    false_alarm_rate: float = setting(
        1e-6,
        "How sensitive contact detection is: the chance that noise alone looks like a contact at one moment. "
        "A larger value feels lighter touches.",
        "",
        1e-12,
        0.1,
    )
    contact_force: float = setting(
        0.0,
        "A larger force on a tool is always reported as a contact, and a smaller one is allowed. "
        "0: report all that is felt.",
        "N",
        0,
        1e6,
    )
    contact_torque: tuple[float, ...] = setting(
        (0.0,), "The same for the external torque at a joint: one value, or one per joint.", "N·m", 0, 1e6
    )
    contact_timeout: float = setting(
        30.0,
        "A run may start with a torque that no force on a tool explains. After this much motion, it may be "
        "learned as a changed arm, however large it is. 0: never.",
        "s",
        0,
        86400,
    )
    friction_drift: float = setting(
        0.03, "How much friction may drift in one minute, as a share of its size. 0: not at all.", "", 0, 1
    )
    friction_warning: float = setting(
        0.2, "Warn when a joint's friction is surely this share above what was first learned.", "", 0.01, 100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_vectors("gravity")
        for name in ("effort_scale", "position_scale"):
            if not getattr(self, name) or 0.0 in getattr(self, name):
                raise ProbdynError(f"setting {name!r} is empty or holds a zero: give non-zero factors")
        for name, form in (("joint_map", "recorded=urdf"), ("columns", "theirs=ours")):
            for entry in getattr(self, name):
                old, new = split_entry(entry)
                if not (old and new and old.count("*") == new.count("*") <= 1):
                    raise ProbdynError(f"setting {name!r} has the entry {entry!r}: write it as {form}")
        for entry in self.joint_roles:
            joint, role = split_entry(entry)
            if not joint or role not in list(Role):
                raise ProbdynError(
                    f"setting 'joint_roles' has the entry {entry!r}: "
                    f"write it as joint=role, with one of {', '.join(Role)}"
                )

    @property
    def half_width(self) -> float:
        """The smoother's look-ahead in s."""
        return min(self.smoother_lag, 0.5 / self.bandwidth)

    @property
    def learning_rate(self) -> float:
        """How many filtered rows are learned per second."""
        return 4 * self.bandwidth

    @property
    def thinned_rate(self) -> float:
        """The rate in Hz beyond which smoothed states tell nothing new."""
        return 20 * self.bandwidth

    def updated(self, values: Mapping[str, Any], tree: Sequence[str] = ()) -> "Settings":
        """Return the settings with `values` put over them. Each joint keeps what `values` leave alone.

        So if they list `joints` in another order, the other lists follow. `tree` is the order of the lists
        where these settings name no joints.
        """
        new = replace(self, **values)
        before = self.joints or tuple(tree)
        ordered = [name for name in PER_JOINT if len(set(getattr(self, name))) > 1]
        if self.transmission:
            ordered.append("transmission")
        kept = [name for name in ordered if name not in values]
        if not kept or new.joints in (before, self.joints):
            return new
        if not new.joints:
            return replace(new, joints=self.joints)
        if sorted(new.joints) != sorted(before):
            raise ProbdynError(f"the setting {kept[0]!r} follows the order of 'joints': set both or neither")
        old = replace(self, joints=before)
        lists: dict[str, Any] = {name: old.per_joint(name, new.joints) for name in kept if name in PER_JOINT}
        if "transmission" in kept:
            lists["transmission"] = old.transmission_matrix(new.joints).ravel()
        return replace(new, **lists)

    def urdf_name(self, recorded: str) -> str:
        """Return the URDF's name for a recorded joint."""
        for pattern, name in map(split_entry, self.joint_map):
            if match := matches(recorded, pattern):
                return name.replace("*", "".join(match.groups()))
        return recorded

    def urdf_names(self, recorded: Sequence[str], joints: Collection[str]) -> list[str]:
        """Return the URDF's names for recorded joints. Letter case may differ from that of `joints`."""
        names = [self.urdf_name(name) for name in recorded]
        unmatched = {joint.casefold(): joint for joint in joints if joint not in names}
        return [name if name in joints else unmatched.get(name.casefold(), name) for name in names]

    def written(self, name: str, factor: Array, joints: Sequence[str], digits: int) -> str:
        """Return a per-joint setting times `factor` (n,), as it is written in a parameter file."""
        values = dict(zip(joints, self.per_joint(name, joints) * factor, strict=True))
        texts = [repr(float(f"{values[joint]:.{digits}g}")) for joint in self.joints or joints]
        return f"[{', '.join(texts[:1] if len(set(texts)) == 1 else texts)}]"

    def transmission_matrix(self, joints: Sequence[str]) -> Array:
        """Return T, shape (n, n), in the order of `joints`."""
        count = len(joints)
        if not self.transmission:
            return np.eye(count)
        if len(self.transmission) != count**2:
            raise ProbdynError(
                f"setting 'transmission' has {len(self.transmission)} values: {count} joints need {count**2}"
            )
        order = [(self.joints or tuple(joints)).index(joint) for joint in joints]
        matrix = np.reshape(self.transmission, (count, count))[np.ix_(order, order)]
        if np.linalg.matrix_rank(matrix) < count:
            raise ProbdynError("setting 'transmission' is singular: each motor needs a row of its own")
        return matrix
