"""The settings of `excite` and `propagate`. Each is a flag of its command."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.declaration import Declared, setting


@dataclass(frozen=True, kw_only=True)
class ExcitationSettings(Declared):
    """Where a designed motion may go. A list has one value, or one per joint in the order of the tree."""

    start: tuple[float, ...] = setting(
        (), "The pose to start and end at. Default: a clear pose near the middle of the range.", "rad or m"
    )
    lower: tuple[float, ...] = setting(
        (),
        "The lowest positions. Default: 1.5 rad or 0.375 m below the start, inside the URDF's.",
        "rad or m",
    )
    upper: tuple[float, ...] = setting((), "The highest positions. Default: as far above.", "rad or m")
    max_velocity: tuple[float, ...] = setting(
        (), "Default: half of the URDF's limit, and at most 1 rad/s or 0.25 m/s.", "rad/s or m/s", 1e-3
    )
    max_acceleration: tuple[float, ...] = setting(
        (), "Default: 2 rad/s² or 0.5 m/s².", "rad/s² or m/s²", 1e-3, 1e3
    )
    max_torque: tuple[float, ...] = setting(
        (), "Limits the predicted torque. Default: seven tenths of the URDF's limit.", "N·m or N", 1e-6
    )
    floor: float = setting(0.0, "The floor's height along z of the URDF's root link.", "m", -1e3, 1e3)
    box: tuple[float, ...] = setting(
        (),
        "An obstacle, as xmin ymin zmin xmax ymax zmax in the root link's frame. Repeat for more.",
        "m",
        -1e3,
        1e3,
    )
    clearance: float = setting(0.03, "The gap to keep to the floor, the boxes and the arm.", "m", 0.005, 1)
    mesh_path: tuple[str, ...] = setting((), "Folders that hold the meshes, or the packages that do.")
    no_collision_check: bool = setting(False, "Check nothing against the floor, boxes or the arm itself.")
    payload: bool = setting(False, "Design for weighing a load on the tool, and not for learning the arm.")
    rate: float = setting(100.0, "Rows per second in the result.", "Hz", 20, 2000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.box) % 6 or (self.boxes[:, 0] >= self.boxes[:, 1]).any():
            raise ProbdynError("a box needs six numbers: give xmin ymin zmin, then a greater xmax ymax zmax")
        if self.no_collision_check and (self.box or self.floor):
            raise ProbdynError(
                "a floor or box cannot be kept clear without the collision check: drop one of them"
            )

    @property
    def boxes(self) -> Array:
        """The boxes' low and high corners, shape (boxes, 2, 3)."""
        return np.reshape(self.box, (-1, 2, 3))


@dataclass(frozen=True, kw_only=True)
class PropagationSettings(Declared):
    """How to run a model forwards. A list has one value, or one per joint in the order of the tree."""

    start: tuple[float, ...] = setting(
        (), "Start at rest in this pose. Default: the file's first position and velocity.", "rad or m"
    )
    draws: int = setting(200, "Monte Carlo runs; 0 for none.", "", 0, 100_000)
    step: float = setting(0.001, "The integration step, and the feedback's period.", "s", 1e-5, 0.01)
    control_rate: float = setting(
        500.0, "The default gains are those that the controller derives for this loop rate.", "Hz", 10, 10_000
    )
    stiffness: tuple[float, ...] = setting((), "Kp per joint, in place of the default.", "N·m/rad", 0)
    damping: tuple[float, ...] = setting((), "Kd per joint, in place of the default.", "N·m·s/rad", 0)
    redrawn: bool = setting(
        False, "Treat the parameters as noise, drawn afresh at each step. Far too narrow for a real arm."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.stiffness) != bool(self.damping):
            raise ProbdynError("only one of 'stiffness' and 'damping' is set: give both, or neither")
        if 0 < self.draws < 10:
            raise ProbdynError(f"{self.draws} draws are too few for a spread: ask for 0, or at least 10")


def per_joint(settings: Declared, name: str, joints: Sequence[str], default: Array | float = 0.0) -> Array:
    """Return a list setting with one value for each joint, or `default` if it is empty."""
    return settings.per_joint(name, joints) if getattr(settings, name) else np.zeros(len(joints)) + default
