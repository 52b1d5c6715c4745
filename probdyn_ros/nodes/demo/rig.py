"""A simulator, the estimator and the controller in processes of their own, and a node that directs them.

The demo, the Gazebo tests and the tracking benchmark run on this. Call `isolation.isolate` first.
"""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
import yaml
from geometry_msgs.msg import InertiaStamped, Vector3, WrenchStamped
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import atomic_write
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.loop import Loop
from probdyn_ros.nodes.messages import nanoseconds, time_message
from probdyn_ros.nodes.simulator.base import FOLLOWING
from probdyn_ros.nodes.trajectories import trajectory_message
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.trial import Trial

NOTICE = 1.0  # s of simulated time from sending a motion to its start; a change of feedforward ends in it
TAIL = 0.3  # s after a motion, in which its last estimates come
PATIENCE = 60.0  # s of wall time
LIFETIME = 1800  # s of wall time, after which a node ends by itself even if this process was killed
QUEUE = 5000


class Rig:
    """Directs running nodes.

    As the estimator published them, `payloads` lists (time in s, mass in kg). After `listen_for_contacts`,
    `forces` lists (time, force in N), and `contacts` the times of the samples in a contact.
    """

    def __init__(self, node: Node, processes: Mapping[Path, "subprocess.Popen[bytes]"]) -> None:
        self._node, self._loop, self._processes = node, Loop(node), processes
        self.time = 0.0
        self.status = ""
        self.payloads: list[tuple[float, float]] = []
        self.forces: list[tuple[float, float]] = []
        self.contacts: list[float] = []
        self._pushes = node.create_publisher(Vector3, "probdyn_simulator/tool_force", 10)
        self._states: list[JointState] = []
        self._means: dict[int, Any] = {}
        self._stds: dict[int, Any] = {}
        node.create_subscription(JointState, "joint_states", self._hear_state, QUEUE)
        for name, heard in (("mean", self._means), ("std", self._stds)):
            node.create_subscription(JointState, f"probdyn/torque/{name}", _keeper(heard), QUEUE)
        node.create_subscription(InertiaStamped, "probdyn/payload", self._hear_payload, 100)
        node.create_subscription(String, "probdyn_controller/status", self._hear_status, LATCHED)
        self._references = node.create_publisher(JointTrajectory, "probdyn_controller/reference", 1)

    def enable(self) -> None:
        """Wait for the nodes to find each other, and hand the arm to the controller."""
        self.until(lambda: self._stds and self._references.get_subscription_count(), "the nodes to start")
        request = SetBool.Request(data=True)
        self.until(lambda: self._ask(SetBool, "probdyn_controller/enable", request).success, "the controller")

    def call(self, kind: Any, service: str, **fields: Any) -> str:
        """Call a service that answers with `success`, and return its `message`."""
        response = self._ask(kind, service, kind.Request(**fields))
        if not response.success:
            raise ProbdynError(f"{service} failed: {response.message}")
        return response.message

    def set_feedforward(self, name: str) -> None:
        """Choose the controller's feedforward."""
        request = SetParameters.Request(parameters=[Parameter("feedforward", value=name).to_parameter_msg()])
        (result,) = self._ask(SetParameters, "probdyn_controller/set_parameters", request).results
        if not result.successful:
            raise ProbdynError(result.reason)

    def listen_for_contacts(self) -> None:
        """Start to listen for the wrench and for contacts."""
        self._node.create_subscription(WrenchStamped, "probdyn/wrench", self._hear_wrench, QUEUE)
        self._node.create_subscription(WrenchStamped, "probdyn/contact/force", self._hear_contact, QUEUE)

    def push(self, force: Sequence[float]) -> None:
        """Push on the built-in arm's tool from now on, in N along the root's axes."""
        self._pushes.publish(Vector3(x=force[0], y=force[1], z=force[2]))

    def follow(self, motion: Motion, watch: Callable[[float], None] | None = None) -> Trial:
        """Have the arm follow a motion, and return how it went. `watch` is told the time since its start."""
        columns = motion.time, motion.position, motion.velocity, motion.acceleration
        self._reference = Trajectory(motion.joints, *columns)
        message = trajectory_message(self._reference)
        self._loop.spin_once(0)
        self._start = round((self.time + NOTICE) * 1e9)
        message.header.stamp = time_message(self._start)
        for heard in (self._states, self._means, self._stds):
            heard.clear()
        self._references.publish(message)

        def has_ended() -> bool:
            if self.status.startswith("fault") or "refused" in self.status:
                raise ProbdynError(f"the controller reports `{self.status}`")
            if watch:
                watch(self.time - self._start / 1e9)
            return next(reversed(self._stds), 0) > self._start + (motion.time[-1] + TAIL) * 1e9

        self.until(has_ended, "the motion to end", LIFETIME)
        return self.trial(0.0, motion.time[-1])

    def trial(self, begin: float, end: float) -> Trial:
        """Return the part of the present motion between two times since its start."""
        stamped = ((nanoseconds(state.header.stamp), state) for state in self._states)
        rows = [
            (stamp, state)
            for stamp, state in stamped
            if begin <= (stamp - self._start) / 1e9 <= end and stamp in self._means and stamp in self._stds
        ]
        return Trial.from_rows(
            self._reference,
            self._start / 1e9,
            [(stamp - self._start) / 1e9 for stamp, _ in rows],
            [(s.position, s.velocity, s.effort, self._means[stamp], self._stds[stamp]) for stamp, s in rows],
        )

    def until(self, condition: Callable[[], object], what: str, patience: float = PATIENCE) -> None:
        """Listen until the condition holds, or raise if a node has ended."""
        deadline = time.monotonic() + patience
        while not condition():
            for log, process in self._processes.items():
                if process.poll() is not None:
                    last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise ProbdynError(f"a node has ended with `{last}`: see {log}")
            if time.monotonic() > deadline:
                raise ProbdynError(f"gave up waiting for {what}: see {', '.join(map(str, self._processes))}")
            time.sleep(0.02)  # waking for each message would take the nodes' processor time
            self._loop.spin_once(0)

    def _ask(self, kind: Any, service: str, request: Any) -> Any:
        client: Any = self._node.create_client(kind, service)
        self.until(client.service_is_ready, service)
        answer = client.call_async(request)
        self.until(answer.done, f"an answer from {service}")
        self._node.destroy_client(client)
        return answer.result()

    def _hear_state(self, message: JointState) -> None:
        self._states.append(message)
        self.time = nanoseconds(message.header.stamp) / 1e9

    def _hear_payload(self, message: InertiaStamped) -> None:
        self.payloads.append((nanoseconds(message.header.stamp) / 1e9, message.inertia.m))

    def _hear_wrench(self, message: WrenchStamped) -> None:
        force = message.wrench.force
        self.forces.append((nanoseconds(message.header.stamp) / 1e9, math.hypot(force.x, force.y, force.z)))

    def _hear_contact(self, message: WrenchStamped) -> None:
        self.contacts.append(nanoseconds(message.header.stamp) / 1e9)

    def _hear_status(self, message: String) -> None:
        self.status = message.data


