"""Messages at 1 kHz, as bytes. Converting one costs rclpy more than the estimator spends on a sample.

Consecutive messages differ only in their stamp and their numbers. So rclpy serialises one with markers in
those places, and later ones are filled in or picked apart there. Nothing else here knows the wire format.
"""

import struct
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.publisher import Publisher
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from probdyn_ros.base.arrays import Array
from probdyn_ros.nodes.messages import read_sample
from probdyn_ros.signals.sample import Sample

STAMP = struct.Struct("=iI")
MARKED_STAMP = (0x1B7E15F1, 0x243F6A88)
MARKED_NANOSECONDS = MARKED_STAMP[0] * 10**9 + MARKED_STAMP[1]
FIELDS = ("position", "velocity", "effort")
MOST_LAYOUTS = 16


class Pattern:
    """Publishes messages like `make(stamp, values)`, which holds its `count` values in one run."""

    def __init__(self, publisher: Publisher, make: Callable[[int, Array], Any], count: int) -> None:
        self._publisher: Any = publisher
        markers = _markers(count, 0)
        before, _, self._end = serialize_message(make(MARKED_NANOSECONDS, markers)).partition(
            markers.tobytes()
        )
        self._start, self._stamped, self._middle = before.partition(STAMP.pack(*MARKED_STAMP))

    def publish(self, stamp: int, values: bytes) -> None:
        """Publish one, for a stamp in ns and the values as doubles."""
        time = STAMP.pack(*divmod(stamp, 10**9)) if self._stamped else b""
        self._publisher.publish(b"".join((self._start, time, self._middle, values, self._end)))


class _Layout:
    """Where the stamp and the numbers are in joint states like this one."""

    def __init__(self, raw: bytes) -> None:
        message = deserialize_message(raw, JointState)
        self._names = tuple(message.name)
        message.header.stamp.sec, message.header.stamp.nanosec = MARKED_STAMP
        runs = [(STAMP.pack(*MARKED_STAMP), "iI", 2)]
        for index, name in enumerate(FIELDS):
            markers = _markers(len(getattr(message, name)), index)
            setattr(message, name, array("d", markers))
            runs.append((markers.tobytes(), f"{len(markers)}d", len(markers)))
        rest, layout, place = serialize_message(message), "=", 0
        self._slices, self._between = [], []
        for marker, code, count in runs:
            before, _, rest = rest.partition(marker) if count else (b"", b"", rest)
            layout += f"{len(before)}s{code}"
            self._between.append(place)
            self._slices.append(slice(place + 1, place := place + 1 + count))
        # Beyond what is checked, the middleware may have padded the end.
        self._format, self._same = struct.Struct(f"{layout}{len(rest)}s"), [b""]
        self._between.append(place)
        if serialize_message(message)[:2] == raw[:2] and self._format.size <= len(raw):  # the same encoding
            values = self._format.unpack_from(raw)
            self._same = [values[index] for index in self._between]

    def read(self, raw: bytes, arrival: int) -> Sample | None:
        """Return the sample, if all but its stamp and its numbers is as it was."""
        if len(raw) < self._format.size:
            return None
        values = self._format.unpack_from(raw)
        if [values[index] for index in self._between] != self._same:
            return None
        (seconds, nanoseconds), position, velocity, effort = (values[part] for part in self._slices)
        return Sample(seconds * 10**9 + nanoseconds, self._names, position, velocity, effort, (), arrival)


class JointStateReader:
    """Reads serialised joint states. It knows one layout for each length, and leaves any other to rclpy."""

    def __init__(self) -> None:
        self._layouts: dict[int, _Layout] = {}

    def read(self, raw: bytes, arrival: int) -> Sample:
        """Return a joint state as it came, unchecked."""
        if len(raw) not in self._layouts and len(self._layouts) < MOST_LAYOUTS:
            self._layouts[len(raw)] = _Layout(raw)
        layout = self._layouts.get(len(raw))
        return (layout and layout.read(raw, arrival)) or read_sample(
            deserialize_message(raw, JointState), arrival
        )


def _markers(count: int, kind: int) -> Array:
    return np.pi * (np.arange(count) + 1.0) + np.e * (kind + 1)
