"""How well a run explained the efforts, joint by joint."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import printable
from probdyn_ros.estimator.batch import LeftOut
from probdyn_ros.estimator.estimates import Estimates
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Z_95, Prediction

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
        self._measured = np.zeros(len(joints))
        self._sums: dict[str, Array] = {}

    def add(self, estimates: Estimates) -> None:
        """Count a block of samples."""
        self.contacts += int(estimates.contact.sum())
        self.compare(estimates.effort, estimates.torque, estimates.urdf_torque)

    def compare(self, effort: Array, torque: Prediction, urdf_torque: Array) -> None:
        """Count efforts (N, n), NaN where there is none, against the model's and the URDF's torque."""
        self.samples += len(effort)
        measured, error, std = ~np.isnan(effort), effort - torque.mean, torque.std
        self._measured += measured.sum(axis=0)
        terms = {
            "error²": error**2,
            "urdf_error²": (effort - urdf_torque) ** 2,
            "variance": std**2,
            "covered": np.abs(error) <= Z_95 * std,
        }
        for name, term in terms.items():
            self._sums[name] = self._sums.get(name, 0.0) + np.sum(term, axis=0, where=measured)

    @property
    def error(self) -> Array:
        """The RMS of the raw effort minus the predicted mean, in N·m."""
        return np.sqrt(self._mean("error²"))

    @property
    def urdf_error(self) -> Array:
        """The RMS of the raw effort minus the URDF's rigid-body torque, in N·m."""
        return np.sqrt(self._mean("urdf_error²"))

    @property
    def std(self) -> Array:
        """The RMS of the predicted std, in N·m."""
        return np.sqrt(self._mean("variance"))

    @property
    def coverage(self) -> Array:
        """The share of efforts inside the 95 % interval."""
        return self._mean("covered")

    def _mean(self, term: str) -> Array:
        return self._sums.get(term, 0.0) / np.where(self._measured > 0, self._measured, np.nan)

    def __str__(self) -> str:
        lines = self._table() if self._measured.any() else []
        if self.contacts:
            lines.append(f"contact flagged in {self.contacts} samples")
        lines += [line for name, left_out in self.left_out for line in _left_out_lines(name, left_out)]
        lines += [f"dropped {count}: {cause}" for cause, count in self.dropped.most_common()]
        return "\n".join([*lines, *(f"hint: {hint}" for hint in self.hints)])

    def _table(self) -> list[str]:
        names = list(map(printable, self.joints))
        width = max(map(len, ["joint", *names]))
        lines = [f"{'joint':{width}}  URDF error      error        std  95 % coverage"]
        figures = np.column_stack([self.urdf_error, self.error, self.std, self.coverage])
        for joint, name, (*torques, coverage) in zip(self.joints, names, figures, strict=True):
            if np.isnan(coverage):
                advice = "" if joint in self._optional else ": check the driver"
                text = f"no usable effort, so only its motion counts{advice}"
            else:
                text = " ".join(f"{torque:#10.3g}" for torque in torques) + f" {coverage:14.1%}"
            lines.append(f"{name:{width}}  {text}")
        return [*lines, "errors and std are RMS, in N·m (N for a prismatic joint)"]


def _left_out_lines(name: str, left_out: LeftOut) -> Iterator[str]:
    if spans := left_out.spans:
        seconds = sum(end - start for start, end in spans)
        listed = [f"{start:.1f} to {end:.1f} s" for start, end in spans[:MOST_SPANS]]
        if len(spans) > MOST_SPANS:
            listed.append(f"{len(spans) - MOST_SPANS} more")
        yield f"left out {seconds:.1f} s of {name!r}, where contact was not ruled out: {', '.join(listed)}"
    for link, mass in left_out.loads.items():
        if round(mass, 2):
            yield f"the load on {link!r} changed by {mass:+.2f} kg in {name!r}, and the model has the last"
