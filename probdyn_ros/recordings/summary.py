"""How well a run explained the efforts, joint by joint."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import printable
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.tool import NO_LOAD, Load
from probdyn_ros.estimator.batch import LeftOut
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Z_95, Prediction
from probdyn_ros.signals.smoother import Frame

MOST_SPANS = 5


class Summary:
    """Running sums over a recording. The figures have shape (n,), and are NaN for a joint without efforts.

    `samples` have been added, `contacts` of them flagged as touched. `dropped` counts the samples that were
    of no use, by cause, and `hints` names likely mistakes in the settings. `left_out` is what a fit did not
    learn of each recording, by name. `str()` gives it all as a table.
    """

    def __init__(self, model: Model) -> None:
        self.joints = joints = model.robot.joints
        self._optional = set(compress(joints, model.regressor.roles.optional(joints)))
        self.samples = self.contacts = 0
        self.dropped: Counter[str] = Counter()
        self.hints: list[str] = []
        self.left_out: list[tuple[str, LeftOut]] = []
        self._sums = np.zeros((5, len(self.joints)))

    def add(self, estimates: Estimates) -> None:
        """Count a block of samples."""
        self.contacts += int(estimates.contact.sum())
        self.compare(estimates.effort, estimates.torque, estimates.urdf_torque)

    def compare(self, effort: Array, torque: Prediction, urdf_torque: Array) -> None:
        """Count efforts (N, n), NaN where there is none, against the model's and the URDF's torque."""
        self.samples += len(effort)
        measured, error, std = ~np.isnan(effort), effort - torque.mean, torque.std
        terms = [measured, error**2, (effort - urdf_torque) ** 2, std**2, np.abs(error) <= Z_95 * std]
        self._sums += np.sum(terms, axis=1, where=measured)

    @property
    def error(self) -> Array:
        """The RMS of the raw effort minus the predicted mean, in N·m."""
        return np.sqrt(self._means[0])

    @property
    def urdf_error(self) -> Array:
        """The RMS of the raw effort minus the URDF's rigid-body torque, in N·m."""
        return np.sqrt(self._means[1])

    @property
    def std(self) -> Array:
        """The RMS of the predicted std, in N·m."""
        return np.sqrt(self._means[2])

    @property
    def coverage(self) -> Array:
        """The share of efforts inside the 95 % interval."""
        return self._means[3]

    @property
    def _means(self) -> Array:
        return self._sums[1:] / np.where(self._sums[0] > 0, self._sums[0], np.nan)

    def __str__(self) -> str:
        lines = self._table() if self._sums[0].any() else []
        if self.contacts:
            lines.append(f"contact flagged in {self.contacts} samples")
        lines += [line for name, left_out in self.left_out for line in _left_out_lines(name, left_out)]
        lines += [f"dropped {count}: {cause}" for cause, count in self.dropped.most_common()]
        return "\n".join([*lines, *(f"hint: {hint}" for hint in self.hints)])

    def _table(self) -> list[str]:
        names = list(map(printable, self.joints))
        width = max(map(len, ["joint", *names]))
        lines = [f"{'joint':{width}}  URDF error      error        std  95 % coverage"]
        for joint, name, *torques, coverage in zip(
            self.joints, names, self.urdf_error, self.error, self.std, self.coverage, strict=True
        ):
            figures = "".join(f" {torque:#10.3g}" for torque in torques) + f" {coverage:14.1%}"
            missing = " no usable effort, so only its motion counts" + (
                "" if joint in self._optional else ": check the driver"
            )
            lines.append(f"{name:{width}} {missing if np.isnan(coverage) else figures}")
        return [*lines, "errors and std are RMS, in N·m (N for a prismatic joint)"]


def _left_out_lines(name: str, left_out: LeftOut) -> Iterator[str]:
    if spans := left_out.spans:
        seconds = sum(end - start for start, end in spans)
        listed = [f"{start:.1f} to {end:.1f} s" for start, end in spans[:MOST_SPANS]]
        listed += [f"{len(spans) - MOST_SPANS} more"] if len(spans) > MOST_SPANS else []
        yield f"left out {seconds:.1f} s of {name!r}, where contact was not ruled out: {', '.join(listed)}"
    for link, mass in left_out.loads.items():
        if round(mass, 2):
            yield f"the load on {link!r} changed by {mass:+.2f} kg in {name!r}, and the model has the last"


class SpotCheck:
    """Keeps a bounded, evenly spread choice of raw samples, to judge a fit without a second reading."""

    MOST, ROWS = 64, 32  # frames, and rows of each

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._memory: Memory = {}
        self._kept: list[tuple[int, Frame, Array, Memory]] = []
        self._seen, self._stride = 0, 1
        self._stream, self._time = 0, 0.0

    def watch(self, frame: Frame, load: Array, free: Array) -> None:
        """Consider a frame that the learner gets, with its loads and which rows are free of contact."""
        self._stream += int(frame.time[0] < self._time)
        self._time = frame.time[-1]
        frame = frame._replace(settled=frame.settled & free)
        frame = frame.part(slice(None, None, -(-len(frame.time) // self.ROWS)))
        if self._seen % self._stride == 0:
            self._kept.append(
                (self._stream, Frame(*map(np.array, frame)), load[free.argmax()], dict(self._memory))
            )
        self._regressor.follow(frame.position, self._regressor.at_motors(frame.velocity), self._memory)
        self._seen += 1
        if len(self._kept) == self.MOST:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def judge(self, model: Model, summary: Summary) -> None:
        """Add the kept samples to `summary`, as `model` predicts them."""
        for stream, frame, load, memory in self._kept:
            loads = tuple(Load(each, NO_LOAD.covariance) for each in load.reshape(-1, 10))
            expected = replace(model, loads=loads).evaluator(memory).effort(frame)
            # A lagging sensor's first answers are to motion before the frame.
            rows = frame.settled & (frame.time >= frame.time[0] + 3 * sum(model.arm.lag))
            for start, end in summary.left_out[stream][1].spans:  # some are found only in hindsight
                rows &= (frame.time < start) | (frame.time > end)
            summary.compare(frame.effort[rows], expected.effort.at(rows), expected.urdf_torque[rows])
