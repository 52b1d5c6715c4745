"""The prior over the hypotheses: which causes may begin at a step, at what odds, and which states can be.

Each change of the arm or its load is decisively rarer than a force that could mimic it. So it leads only once
the motion has shown what no such force would do.
"""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.tool import NO_LOAD, Load
from probdyn_ros.monitor import causes
from probdyn_ros.monitor.announcements import Announcements
from probdyn_ros.monitor.causes import Cause
from probdyn_ros.monitor.state_space import StateSpace, Step
from probdyn_ros.monitor.tuning import TUNING

STRANGER = 10.0  # times what arms of one type usually differ by

Odds = dict[Cause, float]


class Rank(IntEnum):
    """How rare it is that a cause begins in one step, in multiples of the decisive log odds."""

    EXPECTED = 1
    FORCE = 2
    LOAD = 3
    RESTART = 5
    RARE = 6


class Transitions:
    """Follows a run, and gives the log odds of the causes that may follow the leader's."""

    def __init__(self, space: StateSpace, announcements: Announcements) -> None:
        robot, tools, places = space.regressor.robot, space.regressor.tools, space.layout.tools
        self._space, self._announcements, self._timeout = space, announcements, space.settings.contact_timeout
        at_tools = [causes.ForceColumns(robot, tool) for tool in tools]
        self.free, self._push = Cause(), causes.Push(at_tools)
        self._forces = [
            causes.ToolForce(at, rate) for at in at_tools for rate in (TUNING.steady, TUNING.hand)
        ]
        self._weights = [causes.DeadWeight(space.regressor, index, tool) for index, tool in enumerate(tools)]
        self.new_loads = list(map(causes.NewLoad, places, tools, self._weights))
        self._empty = [causes.KnownLoad(place, NO_LOAD) for place in places]
        self._declared: dict[int, tuple[causes.KnownLoad, causes.KnownLoad]] = {}
        self._friction = causes.DriftStep(space, np.zeros(len(robot.joints)))
        self._tilt = causes.Tilt(space)
        self._fault = causes.DriverFault(len(robot.joints))
        self.restart()

    def restart(self) -> None:
        """Take the next step as the first of a run. Anything may have changed while no samples came."""
        self._age = self._moved = self._disturbed = self._unexplained = 0.0
        self._was_free = False
        self._other_arms: dict[float, Cause] = {}

    def forget_restart(self) -> None:
        """Take it that the run is under way."""
        self._age = self._moved = np.inf

    def declare(self, tool: int, load: Load, old: Load) -> Cause:
        """Return the cause by which a tool takes this load. It stays likely, as does the `old` one."""
        place = self._space.layout.tools[tool]
        self._declared[tool] = causes.KnownLoad(place, load), causes.KnownLoad(place, old)
        return self._declared[tool][0]

    def during_work(self, latest: Cause) -> Odds:
        """While contact is expected, all is force."""
        self.forget_restart()
        return _odds(Rank.EXPECTED, self._push, *self._forces, *([] if latest is self.free else [self.free]))

    def at_tare(self, residual: Array, loads_change: bool) -> Odds:
        """Nothing touches the arm, so its `residual` (n,) is its own error, a load, or its zeros."""
        zeros = causes.DriftStep(self._space, np.maximum(self._zeros, TUNING.outlier * np.abs(residual)))
        return {self.free: 0.0} | _odds(Rank.EXPECTED, zeros, *(self.new_loads if loads_change else ()))

    def at_step(self, step: Step, latest: Cause, parameters: Array, learning: bool) -> Odds:
        """At any other time, after the leader's `latest` cause and with its φ and d."""
        pending, is_first = self._announcements.pending, not self._age
        force = Rank.EXPECTED if latest.disturbs or is_first else Rank.FORCE
        odds = _odds(force, self._push, *self._forces)
        if latest.disturbs:
            odds |= _odds(Rank.EXPECTED, self.free)
        odds |= _odds(Rank.EXPECTED if pending else force, *self._other_loads(parameters))
        announced = self._announcements.unknown
        for tool, (weight, new_load) in enumerate(zip(self._weights, self.new_loads, strict=True)):
            if tool in announced:
                odds |= _odds(Rank.EXPECTED, new_load)
            elif self._space.knowledge.knows_motion:
                odds |= _odds(force, weight) | _odds(force + Rank.LOAD - Rank.FORCE, new_load)
        self._age += step.seconds
        if not self._space.knowledge.knows_motion:  # all of the model is still in doubt
            self.forget_restart()
            return odds
        odds |= _odds(Rank.RARE, self._fault)
        self._was_free |= not latest.disturbs and self._age > TUNING.margin
        if step.moving > 0.5:  # rest shows no change of the arm
            odds |= _odds(Rank.RARE, self._friction) | self._since_restart(step, latest, learning)
        return odds

    def log_prior(self, mean: Array, variance: Array) -> Array:
        """Return what the Gaussian prior of each state (h, ·) lacks.

        Friction as a whole stays within its range. A load that takes from the tool as it was learned is rare,
        and cannot take more than the tool weighs.
        """
        layout = self._space.layout
        precision = 1 / (variance[:, layout.friction] + 1e-9)
        friction = 1 + (precision * mean[:, layout.friction]).sum(axis=1) / precision.sum(axis=1)
        found = np.where(
            (friction > 1 / TUNING.friction_range) & (friction < TUNING.friction_range), 0, -np.inf
        )
        for tool, place in zip(self._space.regressor.tools, layout.tools, strict=True):
            taken = -mean[:, place.start] - TUNING.outlier * np.sqrt(np.abs(variance[:, place.start]))
            if np.count_nonzero(taken > 0):
                found[taken > 0] -= (Rank.RARE - Rank.LOAD) * TUNING.decisive
                found[taken > self._space.heaviest(tool)] = -np.inf
        return found

    def _since_restart(self, step: Step, latest: Cause, learning: bool) -> Odds:
        """Zeros, links and the base do not change in mid-run. So they explain only what began with it."""
        odds: Odds = {}
        if not (self._moved or (latest.disturbs and self._was_free)):
            odds = _odds(Rank.RESTART, causes.DriftStep(self._space, self._zeros, 1.0), self._tilt)
        self._moved += step.seconds
        self._disturbed += step.seconds if latest.disturbs else -step.seconds
        if not learning or len(step.residual) <= 3:  # on so few joints, a force can give any torque
            return odds
        if latest in (self._push, self._fault):
            self._unexplained += step.seconds
        if self._moved < TUNING.horizon and self._disturbed > 0:
            odds |= _odds(Rank.RARE, self._other_arm(1.0), self._tilt)
        if self._timeout and self._unexplained > max(self._timeout, self._moved / 4):
            odds |= _odds(Rank.RARE, self._other_arm(STRANGER))
        return odds

    def _other_arm(self, size: float) -> Cause:
        if size not in self._other_arms:
            self._other_arms[size] = causes.OtherArm(self._space, self._zeros, size)
        return self._other_arms[size]

    @property
    def _zeros(self) -> Array:
        return TUNING.new_zero * np.sqrt(self._space.arm.noise)

    def _other_loads(self, parameters: Array) -> Iterable[Cause]:
        """To be empty again is likely, unless that adds weight unannounced: a force can do as much."""
        announcements, tools = self._announcements, self._space.regressor.tools
        known = [
            empty
            for index, (tool, empty) in enumerate(zip(tools, self._empty, strict=True))
            if index in announcements.pending
            or -parameters[empty.place.start] < TUNING.least_force * tool.unknown[0, 0]
        ]
        for tool, (declared, old) in self._declared.items():
            if tool in announcements.declared:
                known += [declared, old] if tool in announcements.pending else [declared]
        for each in known:
            mass = each.load.mean[0]
            if abs(parameters[each.place.start] - mass) > TUNING.tolerance * abs(mass):
                yield each


def _odds(rank: int, *ranked: Cause) -> Odds:
    return dict.fromkeys(ranked, -rank * TUNING.decisive)
