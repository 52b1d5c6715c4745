"""The node around either simulated arm: commands in, joint states and the clock out, in lock-step."""

import time

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.nodes.common import LATCHED, BaseNode
from probdyn_ros.nodes.messages import joint_state
from probdyn_ros.settings.declaration import Declared
from probdyn_ros.settings.simulation import SimulationSettings, SimulatorNodeSettings
from probdyn_ros.signals.sample import Sample
from probdyn_ros.simulation.plant import Plant

CATCH_UP = 0.02  # s; time lost beyond this is not made up for by running faster
LOOK_AROUND = 1.0  # s between looks for a real arm, and before the first state
FOLLOWING = "following the commands"


class SimulatorBase(BaseNode):
    """Runs in real time with the arm held until a command comes, and then takes one step per answer.

    A command whose first dimension is labelled with a stamp in ns answers the state with that stamp. Any
    other command answers the latest state.
    """

    def __init__(self, name: str, *groups: type[Declared]) -> None:
        super().__init__(name, SimulationSettings, SimulatorNodeSettings, *groups)
        self.wiring = wiring = self.parameters.read(SimulatorNodeSettings)
        settings = self.parameters.read(SimulationSettings)
        urdf = self.wait_for_urdf(wiring)
        self.arm = self.make_arm(urdf, settings)
        self._commanded = settings.joints or self.arm.robot.joints
        self._order = [self._commanded.index(joint) for joint in self.arm.robot.joints]
        self._answered = False

        if wiring.urdf or wiring.robot_description:
            self.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
        self._states = self.create_publisher(JointState, "joint_states", 1000)
        self._clocks = self.create_publisher(Clock, "/clock", 10)
        self.create_subscription(Float64MultiArray, wiring.command_topic, self._command, 100)
        self.create_service(SetBool, "~/set_load", self._set_load)
        self._due = self._asked = self._look_due = time.monotonic() + LOOK_AROUND
        self.get_logger().info(f"holding {', '.join(self._commanded)} until a command comes")

    def make_arm(self, urdf: str, settings: SimulationSettings) -> Plant:
        """Return the simulated arm."""
        raise NotImplementedError

    def step(self) -> None:
        arm, wiring = self.arm, self.wiring
        self.loop.spin_once(0.05 if self._waiting() else min(self._due - time.monotonic(), 0.05))
        now = time.monotonic()
        if now >= self._look_due:
            self._look_due = now + LOOK_AROUND
            self._check_alone()
        if self._waiting() and now - self._asked > wiring.lock_step_timeout:
            arm.hold()
            self._warn_of_timeout()
        if self._waiting() or now < self._due:
            return
        was_holding = arm.holding
        self._publish(arm.step())
        if arm.holding and not was_holding:
            self._warn_of_timeout()
        factor = wiring.real_time_factor
        if arm.holding or not wiring.lock_step:  # with nobody to wait for, it would flood the listeners
            factor = min(factor, 1.0) if factor else 1.0
        self._due = max(self._due, now - CATCH_UP) + (arm.period / factor if factor else 0.0)

    def _check_alone(self) -> None:
        """The topics have a real arm's names, so that arm would get the commands."""
        if self.count_publishers(topic := self._states.topic_name) > 1:
            raise ProbdynError(
                f"something else publishes {topic}, perhaps a real arm: "
                "give the simulation another 'namespace' or ROS_DOMAIN_ID"
            )

    def _waiting(self) -> bool:
        return self.wiring.lock_step and not (self.arm.holding or self._answered)

    def _warn_of_timeout(self) -> None:
        self.warn("the commands have stopped: holding the arm where it is")

    def _publish(self, sample: Sample) -> None:
        message = joint_state(sample.stamp, sample.names, sample.position, sample.velocity, sample.effort)
        self._clocks.publish(Clock(clock=message.header.stamp))
        self._states.publish(message)
        self._answered, self._asked = False, time.monotonic()

    def _command(self, message: Float64MultiArray) -> None:
        torque, was_holding = message.data, self.arm.holding
        try:
            self.arm.command([torque[i] for i in self._order] if len(torque) == len(self._order) else torque)
        except ProbdynError as error:
            self.warn(f"{error}; holding the arm where it is", "bad command")
            self.arm.hold()
            return
        if was_holding:
            self.get_logger().info(FOLLOWING)
        label = message.layout.dim[0].label if message.layout.dim else ""
        self._answered |= not label.isdecimal() or label == str(self.arm.stamp)

    def _set_load(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        mass = self.arm.settings.load_mass
        response.success = mass > 0 or not request.data
        if response.success:
            self.arm.set_load(mass if request.data else 0.0)
            response.message = f"the tool carries {self.arm.load_mass:g} kg from {self.arm.time:.3f} s on"
        else:
            response.message = "there is no load to attach: start the node with the setting 'load_mass'"
        return response
