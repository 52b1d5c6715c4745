"""Judging a fit on a few of its samples, so that the recordings are read only once."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.tool import NO_LOAD, Load
from probdyn_ros.estimator.batch import LeftOut
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.summary import Summary
from probdyn_ros.signals.smoother import Frame

MOST_FRAMES = 64
MOST_ROWS = 32  # of each frame


class _Spot(NamedTuple):
    """A `frame` of the recording with the index `stream`, and the `load` and `memory` at its start."""

    stream: int
    frame: Frame
    load: Array
    memory: Memory


class SpotCheck:
    """Keeps a bounded, evenly spread choice of the raw samples that a fit learns from."""

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._memory: Memory = {}
        self._kept: list[_Spot] = []
        self._seen, self._stride = 0, 1
        self._stream, self._time = 0, 0.0

    def watch(self, frame: Frame, load: Array, free: Array) -> None:
        """Consider a frame that the learner gets, with its loads and which rows are free of contact."""
        if frame.time[0] < self._time:
            self._stream += 1
        self._time = frame.time[-1]
        frame = frame._replace(settled=frame.settled & free)
        frame = frame.part(slice(None, None, math.ceil(len(frame.time) / MOST_ROWS)))
        if self._seen % self._stride == 0:
            copy = Frame(*map(np.array, frame))
            self._kept.append(_Spot(self._stream, copy, load[free.argmax()], dict(self._memory)))
        self._regressor.follow(frame.position, self._regressor.at_motors(frame.velocity), self._memory)
        self._seen += 1
        if len(self._kept) == MOST_FRAMES:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def judge(self, model: Model, left_out: Sequence[LeftOut], summary: Summary) -> None:
        """Add the kept samples to `summary` as `model` predicts them, but none that the fit `left_out`."""
        for stream, frame, load, memory in self._kept:
            loads = tuple(Load(each, NO_LOAD.covariance) for each in load.reshape(-1, 10))
            expected = replace(model, loads=loads).evaluator(memory).effort(frame)
            # A lagging sensor's first answers are to motion before the frame.
            rows = frame.settled & (frame.time >= frame.time[0] + 3 * sum(model.arm.lag))
            for start, end in left_out[stream].spans:  # some are found only in hindsight
                rows &= (frame.time < start) | (frame.time > end)
            summary.compare(frame.effort[rows], expected.effort.at(rows), expected.urdf_torque[rows])
