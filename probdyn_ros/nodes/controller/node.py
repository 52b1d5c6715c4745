"""The node `probdyn_controller`: joint states in, torque commands for `forward_command_controller` out."""

import sys
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import SetBool, Trigger

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.control.controller import Controller
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.nodes.common import LATCHED, BaseNode, best_effort, run
from probdyn_ros.nodes.controller.inputs import EstimatorLink, References
from probdyn_ros.nodes.messages import joint_state, read_sample
from probdyn_ros.settings.controller import DRIVER_TOOL, REFLEX, ControllerNodeSettings, ControllerSettings
from probdyn_ros.signals.newest import ArmState, ArmStates

WATCH_PERIOD = 0.01  # s
LOCK_STEP_PATIENCE = 3.0  # s of wall time


class ControllerNode(BaseNode):
    """Sends one command for each joint state, or for the newest if several are waiting."""

    def __init__(self) -> None:
        changeable = ("feedforward", *DRIVER_TOOL, *REFLEX)
        super().__init__(
            "probdyn_controller", ControllerSettings, ControllerNodeSettings, changeable=changeable
        )
        settings = self.parameters.read(ControllerSettings)
        wiring = self.parameters.read(ControllerNodeSettings)
        self._lock_step = wiring.lock_step
        self._watches_clock = self.get_parameter("use_sim_time").value and not wiring.lock_step
        self._is_held = wiring.driver_holds or wiring.lock_step or self._watches_clock
        if not (settings.joints or wiring.lock_step):
            raise ProbdynError(
                "commands carry no joint names: set 'joints' to the list that forward_command_controller has"
            )
        urdf = self.wait_for_urdf(wiring)
        robot = Robot(urdf, settings.joints, settings.gravity)
        self._controller = controller = Controller(robot, settings, settings.state_timeout / 2)
        self.parameters.on_change = self._take_changes
        self._take_changes()
        self._order = [robot.joints.index(name) for name in settings.joints or robot.joints]

        self._worker = None if wiring.lock_step else ThreadPoolExecutor(1)
        sys.setswitchinterval(1e-4)  # so that the worker holds up a command by no more than this
        self._states = ArmStates(robot.joints)
        self.create_subscription(
            JointState, "joint_states", self._hear, 10 if wiring.lock_step else best_effort(10)
        )
        self._estimator = EstimatorLink(self, wiring.estimator, controller, self._worker)
        self._references = References(self, controller, self._worker)
        self._commands = self.create_publisher(Float64MultiArray, wiring.command_topic, 10)
        self._setpoints = self.create_publisher(JointState, "~/setpoint", 100)
        self._statuses = self.create_publisher(String, "~/status", LATCHED)
        self.create_service(SetBool, "~/enable", self._service(self._enable))
        self.create_service(Trigger, "~/clear_fault", self._service(self._clear_fault))

        self._status = self._activity = ""
        self._stamp = 0
        self._heard_at = self._sent_at = self._seconds()
        self._waiting_since: float | None = None

    def step(self) -> None:
        controller = self._controller
        self.loop.spin_once(controller.period if controller.arm.is_stale else WATCH_PERIOD)
        state = self._states.newest
        if state is None:
            self._watch_states()
        elif not self._waits_for_estimator():
            self._states.newest = None
            self._control(state)
        self._references.deliver()
        self._report()

    def close(self) -> None:
        """Leave gravity support as the last command, since the receiver repeats it for ever."""
        self._controller.disable()
        while (command := self._controller.release()) is not None:
            self._send(command)
            time.sleep(self._controller.period)
        self._report()
        self._commands.wait_for_all_acked(Duration(seconds=1))
        if self._worker:
            self._worker.shutdown(cancel_futures=True)

    def _hear(self, message: JointState) -> None:
        sample = read_sample(message)
        self._states.add(
            sample if sample.stamp else sample._replace(arrival=self.get_clock().now().nanoseconds)
        )

    def _control(self, state: ArmState) -> None:
        controller = self._controller
        before, self._stamp = controller.arm.stamp, state.stamp
        command = controller.step(*state[:3], state.effort if self._estimator.has_model else None)
        if command is not None:
            self._send(command)
            if self._setpoints.get_subscription_count():
                position, velocity, _ = controller.setpoint
                joints = controller.robot.joints
                self._setpoints.publish(joint_state(state.stamp, joints, position, velocity, command))
        self._estimator.ask()
        if controller.arm.stamp != before:
            self._heard_at = self._seconds()
        else:
            self.warn("skipped a joint state that is not finite, jumps, or is no news since the last")
            self._watch_states()

    def _watch_states(self) -> None:
        controller, now = self._controller, self._seconds()
        timeout = LOCK_STEP_PATIENCE if self._lock_step else controller.settings.state_timeout
        if abs(now - self._heard_at) > timeout:
            controller.lose_states()
        due = abs(now - self._sent_at) >= controller.period
        if controller.arm.is_stale and due and (command := controller.release()) is not None:
            self._send(command)

    def _waits_for_estimator(self) -> bool:
        if not (self._lock_step and self._controller.awaits_answer()):
            self._waiting_since = None
            return False
        self._waiting_since = self._waiting_since or time.monotonic()
        return time.monotonic() - self._waiting_since < LOCK_STEP_PATIENCE

    def _seconds(self) -> float:
        """Return the watchdog's time, which pauses with a simulation that does not wait for commands."""
        if self._watches_clock:
            return self.get_clock().now().nanoseconds * 1e-9
        return time.monotonic()

    def _send(self, command: Array) -> None:
        message = Float64MultiArray(data=array("d", command[self._order].tobytes()))
        if self._lock_step:
            size = len(command)
            message.layout.dim = [MultiArrayDimension(label=str(self._stamp), size=size, stride=size)]
        self._commands.publish(message)
        self._sent_at = self._seconds()

    def _report(self) -> None:
        controller = self._controller
        if (status := controller.status) == self._status:
            return
        self._status = status
        self._statuses.publish(String(data=status))
        if (activity := status.partition("; refused")[0]) != self._activity:
            self._activity = activity
            if controller.fault:
                self.get_logger().error(f"{activity}; call ~/clear_fault to go on")
            else:
                self.get_logger().info(activity)
        if controller.refusal:
            self.warn(f"refused a reference: {controller.refusal}", cause="refusal")

    def _service(self, action: Callable[[Any], None]) -> Callable[[Any, Any], Any]:
        def serve(request: Any, response: Any) -> Any:
            try:
                action(request)
                response.success, response.message = True, self._controller.status
            except ProbdynError as error:
                response.success, response.message = False, str(error)
            return response

        return serve

    def _enable(self, request: SetBool.Request) -> None:
        controller = self._controller
        if not request.data:
            controller.disable()
        elif not controller.enabled:
            if not self._is_held:
                raise ProbdynError(
                    "forward_command_controller would repeat the last torque after a fault: "
                    "set 'driver_holds' once a command timeout holds the arm, or use the real-time controller"
                )
            period = self._states.period()
            if controller.feedforward == "learned":
                self._estimator.check()
            controller.enable(period)
            self._references.drop()
            self._heard_at, self._waiting_since = self._seconds(), None

    def _clear_fault(self, _: Trigger.Request) -> None:
        if self._controller.fault:
            self._references.drop()
        self._controller.clear_fault()

    def _take_changes(self) -> None:
        new = self.parameters.read(ControllerSettings)
        self._controller.set_driver_tool(new.driver_tool_mass, new.driver_tool_center, new.driver_tool_link)
        self._controller.set_reflex(new.reflex_force, new.reflex_torque, new.reflex_reaction)
        self._controller.set_feedforward(new.feedforward)


def main() -> None:
    """Run the controller until it is stopped."""
    run(ControllerNode)
