"""The real controller manager, in lock-step with the built-in arm."""

import select
import socket
from pathlib import Path

import numpy as np
import pytest
import yaml
from ament_index_python import get_packages_with_prefixes

PREFIXES = get_packages_with_prefixes()
if not Path(PREFIXES.get("probdyn_controllers", ""), "lib", "libsocket_arm.so").is_file():
    pytest.skip(
        "build probdyn_controllers with -DPROBDYN_TEST_ARM=ON, and source it", allow_module_level=True
    )

from builtin_interfaces.msg import Duration
from controller_manager_msgs.srv import SwitchController
from ros_support import PATIENCE
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.messages import time_message

CHAIN = ["learned_effort_controller", "joint_trajectory_controller"]
LIMIT = 900  # s for any process


class Manager:
    """The arm steps whenever the test spins. `log` gets its time and position at each step.

    `front` names the trajectory controller, and `scale` is its speed scaling. While `blind`, states are NaN.
    """

    def __init__(self, ros, arm, front=CHAIN[1], scale=1.0, loads=True, **parameters):
        self.ros, self.arm, self.log, self.blind, self._statuses = ros, arm, [], False, {}
        self._server, self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), None
        self._server.bind(str(ros.folder / "arm"))
        self._server.listen()
        self._nudges = 0  # ns
        self._clock = ros.node.create_publisher(Clock, "/clock", 10)
        description = ros.node.create_publisher(String, "robot_description", LATCHED)
        description.publish(String(data=self._urdf(scale)))
        spin_once = ros.loop.spin_once
        ros.loop.spin_once = lambda _: (self._serve(), spin_once(0))

        shipped = Path(PREFIXES["probdyn_controllers"], "share/probdyn_controllers/config/chain.yaml")
        chain = yaml.safe_load(shipped.read_text())
        for name in ("learned_effort_controller", "floating_controller"):
            chain[f"/**/{name}"]["ros__parameters"] |= parameters
            chain[f"/**/{name}"]["ros__parameters"] = {
                key: value
                for key, value in chain[f"/**/{name}"]["ros__parameters"].items()
                if value is not None
            }
        chain[f"/**/{front}"] = chain.pop(f"/**/{CHAIN[1]}")
        chain[f"/**/{front}"]["ros__parameters"]["speed_scaling"] = {"state_interface": "speed/scale"}
        chain["/**/broadcaster"] = {
            "ros__parameters": {"type": "joint_state_broadcaster/JointStateBroadcaster"}
        }
        (config := ros.folder / "chain.yaml").write_text(yaml.safe_dump(chain))
        programs = Path(PREFIXES["controller_manager"], "lib", "controller_manager")
        rate = f"update_rate:={round(1 / arm.period)}"
        options = ["--ros-args", "-p", rate, "-p", "use_sim_time:=true"]
        options += ["-r", f"robot_description:={description.topic_name}"]  # an earlier test's may linger
        self.process = ros.run([programs / "ros2_control_node", *options], LIMIT)
        launch = ros.run(
            ["ros2", "launch", "probdyn_controllers", "chain.launch.py", f"config:={config}"], LIMIT
        )
        ros.until(lambda: not launch.alive, "the launch", 2 * PATIENCE)
        assert ("has died" not in launch.output) == loads, launch.output + self.process.output
        assert not loads or self.switch(on=["broadcaster"])

    def status(self, name=CHAIN[0]):
        if name not in self._statuses:
            self._statuses[name] = self.ros.listen(String, f"/{name}/status", LATCHED)
        return self.ros.until(lambda: self._statuses[name], "a status")[-1].data

    def switch(self, on=(), off=()):
        fields = {"activate_controllers": on, "deactivate_controllers": off, "strictness": 2}
        fields["timeout"] = Duration(
            sec=50
        )  # in lock-step, one cycle may take longer than the default second
        return self.ros.call(SwitchController, "/controller_manager/switch_controller", **fields).ok

    def run(self, seconds):
        end = self.arm.time + seconds
        self.ros.until(lambda: self.arm.time >= end, "simulated time", LIMIT)

    def _urdf(self, scale):
        states = "".join(f'<state_interface name="{kind}"/>' for kind in ("position", "velocity", "effort"))
        commands = "".join(f'<command_interface name="{kind}"/>' for kind in ("effort", "position"))
        joints = (f'<joint name="{name}">{commands}{states}</joint>' for name in self.arm.robot.joints)
        plugin = "<plugin>probdyn_controllers/SocketArm</plugin>"
        plugin += f'<param name="socket">{self.ros.folder}/arm</param>'
        control = f'<ros2_control name="arm" type="system"><hardware>{plugin}</hardware>{"".join(joints)}'
        control += '<gpio name="speed"><state_interface name="scale">'
        control += f'<param name="initial_value">{scale}</param></state_interface></gpio>'
        return self.arm.robot.urdf.replace("</robot>", f"{control}</ros2_control></robot>")

    def _serve(self):
        arm = self.arm
        assert self.process.alive, f"the controller manager has died:\n{self.process.output}"
        if select.select([self._link or self._server], [], [], 0.02)[0]:
            if not self._link:
                self._link = self._server.accept()[0]
            elif not (command := np.frombuffer(self._link.recv(1000))).size:
                return
            else:
                self._obey(*command.reshape(2, -1))
            sample = arm.step()
            state = np.concatenate([sample.position, sample.velocity, sample.effort])
            self._link.send((state * (np.nan if self.blind else 1)).tobytes())
            self.log.append((arm.time, *arm.position))
        elif not self.log[1:]:  # the manager starts only on a running clock
            arm.advance()
        else:  # rclcpp can miss the tick that ends its sleep, and wakes again only when the time changes
            self._nudges += 1
        self._clock.publish(Clock(clock=time_message(arm.stamp + self._nudges)))

    def _obey(self, effort, position):
        """Once it has had a torque, this driver keeps the last one until it is given a position."""
        if np.isfinite(position).all():
            self.arm.hold()
            self.arm._held = position
        elif np.isfinite(effort).all():
            self.arm.command(effort)
        elif not self.arm.holding:
            self.arm.command(self.arm.effort)
