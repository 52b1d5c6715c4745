"""The real controller manager, in lock-step with the built-in arm or with one in MuJoCo."""

import select
import socket
import sys
from copy import deepcopy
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
from contact_support import Servo
from controller_manager_msgs.srv import ListControllers, SwitchController
from ros_support import PATIENCE
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from probdyn_ros.nodes.common import LATCHED
from probdyn_ros.nodes.messages import time_message

CHAIN = ["learned_effort_controller", "joint_trajectory_controller"]
LIMIT = 900  # s for any process


def shipped(name):
    return yaml.safe_load(
        Path(PREFIXES["probdyn_controllers"], "share/probdyn_controllers/config", name).read_text()
    )


class Manager:
    """The arm steps whenever the test spins. `scale` is the speed scaling that its driver reports."""

    def __init__(self, ros, robot, period, scale=1.0):
        self.ros, self.robot, self._statuses, self._commands = ros, robot, {}, 0
        self._server, self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), None
        self._server.bind(str(ros.folder / "arm"))
        self._server.listen()
        self._nudges = 0  # ns
        self._clock = ros.node.create_publisher(Clock, "/clock", 10)
        description = ros.node.create_publisher(String, "robot_description", LATCHED)
        description.publish(String(data=self._urdf(scale)))
        spin_once = ros.loop.spin_once
        ros.loop.spin_once = lambda _: (self._serve(), spin_once(0))

        programs = Path(PREFIXES["controller_manager"], "lib", "controller_manager")
        options = ["--ros-args", "-p", f"update_rate:={round(1 / period)}", "-p", "use_sim_time:=true"]
        options += ["-r", f"robot_description:={description.topic_name}"]  # an earlier test's may linger
        self.process = ros.run([programs / "ros2_control_node", *options], LIMIT)

    def launch(self, name, sections, *arguments):
        """Launch with these sections and a joint state broadcaster, and return whether all were loaded."""
        broadcaster = {"ros__parameters": {"type": "joint_state_broadcaster/JointStateBroadcaster"}}
        (config := self.ros.folder / "config.yaml").write_text(
            yaml.safe_dump(sections | {"/**/broadcaster": broadcaster})
        )
        command = ["ros2", "launch", "probdyn_controllers", name, f"config:={config}", *arguments]
        self.launched = self.ros.run(command, LIMIT)
        self.ros.until(lambda: not self.launched.alive, "the launch", 2 * PATIENCE)
        return (
            self.launched.wait() == 0
            and "has died" not in self.launched.output
            and self.switch(on=["broadcaster"])
        )

    def start_estimator(self, folder):
        """On the folder's arm.urdf and arm.npz, outside the test's namespace as the manager is."""
        options = [
            f"urdf:={folder}/arm.urdf",
            f"model:={folder}/arm.npz",
            "save_period:=0.0",
            "use_sim_time:=true",
        ]
        arguments = [word for option in options for word in ("-p", option)]
        command = [sys.executable, "-m", "probdyn_ros.nodes.estimator", "--ros-args", *arguments]
        return self.ros.run(command, LIMIT)

    @property
    def output(self):
        return self.launched.output + self.process.output

    def active(self):
        listed = self.ros.call(ListControllers, "/controller_manager/list_controllers").controller
        return {each.name for each in listed if each.state == "active"} - {"broadcaster"}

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
        end = self.stamp + 1e9 * seconds
        self.ros.until(lambda: self.stamp >= end, "simulated time", LIMIT)

    def _urdf(self, scale):
        states = "".join(f'<state_interface name="{kind}"/>' for kind in ("position", "velocity", "effort"))
        commands = "".join(f'<command_interface name="{kind}"/>' for kind in ("effort", "position"))
        joints = (f'<joint name="{name}">{commands}{states}</joint>' for name in self.robot.joints)
        plugin = "<plugin>probdyn_controllers/SocketArm</plugin>"
        plugin += f'<param name="socket">{self.ros.folder}/arm</param>'
        control = f'<ros2_control name="arm" type="system"><hardware>{plugin}</hardware>{"".join(joints)}'
        control += '<gpio name="speed"><state_interface name="scale">'
        control += f'<param name="initial_value">{scale}</param></state_interface></gpio>'
        return self.robot.urdf.replace("</robot>", f"{control}</ros2_control></robot>")

    def _serve(self):
        assert self.process.alive, f"the controller manager has died:\n{self.process.output}"
        if select.select([self._link or self._server], [], [], 0.02)[0]:
            if not self._link:
                self._link = self._server.accept()[0]
            elif not (command := np.frombuffer(self._link.recv(1000))).size:
                return
            else:
                self._obey(*command.reshape(2, -1))
                self._commands += 1
            self._link.send(self._step().tobytes())
        elif not self._commands:  # the manager starts only on a running clock
            self._step()
        else:  # rclcpp can miss the tick that ends its sleep, and wakes again only when the time changes
            self._nudges += 1
        self._clock.publish(Clock(clock=time_message(self.stamp + self._nudges)))


class Following(Manager):
    """admittance.launch.py on a position-controlled `Scene`. `spoil` changes the efforts that are reported.

    `log` gets the true force at each step.
    """

    def __init__(self, ros, scene, snapshot, *arguments, sections=None):
        self.scene, self.servo, self.log, self.spoil = scene, Servo(scene), [], lambda effort: effort
        super().__init__(ros, scene.robot, scene.period)
        sections = shipped("admittance.yaml") | (sections or {})
        self.loaded = self.launch("admittance.launch.py", sections, f"snapshot:={snapshot}", *arguments)

    @property
    def stamp(self):
        return self.scene.stamp

    def _obey(self, effort, position):
        self.servo.goal = position if np.isfinite(position).all() else self.servo.goal

    def _step(self):
        sample = self.servo.step()
        self.log.append(self.scene.contact_force + self.scene.hand)
        return np.concatenate([sample.position, sample.velocity, self.spoil(sample.effort)])


class Chain(Manager):
    """chain.launch.py on the built-in arm. `log` gets its time and position at each step.

    `front` names the trajectory controller. While `blind`, the states are NaN.
    """

    def __init__(self, ros, arm, front=CHAIN[1], scale=1.0, loads=True, **parameters):
        self.arm, self.log, self.blind = arm, [], False
        super().__init__(ros, arm.robot, arm.period, scale)
        chain = shipped("chain.yaml")
        for name in ("learned_effort_controller", "floating_controller"):
            given = chain[f"/**/{name}"]["ros__parameters"] | deepcopy(parameters)  # ROS reads no aliases
            chain[f"/**/{name}"]["ros__parameters"] = {key: x for key, x in given.items() if x is not None}
        chain[f"/**/{front}"] = chain.pop(f"/**/{CHAIN[1]}")
        chain[f"/**/{front}"]["ros__parameters"]["speed_scaling"] = {"state_interface": "speed/scale"}
        assert self.launch("chain.launch.py", chain) == loads, self.output

    @property
    def stamp(self):
        return self.arm.stamp

    def _step(self):
        sample = self.arm.step()
        self.log.append((self.arm.time, *self.arm.position))
        return np.concatenate([sample.position, sample.velocity, sample.effort]) * (
            np.nan if self.blind else 1
        )

    def _obey(self, effort, position):
        """Once it has had a torque, this driver keeps the last one until it is given a position."""
        if np.isfinite(position).all():
            self.arm.hold()
            self.arm._held = position
        elif np.isfinite(effort).all():
            self.arm.command(effort)
        elif not self.arm.holding:
            self.arm.command(self.arm.effort)
