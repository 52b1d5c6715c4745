"""How a setting is declared and checked. ROS parameters, `--config` and the reference page all use this."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError, unknown_name

Self = TypeVar("Self", bound="Declared")


class Declaration(NamedTuple):
    """One setting. `kind` is bool, int, float or str: the type of each item if `is_list`."""

    name: str
    kind: type
    is_list: bool
    default: Any
    description: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[str, ...]

    def check(self, value: Any) -> Any:
        """Return the value in its declared type, or raise."""
        if not self.is_list:
            return self._check_item(value)
        if isinstance(value, str | Mapping) or not hasattr(value, "__iter__"):
            value = [value]
        return tuple(self._check_item(item) for item in value)

    def _check_item(self, value: Any) -> Any:
        if self.kind in (bool, str):
            if not isinstance(value, self.kind):
                raise self._refuse(value, "true or false" if self.kind is bool else "text")
            if self.choices and value not in self.choices:
                raise self._refuse(value, f"one of {', '.join(self.choices)}")
            return value
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise self._refuse(value, "a finite number")
        number = float(value)
        if self.kind is int and not number.is_integer():
            raise self._refuse(value, "a whole number")
        if self.low is not None and number < self.low:
            raise self._refuse(value, f"at least {self.low:g} {self.unit}".rstrip())
        if self.high is not None and number > self.high:
            raise self._refuse(value, f"at most {self.high:g} {self.unit}".rstrip())
        return self.kind(number)

    def _refuse(self, value: Any, wanted: str) -> ProbdynError:
        return ProbdynError(f"setting {self.name!r} has the value {value!r}: it must be {wanted}")


def setting(
    default: Any,
    description: str,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a `Declared` dataclass. Its annotation gives the type; a list is a tuple."""
    metadata = {"description": description, "unit": unit, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Declared:
    """A group of settings that checks itself when made."""

    def __post_init__(self) -> None:
        for declared in self.declarations():
            object.__setattr__(self, declared.name, declared.check(getattr(self, declared.name)))

    @classmethod
    def declarations(cls) -> list[Declaration]:
        """Return the settings in the order they are declared."""
        found = []
        for field in dataclasses.fields(cls):
            is_list = get_origin(field.type) is tuple
            kind: Any = get_args(field.type)[0] if is_list else field.type
            found.append(Declaration(field.name, kind, is_list, field.default, **field.metadata))
        return found

    @classmethod
    def from_mapping(cls: type[Self], values: Mapping[str, Any]) -> Self:
        """Build from names and values, refusing an unknown name."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in names:
                raise unknown_name("setting", str(name), names)
        return cls(**values)

    def per_joint(self, name: str, joints: Sequence[str], listed: Sequence[str] = ()) -> Array:
        """Return a setting that has one value, or one per joint, with shape (n,) in the order of `joints`.

        It was written in the order `listed`, or else in that of the group's setting `joints`, if any.
        """
        values = np.array(getattr(self, name), dtype=float)
        if len(values) == 1:
            return np.full(len(joints), values[0])
        order = list(listed or getattr(self, "joints", ()) or joints)
        if len(values) != len(joints):
            raise ProbdynError(
                f"setting {name!r} has {len(values)} values: give one, or one for each of {', '.join(order)}"
            )
        return values[[order.index(joint) for joint in joints]]

    def _check_vectors(self, *names: str) -> None:
        for name in names:
            if (count := len(getattr(self, name))) != 3:
                raise ProbdynError(f"setting {name!r} has {count} values: give x, y and z")
