"""Which joints a table means when it only numbers them. Where that cannot be known, the user is asked."""

from collections.abc import Sequence
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.column_map import NUMBERED, Vendor
from probdyn_ros.settings.estimator import Settings


class Numbering:
    """`names` has the joint for each number, once that is known.

    A `vendor` counts from the arm's base. Any other table, such as a plot of a topic's arrays, may have its
    joints in any order, so the setting `joints` must give it.
    """

    def __init__(self, path: Path, recorded: Sequence[str], vendor: Vendor | None) -> None:
        self._path, self._vendor = path, vendor
        self._numbers = sorted(filter(NUMBERED.fullmatch, recorded), key=lambda name: int(name[1:]))
        usual = {f"#{number}": name for number, name in enumerate(vendor.joints if vendor else ())}
        self.names = {number: usual[number] for number in self._numbers if number in usual}

    def settle(self, settings: Settings, arms: Sequence[Sequence[str]] = ()) -> None:
        """Name the joints if the settings can, or the URDF's `arms`, which each start at their base."""
        numbers = self._numbers
        if all(settings.urdf_name(number) != number for number in numbers):
            self.names = {number: number for number in numbers}  # `joint_map` renames them
        elif not self._vendor:
            if len(settings.joints) == len(numbers):
                self.names = dict(zip(numbers, settings.joints, strict=True))
        elif not any(settings.urdf_name(name) in arm for name in self.names.values() for arm in arms):
            fitting = [arm for arm in arms if len(arm) == len(numbers)]
            if len(fitting) == 1:
                self.names = dict(zip(numbers, fitting[0], strict=True))

    def check(self) -> None:
        """Raise unless every number has its joint."""
        if len(self.names) == (count := len(self._numbers)):
            return
        if self._vendor:
            raise ProbdynError(
                f"{self._path} numbers the {count} joints of one arm, and the URDF does not show which arm: "
                "list that arm's joints in the setting 'joints'"
            )
        raise ProbdynError(
            f"{self._path} only numbers its {count} joints, and their order cannot be known: "
            f"list all {count} in the setting 'joints', in the order of the file's numbers"
        )
