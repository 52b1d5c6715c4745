"""The settings of the controller, and of the driver that takes its commands."""

from dataclasses import dataclass

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.declaration import Declared, setting
from probdyn_ros.settings.description import DescriptionSettings

FEEDFORWARDS = ("learned", "urdf", "gravity")
DRIVER_TOOL = ("driver_tool_mass", "driver_tool_center", "driver_tool_link")  # they may change while running
REFLEX = ("reflex_force", "reflex_torque", "reflex_reaction")  # and so may these


@dataclass(frozen=True, kw_only=True)
class DriverSettings(Declared):
    """What the arm's driver adds to a torque command by itself, and so what a command must leave out."""

    driver_adds_gravity: bool = setting(False, "The driver adds the gravity torque of its own model.")
    driver_urdf: str = setting("", "Path of a URDF with the driver's own masses. Empty: the arm's URDF.")
    driver_tool_mass: float = setting(
        0.0,
        "The tool or load configured in the driver, beyond what that URDF holds. "
        "The three `driver_tool_` settings can be changed while running.",
        "kg",
        0,
        10_000,
    )
    driver_tool_link: str = setting("", "The link in whose frame `driver_tool_center` is given.")
    driver_tool_center: tuple[float, ...] = setting((0.0, 0.0, 0.0), "That tool's centre of mass.", "m")
    driver_coulomb_share: tuple[float, ...] = setting(
        (0.0,), "The share of Coulomb friction that the driver adds: one value, or one per joint.", "", 0, 1
    )
    driver_viscous_share: tuple[float, ...] = setting(
        (0.0,), "The share of viscous friction that the driver adds: one value, or one per joint.", "", 0, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_vectors("driver_tool_center")
        if self.driver_tool_mass and not self.driver_tool_link:
            raise ProbdynError("setting 'driver_tool_mass' needs 'driver_tool_link': name the flange's link")


@dataclass(frozen=True, kw_only=True)
class ControllerSettings(DriverSettings):
    """The control law and its limits. A list has one value, or one per joint in the order of `joints`."""

    joints: tuple[str, ...] = setting(
        (), "The joints to command, in the order of the `joints` of `forward_command_controller`."
    )
    gravity: tuple[float, ...] = setting(
        (0.0, 0.0, -9.81), "Gravity in the frame of the URDF's root link, as for the estimator.", "m/s²"
    )
    law: str = setting("pd", "PD plus feedforward, or computed torque.", choices=("pd", "computed_torque"))
    feedforward: str = setting(
        "learned",
        "The estimator's, the URDF's, or the URDF's gravity alone. It can be changed while running.",
        choices=FEEDFORWARDS,
    )
    natural_frequency: float = setting(
        20.0, "What the default gains aim for, where the loop rate allows it.", "rad/s", 0.1, 1000
    )
    rotor_inertia: tuple[float, ...] = setting(
        (0.0,), "The least inertia that the motors add at the joints; it allows higher gains.", "kg·m²", 0
    )
    stiffness: tuple[float, ...] = setting(
        (), "Proportional gains. Empty: from the inertia and the loop rate.", "N·m/rad", 0
    )
    damping: tuple[float, ...] = setting(
        (), "Derivative gains. Empty: from the inertia and the loop rate.", "N·m·s/rad", 0
    )
    max_stiffening: float = setting(
        1.0, "Stiffness rises by up to this factor where the model is unsure. 1: fixed gains.", "", 1, 10
    )
    max_effort: tuple[float, ...] = setting(
        (), "The largest torque, if below the URDF's limit. Needed where the URDF has none.", "N·m", 1e-9
    )
    max_effort_rate: tuple[float, ...] = setting(
        (), "The fastest change of a command. Empty: the largest torque in 0.05 s.", "N·m/s", 1e-9
    )
    max_departure: tuple[float, ...] = setting(
        (), "How far the feedforward may be from the URDF's. Empty: 0.3 of the largest torque.", "N·m", 0
    )
    max_speed: tuple[float, ...] = setting(
        (),
        "A faster reference is refused, and an arm that is a fifth faster trips a fault. "
        "Empty: the URDF's limit, or else 3 rad/s or 1 m/s.",
        "rad/s",
        1e-9,
    )
    max_tracking_error: tuple[float, ...] = setting((0.3,), "A larger error trips a fault.", "rad", 1e-9)
    max_velocity_mismatch: tuple[float, ...] = setting(
        (0.5,),
        "If the reported velocity and the change of position differ by more, commanding stops. "
        "A prismatic joint gets a quarter of it, in m/s.",
        "rad/s",
        1e-9,
    )
    max_reference_distance: tuple[float, ...] = setting(
        (0.1,), "A reference that starts further from the arm is refused.", "rad", 1e-9
    )
    reflex_force: float = setting(
        0.0,
        "A larger force on the arm trips the reflex. 0: twice the weight of a usual load for this arm. "
        "The three `reflex_` settings can be changed while running.",
        "N",
        0,
    )
    reflex_torque: tuple[float, ...] = setting(
        (0.0,), "So does a larger external torque. 0: that force, at the joint's longest lever.", "N·m", 0
    )
    reflex_reaction: str = setting(
        "hold",
        "Stop pushing and hold softly, float, or back off.",
        choices=("hold", "float", "back_off"),
    )
    model_ramp: float = setting(0.5, "The time over which a new model takes effect.", "s", 0.05, 60)
    state_timeout: float = setting(0.05, "Joint states are stale after this long.", "s", 0.001, 5)
    feedforward_timeout: float = setting(
        0.2, "The feedforward, or a streamed reference, is stale after this long.", "s", 0.03, 5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_vectors("gravity")
        if bool(self.stiffness) != bool(self.damping):
            raise ProbdynError("only one of the settings 'stiffness' and 'damping' is given: give both")


@dataclass(frozen=True, kw_only=True)
class ControllerNodeSettings(DescriptionSettings):
    """How the controller node is wired."""

    estimator: str = setting("probdyn", "The estimator node's name, under which its topics are.")
    command_topic: str = setting("forward_command_controller/commands", "Where the commands go.")
    driver_holds: bool = setting(
        False,
        "The driver, or a timeout downstream, stops and holds the arm when commands stop. "
        "Outside a simulation, `~/enable` is refused without it.",
    )
    lock_step: bool = setting(
        False, "For simulators that wait for each command: wait for the estimator too. Never on hardware."
    )
