"""Between ROS messages and the library's samples and arrays."""

from array import array
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from probdyn_ros.signals.sample import Sample, Values


def nanoseconds(stamp: Time) -> int:
    """Return a message's stamp as one number."""
    return stamp.sec * 10**9 + stamp.nanosec


def time_message(stamp: int) -> Time:
    """Return the message for a stamp in nanoseconds."""
    seconds, rest = divmod(int(stamp), 10**9)
    return Time(sec=seconds, nanosec=rest)


def read_sample(message: JointState, arrival: int | None = None) -> Sample:
    """Return a joint state as it came, unchecked."""
    stamp = nanoseconds(message.header.stamp)
    return Sample(stamp, message.name, message.position, message.velocity, message.effort, (), arrival)


def joint_state(
    stamp: int, names: Sequence[str], position: Values = (), velocity: Values = (), effort: Values = ()
) -> JointState:
    """Return a joint state, for a stamp in nanoseconds."""
    message = JointState()
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(int(stamp), 10**9)
    message.name = list(names)
    # rclpy takes an `array` as it is, where it would check a list item by item.
    message.position = array("d", position)
    message.velocity = array("d", velocity)
    message.effort = array("d", effort)
    return message
