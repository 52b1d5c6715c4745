"""Real nodes in processes of their own, and a node in the test's process to talk to them.

A test module starts with `pytest.importorskip("rclpy")`, and imports the fixture `ros` from here.
"""

import itertools
import os
import signal
import subprocess
import sys
import time

import pytest
import yaml

from probdyn_ros.nodes.demo.isolation import isolate

rclpy = pytest.importorskip("rclpy", reason="rclpy is not installed; `make setup` installs it")
isolate(os.environ.get("PROBDYN_DOMAIN_ID"))

PATIENCE = 60.0
_numbers = itertools.count()

# The alarm outlives exec, so the node ends by itself even if the tests are killed.
_LIMITED = "import os, signal, sys; signal.alarm(int(sys.argv[1])); os.execvp(sys.argv[2], sys.argv[2:])"


class Process:
    """A command with a hard time limit, whose output is kept in a file."""

    def __init__(self, command, log, limit, env=None):
        self._log = log
        with open(log, "wb") as file:
            self.popen = subprocess.Popen(
                [sys.executable, "-S", "-c", _LIMITED, str(int(limit)), *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                env={**os.environ, "ROS_LOG_DIR": str(log.parent / "ros_log"), **(env or {})},
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def alive(self):
        return self.popen.poll() is None

    def wait(self, timeout=PATIENCE):
        """Return the exit status."""
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGINT, timeout=20):
        """Send a signal and return the exit status. If that does not end it, its process group is killed."""
        self.popen.send_signal(number)
        try:
            return self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            return self.popen.wait()


class Ros:
    """One test's ROS graph, in a namespace of its own. `node` is the test's own node."""

    def __init__(self, folder):
        from probdyn_ros.nodes.loop import Loop

        self.folder = folder
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self.processes = []
        self._clients = {}
        self.context = rclpy.Context()
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=self.context)
        self.node = rclpy.create_node("tester", namespace=self.namespace, context=self.context)
        self.loop = Loop(self.node)

    def start(self, module, parameters=None, *arguments, limit=180, env=None):
        """Start `probdyn_ros.nodes.<module>`. `arguments` are more ROS arguments."""
        command = [sys.executable, "-m", f"probdyn_ros.nodes.{module}", "--ros-args"]
        for remap in (f"__ns:={self.namespace}", "/clock:=clock", "/diagnostics:=diagnostics"):
            command += ["-r", remap]
        command += arguments
        if parameters:
            file = self.folder / f"parameters_{next(_numbers)}.yaml"
            plain = {k: str(v) if isinstance(v, os.PathLike) else v for k, v in parameters.items()}
            text = yaml.safe_dump({"/**": {"ros__parameters": plain}}, default_flow_style=None, width=10**9)
            file.write_text(text)
            command += ["--params-file", file]
        return self.run(command, limit, env)

    def run(self, command, limit=180, env=None):
        """Start any command, to be ended with the test."""
        self.processes.append(Process(command, self.folder / f"output_{next(_numbers)}.txt", limit, env))
        return self.processes[-1]

    def listen(self, kind, topic, qos=10_000):
        """Return a list that fills with the topic's messages while the test spins."""
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic, qos=1000, subscribers=1):
        """Return a publisher, once it has that many subscribers."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(lambda: publisher.get_subscription_count() >= subscribers, f"a subscriber of {topic}")
        return publisher

    def call(self, kind, service, **fields):
        """Call a service and return its response."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready, f"the service {service}")
            self.spin(0.3)  # a server drops its answer to a client that it has not yet matched
        client = self._clients[service]
        self.until(client.service_is_ready, f"the service {service}")
        future = client.call_async(kind.Request(**fields))
        self.until(future.done, f"an answer from {service}")
        return future.result()

    def set_parameter(self, node, name, value):
        """Return the result, with `successful` and `reason`."""
        from rcl_interfaces.srv import SetParameters

        change = rclpy.Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[change]).results[0]

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= deadline, timeout=seconds + PATIENCE)

    def until(self, condition, what="the condition", timeout=PATIENCE):
        """Spin until `condition()` is true, and return it. Fails early if every node has ended."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if self.processes and not any(p.alive or p.popen.returncode <= 0 for p in self.processes):
                deadline = min(deadline, time.monotonic() + 2)
            if time.monotonic() > deadline:
                pytest.fail("\n".join([f"gave up waiting for {what}", *(p.output for p in self.processes)]))
            self.loop.spin_once(0.01)
        return result

    def close(self):
        for process in self.processes:
            process.popen.send_signal(signal.SIGCONT)
            process.stop()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)


@pytest.fixture
def ros(tmp_path):
    graph = Ros(tmp_path)
    yield graph
    graph.close()
