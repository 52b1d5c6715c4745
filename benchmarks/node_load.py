"""The estimator node at 1 kHz: CPU per message beside a bare node, intake, and delays.

    scripts/isolated 600 .venv/bin/python benchmarks/node_load.py

The node and this script share two cores. CPU is that of all the node's processes, DDS included.
A delay runs from the call that publishes a message to the moment the middleware receives the answer.
"""

import argparse
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "test" / "support"))

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import serialize_message
from ros_support import Ros
from sensor_msgs.msg import JointState
from several_arms import several
from std_msgs.msg import Bool, Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.resources import resource
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf_file import read_urdf
from probdyn_ros.nodes.loop import drain
from probdyn_ros.nodes.messages import joint_state, nanoseconds, time_message
from probdyn_ros.nodes.trajectories import trajectory_message
from probdyn_ros.settings.estimator import Settings

START = 10**12
WARM_UP = 3.0  # s that are left out of the CPU and the delays
REFERENCE_RATE = 100


@dataclass
class Run:
    """The delays are in ms, in the order of the answers."""

    cpu_per_message: float = 0.0
    predictions: list[float] = field(default_factory=list)
    wrenches: list[float] = field(default_factory=list)
    feedforwards: list[float] = field(default_factory=list)
    diagnostics: dict[str, str] = field(default_factory=dict)


def messages(robot: Robot, seconds: float, rate: int) -> list[tuple[int, bytes, bytes | None]]:
    """Return (stamp, joint state, reference or None) of an arm 20 % heavier than its URDF, serialised."""
    random, count = np.random.default_rng(0), len(robot.joints)
    speed = random.uniform(0.5, 3.0, (3, count))
    phase = (np.arange(round(seconds * rate)) / rate)[:, None, None] * speed
    waves = np.sin(phase), speed * np.cos(phase), -(speed**2) * np.sin(phase)
    position, velocity, acceleration = (0.35 * wave.sum(axis=1) for wave in waves)
    stream = []
    for step, state in enumerate(zip(position, velocity, acceleration, strict=True)):
        stamp, reference = START + step * (10**9 // rate), None
        effort = 1.2 * robot.torque(*state) + 0.5 * np.tanh(state[1] / 0.02) + random.normal(0, 0.05, count)
        if step % max(rate // REFERENCE_RATE, 1) == 0:
            point = Trajectory(robot.joints, [0.0], *([values] for values in state))
            reference = serialize_message(trajectory_message(point, Header(stamp=time_message(stamp))))
        stream.append(
            (stamp, serialize_message(joint_state(stamp, robot.joints, *state[:2], effort)), reference)
        )
    return stream


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process and of its children."""
    node = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (node, *node.children(recursive=True)))


def measure(stream: list, parameters: dict | None, references: bool = False) -> Run:
    """Play the stream in real time to the estimator, or without `parameters` to the bare node."""
    run, sent = Run(), {}
    with tempfile.TemporaryDirectory() as folder:
        ros, limit = Ros(Path(folder)), len(stream) // 100 + 120
        if parameters is None:
            bare = [sys.executable, HERE / "node_bare.py", "--ros-args", "-r", f"__ns:={ros.namespace}"]
            process = ros.run(bare, limit)
        else:
            saving = {"model": Path(folder) / "model.npz", "save_period": 1.0} if references else {}
            process = ros.start("estimator", parameters | saving, limit=limit)
        try:
            node, reports = ros.node, ros.listen(DiagnosticArray, "diagnostics")
            answers = [
                (node.create_subscription(JointState, "probdyn/torque/mean", id, 4096), run.predictions)
            ]
            matrices = node.create_subscription(
                Float64MultiArray, "probdyn/torque/covariance", id, 4096, raw=True
            )
            contacts = node.create_subscription(Bool, "probdyn/contact", id, 4096, raw=True)
            answers.append(
                (node.create_subscription(WrenchStamped, "probdyn/wrench", id, 4096), run.wrenches)
            )
            states = ros.publisher(JointState, "joint_states")
            if references:
                answers.append(
                    (node.create_subscription(JointState, "probdyn/feedforward", id, 100), run.feedforwards)
                )
                wanted = ros.publisher(JointTrajectory, "probdyn/reference")
            ros.spin(2.0)
            begin, cpu = time.monotonic(), None
            for stamp, state, reference in stream:
                time.sleep(max(begin + (stamp - START) / 1e9 - time.monotonic(), 0))
                sent[stamp] = time.time_ns()
                states.publish(state)
                if references and reference:
                    wanted.publish(reference)
                for subscription, delays in answers:
                    for answer, info in drain(subscription):
                        delays.append(
                            (info["received_timestamp"] - sent[nanoseconds(answer.header.stamp)]) / 1e6
                        )
                list(drain(matrices))
                list(drain(contacts))
                if cpu is None and stamp - START > WARM_UP * 1e9:
                    cpu = cpu_seconds(process.pid)
                    for _, delays in answers:
                        delays.clear()
            run.cpu_per_message = 1e3 * (cpu_seconds(process.pid) - cpu) / len(run.predictions)
            ros.spin(2.5)
            run.diagnostics = (
                {item.key: item.value for item in reports[-1].status[0].values} if reports else {}
            )
        finally:
            ros.close()
    return run


def spread(delays: list[float], less: float = 0.0) -> str:
    median, high, most = np.percentile(delays, [50, 99, 100]) - less
    return f"median {median:.1f}, 99th percentile {high:.1f}, most {most:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--urdf", default=str(resource("urdf", "seven_joint.urdf")))
    parser.add_argument("--arms", type=int, default=1, help="copies of the arm, side by side")
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--rate", type=int, default=1000)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    urdf = read_urdf(arguments.urdf)
    robot = Robot(several(urdf, arguments.arms) if arguments.arms > 1 else urdf)
    stream = messages(robot, arguments.seconds, arguments.rate)
    parameters = {"robot_description": robot.urdf}
    shorter = stream[: max(len(stream) // 3, 10 * arguments.rate)]
    bare, ours = measure(shorter, None), measure(stream, parameters)
    busy = measure(shorter, parameters, references=True)

    lag, tenth = 1e3 * Settings().half_width, len(ours.predictions) // 10
    taken, ratio = int(ours.diagnostics["accepted"]), ours.cpu_per_message / bare.cpu_per_message
    first, last = np.median(ours.predictions[:tenth]), np.median(ours.predictions[-tenth:])
    rows = {
        "CPU per message, bare node": f"{bare.cpu_per_message:.3f} ms",
        "CPU per message, probdyn": f"{ours.cpu_per_message:.3f} ms, {ratio:.2f} of the bare node's",
        "samples taken in": f"{taken} of {len(stream)}, {100 * taken / len(stream):.3f} %",
        "median delay, first and last tenth": f"{first:.1f} and {last:.1f} ms",
        "sample to wrench": spread(ours.wrenches),
        "the smoother's fixed lag": f"{lag:.1f} ms",
        "sample to prediction, beyond that lag": spread(ours.predictions, lag),
        "the same, with references and a save each second": spread(busy.predictions, lag),
        f"reference to feedforward, at {REFERENCE_RATE} Hz": spread(busy.feedforwards),
    }
    print(f"{len(robot.joints)} joints at {arguments.rate} Hz for {arguments.seconds:g} s")
    for name, figure in rows.items():
        print(f"{name:50}{figure}")


if __name__ == "__main__":
    main()
