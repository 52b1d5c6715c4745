"""A controller in a loop with Pinocchio's forward dynamics, and with a stand-in for the estimator."""

import numpy as np
import pinocchio as pin

from probdyn_ros.control.controller import Controller
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.controller import ControllerSettings

JOINTS = ("turn", "lift", "roll", "wrist")
POSE = np.array([0.2, 0.9, -0.3, 0.6])
SWING = np.array([0.8, -0.6, 0.7, -0.9])


def arm_urdf(load=0.0, scale=1.0, friction=0.0, effort=(60, 60, 30, 8)):
    """An arm that is hard to control: two axes line up when it is upright, and its wrist is very light."""
    text = '<robot name="arm"><link name="link0"/>'
    masses, lengths, axes = (3, 3, 2, 0.3), (0.2, 0.35, 0.3, 0.08), ("0 0 1", "0 1 0") * 2
    for k, name in enumerate(JOINTS):
        mass, length = masses[k] * scale, lengths[k]
        across = mass * (length**2 / 12 + 4e-4)
        text += f"""
        <link name="link{k + 1}"><inertial><origin xyz="0 0 {length / 2}"/><mass value="{mass}"/>
          <inertia ixx="{across}" iyy="{across}" izz="{mass * 8e-4}"/></inertial></link>
        <joint name="{name}" type="{"revolute" if k else "continuous"}">
          <parent link="link{k}"/><child link="link{k + 1}"/><axis xyz="{axes[k]}"/>
          <origin xyz="0 0 {lengths[k - 1] if k else 0}"/>
          <limit lower="-2" upper="2" velocity="3" effort="{effort[k]}"/>
          <dynamics damping="{friction * mass / 3}" friction="{friction * mass / 3}"/></joint>"""
    return f"""{text}
        <link name="tool"><inertial><origin xyz="0.01 0 0"/><mass value="{load}"/></inertial></link>
        <joint name="flange" type="fixed"><parent link="link4"/><child link="tool"/><origin xyz="0 0 0.08"/>
        </joint></robot>"""


def swing(start=POSE, by=SWING, seconds=1.5):
    """From rest to rest."""
    return Trajectory(JOINTS, [0, seconds], [start, start + by], np.zeros((2, 4)), np.zeros((2, 4)))


class Loop:
    """Commands act one period late. Every one is checked against the effort and slew limits."""

    def __init__(self, true=None, urdf=None, period=0.002, pose=POSE, **settings):
        urdf = urdf or arm_urdf()
        self.controller = Controller(Robot(urdf), ControllerSettings(**settings), period)
        self.true = self.believed = Robot(true or urdf)
        self.period, self.stamp = period, 10**9
        self.position, self.velocity = np.array(pose, dtype=float), np.zeros(4)
        self.std, self.bias, self.push = np.zeros(4), np.zeros(4), np.zeros(4)
        self.answering, self.frozen = True, False
        self.report = lambda stamp, position, velocity: (stamp, position, velocity)
        self.driver = lambda position: 0.0
        self.command = None
        assert self.controller.step(self.stamp, self.position, self.velocity) is None

    def start(self, learned=None):
        if learned:
            self.learn(learned)
        self.controller.enable()
        return self

    def learn(self, urdf):
        self.believed = Robot(urdf)
        self.controller.set_model(urdf)

    def note(self, command):
        limits = self.controller.limits
        assert (np.abs(command) <= limits.effort + 1e-9).all()
        if self.command is not None:
            assert (np.abs(command - self.command) <= limits.effort_rate * self.period + 1e-9).all()
        self.command = command

    def run(self, seconds):
        """Return the errors (N, 4) and keep the commands."""
        errors, commands = [], []
        for _ in range(round(seconds / self.period)):
            self.stamp += round(self.period * 1e9)
            acting = self.command
            flicker = 1e-13 * np.sin(self.stamp) * self.frozen  # the arm is clamped, but its sensors live
            command = self.controller.step(*self.report(self.stamp, self.position + flicker, self.velocity))
            if command is not None:
                self.note(command)
                commands.append(command)
            request = self.controller.request()
            if request and self.answering:
                effort = self.believed.torque(*request.state) + friction(
                    self.believed, request.state.velocity
                )
                self.controller.answer(request.stamp, effort + self.bias, self.std)
            errors.append(self.controller.setpoint.position - self.position)
            if acting is not None and not self.frozen:
                self.move(acting + self.push + self.driver(self.position))
        self.commands = np.array(commands)
        return np.array(errors)

    def move(self, torque):
        robot, pieces = self.true, round(self.period / 0.001)
        for _ in range(pieces):
            net = torque - friction(robot, self.velocity)
            change = pin.aba(robot.model, robot.data, robot.configuration(self.position), self.velocity, net)
            self.velocity = self.velocity + change * self.period / pieces
            self.position = self.position + self.velocity * self.period / pieces


def friction(robot, velocity):
    return robot.damping * velocity + robot.friction * np.tanh(velocity / 0.05)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))
