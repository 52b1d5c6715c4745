"""The one definition of a proven model.

It must have predicted motion that it had not learned, better than the URDF did, or as well where the URDF
leaves only noise. And no hint or fault of the driver may stand, or be still to come.
"""

from collections.abc import Sequence

from probdyn_ros.learning.knowledge import Knowledge

AFRESH = "then reset the estimator, or fit a new model"
UNSCREENED = (
    "the motion has not yet ruled out a wrong sign, unit or gravity in the efforts: "
    "move the arm further, through more poses"
)


def find_doubts(
    knowledge: Knowledge, mistakes: Sequence[str], faults: Sequence[str], screened: bool
) -> tuple[str, ...]:
    """Return why a model with these is not proven, or nothing if it is."""
    if mistakes or faults:
        return (*(f"as it was learned, {hint}; {AFRESH}" for hint in mistakes), *faults)
    validation, seconds = knowledge.validation, knowledge.moving_seconds
    if not (validation.passed or knowledge.knows_motion):
        return (f"it has learned from only {seconds:.1f} s of motion: move the arm for longer",)
    if not validation.passed:
        return (validation.doubt(),)
    return () if screened else (UNSCREENED,)
