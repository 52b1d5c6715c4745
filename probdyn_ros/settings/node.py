"""The settings of the estimator node and the player node. A model file does not carry them."""

from dataclasses import dataclass

from probdyn_ros.settings.controller import DriverSettings
from probdyn_ros.settings.declaration import Declared, setting
from probdyn_ros.settings.description import DescriptionSettings


@dataclass(frozen=True, kw_only=True)
class NodeSettings(DriverSettings, DescriptionSettings):
    """How the estimator node is wired. The `driver_` settings bear on `~/trajectory_with_effort`, and
    `driver_urdf` on `~/snapshot`."""

    effort_topic: str = setting(
        "", "A second `JointState` topic that carries the efforts. Empty: they are in `joint_states`."
    )
    model: str = setting(
        "", "Path of the model file: loaded at the start if it exists, and saved to. Empty: nothing is kept."
    )
    save_period: float = setting(
        60.0,
        "Time between saves; the node also saves as it ends. 0: save only when `~/save` is called.",
        "s",
        0,
        1e6,
    )
    history_period: float = setting(
        86400.0, "Time between the dated copies that are kept beside the model file.", "s", 0, 1e9
    )
    history_size: int = setting(30, "How many dated copies are kept. The first always is.", "", 2, 10_000)
    learning: bool = setting(True, "Learn from the start. `~/set_learning` changes it while running.")
    feedforward_rate: float = setting(
        100.0, "How often `~/feedforward` goes out along a whole trajectory.", "Hz", 1, 1000
    )


@dataclass(frozen=True, kw_only=True)
class PlayerSettings(Declared):
    """What the player node plays, and how."""

    recording: str = setting("", "Path of the recording or motion: a CSV file or a bag.")
    topic: str = setting("", "The bag's `JointState` topic, if it has several.")
    output: str = setting(
        "joint_states",
        "Publish row by row on `joint_states`, or the whole motion as one `JointTrajectory` on `trajectory`.",
        choices=("joint_states", "trajectory"),
    )
    action: str = setting(
        "",
        "Send the whole motion as a goal to this `FollowJointTrajectory` action, and exit with its result. "
        "Empty: only if `trajectory` is remapped to a controller's `joint_trajectory`, beside that action.",
    )
    speed: float = setting(1.0, "How much faster than recorded the rows go out. Stamps stay.", "", 0.01, 1000)
    subscribers: int = setting(1, "Wait for this many subscribers before playing.", "", 0, 100)
