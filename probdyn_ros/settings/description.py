"""The settings with which every node finds its URDF."""

from dataclasses import dataclass

from probdyn_ros.settings.declaration import Declared, setting


@dataclass(frozen=True, kw_only=True)
class DescriptionSettings(Declared):
    """Where a node gets the arm's URDF."""

    urdf: str = setting("", "Path of the URDF or xacro. Empty: `robot_description`.")
    xacro_arguments: tuple[str, ...] = setting((), "For a xacro file in `urdf`, each as `name:=value`.")
    robot_description: str = setting("", "The URDF's text. Empty: the topic `robot_description`.")
