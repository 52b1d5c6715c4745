"""A URDF has no place for gravity, so that of a tilted base goes into a comment after the robot."""

import re

import numpy as np

from probdyn_ros.base.arrays import Array

NUMBER = r"(-?\d{1,3}\.\d+)"
NOTE = re.compile(rf"^<!-- The base is tilted\. gravity: \[{NUMBER}, {NUMBER}, {NUMBER}\] -->", re.MULTILINE)


def setting(gravity: Array) -> str:
    """Return a gravity (3,) as a line of a parameter file."""
    return "gravity: [{:.6f}, {:.6f}, {:.6f}]".format(*gravity)


def added_to(urdf: str, gravity: Array) -> str:
    """Return the URDF with that gravity noted."""
    return f"{urdf}<!-- The base is tilted. {setting(gravity)} -->\n"


def removed_from(urdf: str) -> str:
    """Return the URDF without any note."""
    return NOTE.sub("", urdf)


def gravity_in(urdf: str, level: Array) -> Array:
    """Return the gravity (3,) that a URDF notes, or else `level`."""
    found = NOTE.search(urdf)
    return np.array(found.groups(), float) if found else level
