"""The search for a lasting cause: which windows are tried when, and with which causes."""

from collections import deque
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.tool import NO_LOAD, Load
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.monitor.causes import Cause, KnownLoad, Misreading, NewArm, NewLoad
from probdyn_ros.monitor.steps import Step
from probdyn_ros.monitor.tuning import TUNING
from probdyn_ros.monitor.window import Window

LINK_SHARE = 0.1  # arms of one type differ far less in their links than a URDF does from either


class Suspects(NamedTuple):
    """What the causes are made from. `known` are the tools' declared loads, or None to leave known loads out.

    `most` is the largest change of the arm that may be found, as a share of the prior.
    """

    knowledge: Knowledge
    mean: Array
    loads: tuple[Load, ...]
    known: dict[int, Load] | None
    most: float


class Inquiry:
    """Keeps the latest steps. No window reaches back past `start`, when the unexplained began.

    A window begins at `jumped`, the time of the latest sudden change, if that is near its own beginning.
    """

    def __init__(self, regressor: Regressor) -> None:
        self.steps: deque[Step] = deque()
        self.start = self.jumped = -np.inf
        self._regressor = regressor
        self._tried = dict.fromkeys(TUNING.windows, -np.inf)

    def add(self, step: Step) -> None:
        """Take the next step."""
        self.steps.append(step)
        while self.steps[0].time < step.time - TUNING.windows[-1] - TUNING.margin:
            self.steps.popleft()

    def since(self, time: float) -> list[Step]:
        """Return the steps that lie wholly after `time`."""
        return [step for step in self.steps if step.time - step.seconds >= time - 1e-9]

    def window(self, mean: Array) -> Window | None:
        """Return the window that is due, if one is. There is at most one a step, which bounds the delay."""
        now = self.steps[-1].time
        age = now - max(self.start, self.steps[0].time - self.steps[0].seconds)
        lengths = [length for length in TUNING.windows if length <= age]
        length = max(lengths, key=lambda each: (now - self._tried[each]) / each, default=0.0)
        if not length or now - self._tried[length] < length / 8:
            return None
        self._tried[length] = now
        marks = (mark for mark in (self.jumped, self.start) if length <= now - mark < 2 * length)
        steps = self.since(max(self.start, next(marks, now - length)))
        return Window(steps, mean) if len(steps) > 1 else None

    def causes(self, window: Window, suspects: Suspects) -> list[Cause]:
        """Return the causes that a window can decide between."""
        regressor, (knowledge, mean, loads, known, most) = self._regressor, suspects
        found: list[Cause] = [Misreading(mean)]
        for index, (tool, old) in enumerate(zip(regressor.tools, loads, strict=True)):
            found.append(NewLoad(index, tool))
            for load in () if known is None else filter(None, (NO_LOAD, known.get(index))):
                if not np.array_equal(load.mean, old.mean):
                    found.append(KnownLoad(index, tool, old.mean, load))
        if most and window.moving_seconds >= TUNING.slow_causes:
            std = knowledge.evidence.structure.std.copy()
            std[regressor.slices["links"]] *= LINK_SHARE
            for tool in regressor.tools:
                std[tool.columns] += np.linalg.norm(tool.unknown, axis=1)
            found.append(NewArm(knowledge.drift_directions(regressor), np.inf, friction=True))
            found.append(NewArm(np.diag(std)[:, std > 0], most, friction=False))
        return found
