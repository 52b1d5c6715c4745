"""The demo's last part: the arm picks up a part, and then presses. The estimator is told of neither."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.model import Model
from probdyn_ros.signals.sample import Motion

if TYPE_CHECKING:
    from probdyn_ros.nodes.demo.rig import Rig

SECONDS = 16.0
PICK, PRESS, PRESS_END = 1.0, 6.0, 14.0  # s into the motion
FORCE = (0.0, 10.0, 20.0)  # N; a table's reaction, with some drag


class PickAndPress(NamedTuple):
    """When the part was `picked` and the arm `pressed`, and what the estimator published.

    Times are in s since the motion began. `masses` and `forces` (N, 2) hold a time, and kg or N, and
    `contacts` the times that were flagged. `torque_change` is the most that the model's holding torque
    changed over the press, in N·m.
    """

    picked: float
    pressed: tuple[float, float]
    masses: Array
    forces: Array
    contacts: Array
    torque_change: float


def run(rig: "Rig", motion: Motion, model_file: Path) -> PickAndPress:
    """Follow the motion through the pick and the press, with learning on."""
    from std_srvs.srv import SetBool, Trigger

    def holding_torque() -> Array:
        rig.call(Trigger, "probdyn/save")
        return Model.load(model_file).torque(motion.position[0], *np.zeros((2, len(motion.joints)))).mean

    torques: list[Array] = []
    script = [
        (PICK, lambda: rig.call(SetBool, "probdyn_simulator/set_load", data=True)),
        (PRESS - 1, lambda: torques.append(holding_torque())),
        (PRESS, lambda: rig.push(FORCE)),
        (PRESS_END, lambda: rig.push((0.0, 0.0, 0.0))),
    ]
    done: list[float] = []

    def act(seconds: float) -> None:
        if script and seconds > script[0][0]:
            done.append(seconds)
            script.pop(0)[1]()

    rig.listen_for_contacts()
    rig.call(SetBool, "probdyn/set_learning", data=True)
    start = rig.follow(motion, act).start
    masses, forces = (np.array(rows) - [start, 0] for rows in (rig.payloads, rig.forces))
    torque_change = float(np.abs(holding_torque() - torques[0]).max())
    picked, _, pressed, released = done
    contacts = np.array(rig.contacts) - start
    return PickAndPress(picked, (pressed, released), masses, forces, contacts, torque_change)
