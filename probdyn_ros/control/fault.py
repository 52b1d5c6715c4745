"""Why the controller no longer follows its reference.

`probdyn_controllers/core/src/fault.cpp` has the same words for the causes that both controllers know.
"""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array


class Cause(Enum):
    """Each value describes the fault, with a place for the joint that is to blame."""

    SPEED = "the speed of {joint} was a fifth over 'max_speed'"
    TRACKING = "the tracking error of {joint} was over 'max_tracking_error'"
    REFERENCE_LOST = "the reference stopped in mid-motion"
    HIT = "reflex: the force on the arm was over 'reflex_force'"
    JOINT_HIT = "reflex: the external torque at {joint} was over 'reflex_torque'"
    STATES_INVALID = "the joint states are not finite, jump or repeat"
    TORQUE_INVALID = "the control law or the model gave a torque that is not finite"

    # Only a controller that is linked by topics meets these.
    STATES_STALE = "the joint states are stale"
    STATES_PAUSED = "the joint states paused in mid-motion"
    CLOCK_RESET = "the clock jumped back"
    FEEDFORWARD_STALE = "the feedforward is stale: check the estimator"

    # After these feedback cannot be trusted, and the controller hands over.
    STATES_REPEAT = "the joint states repeat, though the arm should be moving"
    STATES_DISAGREE = (
        "the reported velocity of {joint} and its change of position differ by over 'max_velocity_mismatch'"
    )
    SWINGS = "{joint} swings ever harder: check the gains and the commands' delay"
    UNREST = "{joint} does not come to rest"
    COMMANDS_LATE = "the commands come late: the arm goes on as if it did not get them"


class Fault(NamedTuple):
    """A cause, and the name of the joint that is to blame, if one is."""

    cause: Cause
    joint: str = ""

    def __str__(self) -> str:
        return self.cause.value.format(joint=self.joint)


def blame(cause: Cause, joints: Sequence[str], wrong: Array) -> Fault | None:
    """Return a fault for the first joint at which `wrong` (n,) is true, if it is at any."""
    return Fault(cause, joints[int(wrong.argmax())]) if np.count_nonzero(wrong) else None