def _keeper(efforts: dict[int, Any]) -> Callable[[JointState], None]:
    return lambda message: efforts.update({nanoseconds(message.header.stamp): message.effort})


@contextmanager
def running(nodes: Mapping[str, Mapping[str, Any]], folder: Path) -> Iterator[Rig]:
    """Start a node for each module's name and parameters, and enable the controller. Logs go to `folder`."""
    namespace = f"/demo_{os.getpid()}_{time.monotonic_ns()}"
    with ExitStack() as stack:
        processes = {}
        for name, parameters in nodes.items():
            process = _start(name, parameters, namespace, folder)
            stack.callback(_stop, process)
            processes[folder / f"{name}.log"] = process
        context = rclpy.Context()
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)
        stack.callback(rclpy.try_shutdown, context=context)
        node = rclpy.create_node("director", namespace=namespace, context=context)
        stack.callback(node.destroy_node)
        rig = Rig(node, processes)
        rig.enable()
        # Two nodes can find each other late, and a motion that had begun by then would jerk the arm.
        rig.until(lambda: any(FOLLOWING.encode() in log.read_bytes() for log in processes), "the simulator")
        yield rig


def _start(
    name: str, parameters: Mapping[str, Any], namespace: str, folder: Path
) -> "subprocess.Popen[bytes]":
    config, contents = folder / f"{name}.yaml", {"/**": {"ros__parameters": dict(parameters)}}
    with atomic_write(config) as file:
        yaml.safe_dump(contents, file, default_flow_style=None, width=10**9)
    boot = f"import signal; signal.alarm({LIFETIME}); from probdyn_ros.nodes.{name} import main; main()"
    command = [sys.executable, "-c", boot, "--ros-args", "--disable-external-lib-logs"]
    command += ["-r", f"__ns:={namespace}", "-r", "/clock:=clock", "--params-file", str(config)]
    with open(folder / f"{name}.log", "wb") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGTERM)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
