"""Grippers act while the arm rests, and there a light part shows far better than it does in motion."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.dynamics.tool import Tool
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING

FEWEST = 3  # steps on either side of a change


def rest_just_left(steps: Sequence[Step]) -> Sequence[Step]:
    """Return the steps in which the arm stood still, if the newest is the first in motion since."""
    if len(steps) < 2 or steps[-1].moving <= 0.5 or steps[-2].moving > 0.5:
        return []
    end = len(steps) - 1
    while end and not steps[end - 1].still and steps[end - 1].moving <= 0.5:
        end -= 1
    start = end
    while start and steps[start - 1].still:
        start -= 1
    return steps[start:end]


def weight_has_stepped(rest: Sequence[Step], tool: Tool) -> bool:
    """Whether the efforts jumped in the pattern of a weight. A controller's creep fits a ramp better."""
    count = len(rest)
    if count < 3 * FEWEST:
        return False
    per_kg = rest[-1].table[:, tool.columns.start]
    pattern = per_kg / rest[-1].white
    weight = np.array([step.table[:, -1] for step in rest]) @ pattern
    weight -= weight.mean()
    before = np.arange(FEWEST, count - FEWEST + 1)
    by_step = np.max(np.cumsum(weight)[before - 1] ** 2 * count / (before * (count - before)))
    ramp = np.arange(count) - (count - 1) / 2
    noise = (weight @ weight - by_step) / (count - 3)
    # In a pose that hides a weight from the joints, weighing would only add doubt.
    shows = per_kg**2 @ (1 / rest[-1].slow) * tool.unknown[0, 0] ** 2 > 1
    return bool(shows and by_step > max((ramp @ weight) ** 2 / (ramp @ ramp), TUNING.grip**2 * noise))
