"""ROS parameters from declared settings."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from probdyn_ros.base.errors import ProbdynError, unknown_name
from probdyn_ros.settings.declaration import Declaration, Declared

Group = TypeVar("Group", bound=Declared)

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Parameters:
    """Declares the settings of `groups` on a node, and refuses a parameter that is none of them.

    They are read-only, but for those in `changeable`. `given` holds the values that the user set. When some
    change, `on_change` is called with them already in it, and may raise `ProbdynError` to refuse them.
    """

    def __init__(self, node: Node, groups: tuple[type[Declared], ...], changeable: Collection[str]) -> None:
        self._declared = {item.name: item for group in groups for item in group.declarations()}
        self._changeable = changeable
        self.on_change: Callable[[], None] = lambda: None
        self.given: dict[str, Any] = {}
        for name, parameter in node._parameter_overrides.items():
            if name in self._declared:
                self.given[name] = _checked(self._declared[name], parameter)
            elif name.partition(".")[0] not in ROS_OWN:
                raise unknown_name("setting", name, self._declared)
        for name, item in self._declared.items():
            value = self.given.get(name, item.default)
            descriptor = ParameterDescriptor(
                description=item.description + (f" [{item.unit}]" if item.unit else ""),
                read_only=name not in changeable,
                dynamic_typing=True,  # so that 5 serves for 5.0, and one value for a list
            )
            node.declare_parameter(name, list(value) if item.is_list else value, descriptor, True)
        node.add_on_set_parameters_callback(self._change)

    def read(self, group: type[Group]) -> Group:
        """Return one group's settings."""
        return group.from_mapping(self.given_for(group))

    def given_for(self, group: type[Declared]) -> dict[str, Any]:
        """Return those of a group's values that the user set."""
        return {item.name: self.given[item.name] for item in group.declarations() if item.name in self.given}

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        before = self.given
        try:
            ours = [parameter for parameter in parameters if parameter.name in self._changeable]
            self.given = before | {each.name: _checked(self._declared[each.name], each) for each in ours}
            self.on_change()
        except ProbdynError as error:
            self.given = before
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _checked(item: Declaration, parameter: Parameter) -> Any:
    """ROS reads `[]` as a parameter with no value."""
    return item.check(() if item.is_list and parameter.value is None else parameter.value)
