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

from controller_manager_msgs.srv import SwitchController
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.messages import time_message

CHAIN = ["learned_effort_controller", "joint_trajectory_controller"]
LIMIT = 900  # s for any process


class Manager:
    """The arm steps whenever the test spins. `log` gets its time and position at each step."""

    def __init__(self, ros, arm, **parameters):
        self.ros, self.arm, self.log = ros, arm, []
        self._server, self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), None
        self._server.bind(str(ros.folder / "arm"))
        self._server.listen()
        self._clock = ros.node.create_publisher(Clock, "/clock", 10)
        ros.node.create_publisher(String, "/robot_description", LATCHED).publish(String(data=self._urdf()))
        spin_once = ros.loop.spin_once
        ros.loop.spin_once = lambda _: (self._serve(), spin_once(0))

        shipped = Path(PREFIXES["probdyn_controllers"], "share/probdyn_controllers/config/chain.yaml")
        chain = yaml.safe_load(shipped.read_text())
        for name in ("learned_effort_controller", "floating_controller"):
            chain[f"/**/{name}"]["ros__parameters"] |= parameters
        chain["/**/broadcaster"] = {
            "ros__parameters": {"type": "joint_state_broadcaster/JointStateBroadcaster"}
        }
        (config := ros.folder / "chain.yaml").write_text(yaml.safe_dump(chain))
        programs = Path(PREFIXES["controller_manager"], "lib", "controller_manager")
        rate = f"update_rate:={round(1 / arm.period)}"
        ros.run([programs / "ros2_control_node", "--ros-args", "-p", rate, "-p", "use_sim_time:=true"], LIMIT)
        self.finish([programs / "spawner", "broadcaster", "--param-file", config])
        self.finish(["ros2", "launch", "probdyn_controllers", "chain.launch.py", f"config:={config}"])
        self._statuses = {}

    def finish(self, command, expected=0):
        process = self.ros.run(command, LIMIT)
        self.ros.until(lambda: not process.alive, str(command), LIMIT)
        assert process.wait() == expected and "has died" not in process.output, process.output
        return process.output

    def status(self, name=CHAIN[0]):
        if name not in self._statuses:
            self._statuses[name] = self.ros.listen(String, f"/{name}/status", LATCHED)
        return self.ros.until(lambda: self._statuses[name], "a status")[-1].data

    def switch(self, on=(), off=()):
        fields = {"activate_controllers": on, "deactivate_controllers": off, "strictness": 2}
        return self.ros.call(SwitchController, "/controller_manager/switch_controller", **fields).ok

    def run(self, seconds):
        end = self.arm.time + seconds
        self.ros.until(lambda: self.arm.time >= end, "simulated time", LIMIT)

    def _urdf(self):
        states = "".join(f'<state_interface name="{kind}"/>' for kind in ("position", "velocity", "effort"))
        joints = (
            f'<joint name="{j}"><command_interface name="effort"/>{states}</joint>'
            for j in self.arm.robot.joints
        )
        plugin = "<plugin>probdyn_controllers/SocketArm</plugin>"
        plugin += f'<param name="socket">{self.ros.folder}/arm</param>'
        control = f'<ros2_control name="arm" type="system"><hardware>{plugin}</hardware>{"".join(joints)}'
        return self.arm.robot.urdf.replace("</robot>", f"{control}</ros2_control></robot>")

    def _serve(self):
        arm = self.arm
        if select.select([self._link or self._server], [], [], 0.02)[0]:
            if not self._link:
                self._link = self._server.accept()[0]
            elif not (command := np.frombuffer(self._link.recv(1000))).size:
                return
            else:
                arm.command(command) if np.isfinite(command).all() else arm.hold()
            sample = arm.step()
            self._link.send(np.concatenate([sample.position, sample.velocity, sample.effort]).tobytes())
            self.log.append((arm.time, *arm.position))
        elif not self.log[1:]:  # the manager starts only on a running clock
            arm.advance()
        self._clock.publish(Clock(clock=time_message(arm.stamp)))
