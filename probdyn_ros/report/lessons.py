"""What a model must still be taught, joint by joint, to predict a recording."""

from collections.abc import Iterable, Iterator

import numpy as np

from probdyn_ros.model.tuning import TUNING
from probdyn_ros.report.review import Review

HOW = "Design a motion with `probdyn excite`, record it, and `probdyn fit` it with the first."


def advice(review: Review, chosen: Iterable[bool]) -> str:
    """Return the step that would mend the chosen joints (n,)."""
    joints = [index for index, wanted in enumerate(chosen) if wanted]
    needs = {review.joints[joint]: " and ".join(lacks(review, joint)) for joint in joints}
    sentences = [f"Teach {name!r} {need}." for name, need in needs.items() if need]
    if familiar := ", ".join(repr(name) for name, need in needs.items() if not need):
        sentences.append(f"Teach {familiar} more combinations of poses and speeds with the other joints.")
    return " ".join([*sentences, HOW])


def lacks(review: Review, joint: int) -> Iterator[str]:
    """Yield what the recording asks of a joint, and the lesson did not have."""
    robot, learned = review.model.robot, review.model.experience
    unit = "m" if robot.prismatic[joint] else "rad"
    if not len(learned.landmarks):
        yield "motion in both directions, over its whole range"
        return
    poses, speeds = (outside[joint] for outside in learned.leaves(robot, *review.extent))
    (low, high), (slowest, fastest) = review.extent[..., joint]
    if poses:
        known = "it knows {:.2f} to {:.2f}".format(*learned.position[:, joint])
        yield f"poses from {low:.2f} to {high:.2f} {unit} ({known})"
    taught = np.abs(learned.velocity[:, joint]) > TUNING.least_speed * robot.unit[joint]
    if speeds and taught.sum() == 1:
        yield f"motion in the {'negative' if taught[1] else 'positive'} direction"
    elif speeds:
        yield f"speeds up to {max(-slowest, fastest):.2f} {unit}/s (it knows {learned.top_speed[joint]:.2f})"
