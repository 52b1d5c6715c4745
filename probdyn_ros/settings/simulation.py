"""The settings of the simulated arms and of their nodes."""

from dataclasses import dataclass

from probdyn_ros.settings.declaration import Declared, setting
from probdyn_ros.settings.description import DescriptionSettings


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(Declared):
    """How a simulated arm differs from its URDF. Shares are of each joint's effort limit."""

    joints: tuple[str, ...] = setting((), "The joints that move, in the order of the commands. Empty: all.")
    gravity: tuple[float, ...] = setting((0.0, 0.0, -9.81), "Gravity in the URDF's root link.", "m/s²")
    rate: float = setting(500.0, "How often the arm reports its state and takes a command.", "Hz", 20, 5000)
    start_position: tuple[float, ...] = setting(
        (), "One value per joint. Empty: zero, or the middle where zero is not well within the limits.", "rad"
    )
    seed: int = setting(0, "Decides the wrong inertias and the noise.", "", 0)
    inertia_error: float = setting(
        0.0, "Each link's mass, centre and inertia are this share above or below the URDF's.", "", 0, 0.9
    )
    friction: float = setting(0.01, "Coulomb friction where the URDF gives none, as a share.", "", 0, 0.5)
    damping: float = setting(0.01, "Viscous friction where the URDF gives none, as a share.", "s/rad", 0, 0.5)
    load_mass: float = setting(0.0, "The load on the tool: a ball of 5 cm radius.", "kg", 0, 10_000)
    start_loaded: bool = setting(True, "The load is on the tool from the start.")
    load_center: tuple[float, ...] = setting((0.0, 0.0, 0.05), "The load's centre in `tool_link`.", "m")
    tool_link: str = setting("", "The link that carries the load. Empty: the end of the longest arm.")
    position_noise: float = setting(1e-5, "Standard deviation of the reported position.", "rad", 0, 1)
    velocity_noise: float = setting(1e-3, "Standard deviation of the reported velocity.", "rad/s", 0, 10)
    effort_noise: float = setting(0.002, "Standard deviation of the reported effort, as a share.", "", 0, 1)
    command_timeout: float = setting(
        0.1, "A command lasts this long in simulated time. Then the drives hold the arm.", "s", 0.001, 60
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_vectors("gravity", "load_center")


@dataclass(frozen=True, kw_only=True)
class SimulatorNodeSettings(DescriptionSettings):
    """How either simulator's node is wired and paced."""

    command_topic: str = setting("forward_command_controller/commands", "Where the commands come from.")
    real_time_factor: float = setting(
        1.0, "The fastest that simulated time may run under a controller. 0: no limit.", "", 0, 1000
    )
    lock_step: bool = setting(True, "Once commands come, wait for the answer to each joint state.")
    lock_step_timeout: float = setting(
        5.0, "Wall time without a command, after which the arm is held and time runs on.", "s", 0.01, 3600
    )


@dataclass(frozen=True, kw_only=True)
class GazeboSettings(Declared):
    """What only the Gazebo node has."""

    gui: bool = setting(False, "Open Gazebo's window.")
