"""The motion that a model's training data lacks, joint by joint, for it to predict a recording."""

from collections.abc import Iterable, Iterator

import numpy as np

from probdyn_ros.model.tuning import TUNING
from probdyn_ros.report.review import Review

EXCITE = "Design a motion with `probdyn excite`, record it, and `probdyn fit` it with the first."


def advice(review: Review, chosen: Iterable[bool]) -> str:
    """Return the step that would improve the predictions for the chosen joints (n,)."""
    joints = [index for index, wanted in enumerate(chosen) if wanted]
    needs = {review.joints[joint]: " and ".join(_missing_motion(review, joint)) for joint in joints}
    sentences = [f"Teach {name!r} {need}." for name, need in needs.items() if need]
    if familiar := ", ".join(repr(name) for name, need in needs.items() if not need):
        sentences.append(f"Teach {familiar} more combinations of poses and speeds with the other joints.")
    return " ".join([*sentences, EXCITE])


def _missing_motion(review: Review, joint: int) -> Iterator[str]:
    """Yield what the recording asks of a joint, and the training data did not have."""
    robot, learned = review.model.robot, review.model.experience
    unit = "m" if robot.prismatic[joint] else "rad"
    if not len(learned.landmarks):
        yield "motion in both directions, over its whole range"
        return
    new_poses, new_speeds = review.beyond_learned()
    if new_poses[joint]:
        (low, high), (known_low, known_high) = review.position_range[:, joint], learned.position[:, joint]
        yield f"poses from {low:.2f} to {high:.2f} {unit} (it knows {known_low:.2f} to {known_high:.2f})"
    if new_speeds[joint]:
        backwards, forwards = np.abs(learned.velocity[:, joint]) > TUNING.least_speed * robot.unit[joint]
        if backwards != forwards:
            yield f"motion in the {'negative' if forwards else 'positive'} direction"
        else:
            fastest = np.abs(review.velocity_range[:, joint]).max()
            yield f"speeds up to {fastest:.2f} {unit}/s (it knows {learned.top_speed[joint]:.2f})"
