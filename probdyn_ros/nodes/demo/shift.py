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


class Shift(NamedTuple):
    """When the part was `picked` and the arm `pressed`, and rows of what the estimator published. All in s
    since the motion began: `masses` (N, 2) in kg, `forces` (N, 2) in N, and the times of the `contacts`.
    `moved` is the most that the model's holding torque changed over the press, in N·m.
    """

    picked: float
    pressed: tuple[float, float]
    masses: Array
    forces: Array
    contacts: Array
    moved: float


def work(rig: "Rig", motion: Motion, model_file: Path) -> Shift:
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

    rig.feel()
    rig.call(SetBool, "probdyn/set_learning", data=True)
    start = rig.follow(motion, act).start
    masses, forces = (np.array(rows) - [start, 0] for rows in (rig.payloads, rig.forces))
    moved = float(np.abs(holding_torque() - torques[0]).max())
    return Shift(done[0], (done[2], done[3]), masses, forces, np.array(rig.contacts) - start, moved)
