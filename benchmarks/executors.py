"""Our loop beside rclpy's executors, each with a node that only takes joint states at 1 kHz, as bytes.

    scripts/isolated 300 .venv/bin/python benchmarks/executors.py

Our loop wakes every 8 ms, as the estimator node does. The executors run a callback for each message.
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import rclpy
from node_load import cpu_seconds, messages  # which also finds the tests' support
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from ros_support import Ros
from sensor_msgs.msg import JointState

from probdyn_ros.base.resources import resource
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.nodes.common import best_effort
from probdyn_ros.nodes.loop import Loop, drain

EXECUTORS = {"SingleThreadedExecutor": SingleThreadedExecutor, "EventsExecutor": EventsExecutor}
SECONDS = 10


def be_the_node(kind):
    rclpy.init()
    node = rclpy.create_node("taker")
    states = node.create_subscription(JointState, "joint_states", len, best_effort(4096), raw=True)
    if kind in EXECUTORS:
        executor = EXECUTORS[kind]()
        executor.add_node(node)
        executor.spin()
        return
    loop = Loop(node)
    loop.batched.append(states)
    while rclpy.ok():
        loop.wait(0.05)
        if list(drain(states)):
            loop.quiet_until = time.monotonic() + 0.008
        loop.dispatch()


def main():
    stream = messages(Robot.from_file(resource("urdf", "seven_joint.urdf")), SECONDS, 1000)
    print(f"{'':24} CPU per message, µs  ends on SIGTERM")
    for kind in (*EXECUTORS, "our loop"):
        with tempfile.TemporaryDirectory() as folder:
            ros = Ros(Path(folder))
            command = [sys.executable, __file__, kind, "--ros-args", "-r", f"__ns:={ros.namespace}"]
            node = ros.run(command, 60, {"PROBDYN_DOMAIN_ID": os.environ["ROS_DOMAIN_ID"]})
            states = ros.publisher(JointState, "joint_states")
            ros.spin(1.0)
            begin, cpu = time.monotonic(), cpu_seconds(node.pid)
            for index, (_, state, _) in enumerate(stream):
                time.sleep(max(begin + index / 1000 - time.monotonic(), 0))
                states.publish(state)
            cost = 1e6 * (cpu_seconds(node.pid) - cpu) / len(stream)
            print(f"{kind:24} {cost:19.0f}  {node.stop(signal.SIGTERM, 5) != -signal.SIGKILL}", flush=True)
            ros.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        be_the_node(sys.argv[1])
    else:
        main()
