"""The demo's last part: the arm picks up a part, and is then bumped. The estimator is told of neither."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.signals.sample import Motion

if TYPE_CHECKING:
    from probdyn_ros.nodes.demo.rig import Rig

SECONDS = 8.0
PICK, BUMP, BUMP_END = 1.0, 6.0, 6.3  # s into the motion
FORCE = (0.0, 30.0, 0.0)  # N


class Shift(NamedTuple):
    """When the part was `picked` and the arm `bumped`, and rows of what the estimator published. All in s
    since the motion began: `masses` (N, 2) in kg, `forces` (N, 2) in N, and the times of the `contacts`.
    """

    picked: float
    bumped: tuple[float, float]
    masses: Array
    forces: Array
    contacts: Array


def work(rig: "Rig", motion: Motion) -> Shift:
    """Follow the motion through the pick and the bump."""
    from std_srvs.srv import SetBool

    script = [
        (PICK, lambda: rig.call(SetBool, "probdyn_simulator/set_load", data=True)),
        (BUMP, lambda: rig.push(FORCE)),
        (BUMP_END, lambda: rig.push((0.0, 0.0, 0.0))),
    ]
    done: list[float] = []

    def act(seconds: float) -> None:
        if script and seconds > script[0][0]:
            done.append(seconds)
            script.pop(0)[1]()

    rig.feel()
    start = rig.follow(motion, act).start
    masses, forces = (np.array(rows) - [start, 0] for rows in (rig.payloads, rig.forces))
    return Shift(done[0], (done[1], done[2]), masses, forces, np.array(rig.contacts) - start)
