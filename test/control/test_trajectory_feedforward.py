import numpy as np
import pytest
import yaml
from analysis_support import believing
from control_support import JOINTS, POSE, SWING, arm_urdf, swing

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.resources import resource
from probdyn_ros.control.feedforward import with_feedforward
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.settings.controller import DriverSettings
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm

ROBOT = Robot(arm_urdf())


def effort_at(trajectory, times):
    """As joint_trajectory_controller reads it."""
    return np.stack([np.interp(times, trajectory.time, column) for column in trajectory.effort.T], axis=-1)


@pytest.mark.parametrize("order", [1, 2])
def test_two_points_become_enough_for_linear_interpolation_of_the_torque(order):
    sparse = Trajectory(JOINTS, [0, 1.5], [POSE, POSE + SWING], *[np.zeros((2, 4))] * order)
    filled = with_feedforward(Model.from_urdf(ROBOT), sparse)
    times = np.linspace(0, 1.49, 333)
    np.testing.assert_allclose(effort_at(filled, times), ROBOT.torque(*sparse.sample(times)), atol=0.01)
    np.testing.assert_allclose(filled.effort[-1], ROBOT.gravity_torque(POSE + SWING), atol=1e-9)


def test_joints_keep_their_order_and_others_get_no_effort():
    names = ("finger", *JOINTS[::-1])
    filled = with_feedforward(Model.from_urdf(ROBOT), Trajectory(names, [0], [[0.01, *POSE[::-1]]]))
    assert filled.joints == names
    np.testing.assert_allclose(filled.effort[0], [0, *ROBOT.gravity_torque(POSE)[::-1]], atol=1e-9)
    with pytest.raises(ProbdynError, match="lacks turn"):
        with_feedforward(Model.from_urdf(ROBOT), Trajectory(JOINTS[1:], [0], [POSE[1:]]))


def test_the_move_to_a_later_first_point_is_covered_by_the_short_way_round():
    goal = Trajectory(JOINTS, [1.5], [POSE + SWING], np.zeros((1, 4)), np.zeros((1, 4)))
    filled = with_feedforward(Model.from_urdf(ROBOT), goal, start=POSE + np.array([2 * np.pi, 0, 0, 0]))
    np.testing.assert_allclose(
        filled.effort, with_feedforward(Model.from_urdf(ROBOT), swing()).effort, atol=1e-9
    )


@pytest.mark.parametrize("coupling", [0.0, 0.6])
def test_what_the_driver_adds_is_left_out(coupling):
    robot, transmission = Robot(arm_urdf(friction=1.0)), np.eye(4) + coupling * np.eye(4, k=-1)
    prior = Model.from_urdf(robot, Settings(transmission=transmission.ravel()))
    model = believing(prior, viscous=robot.damping, coulomb=robot.friction)
    driver = DriverSettings(driver_adds_gravity=True, driver_coulomb_share=0.7, driver_viscous_share=0.9)
    whole, less = with_feedforward(model, swing()), with_feedforward(model, swing(), driver=driver)
    position, velocity = whole.position[75], whole.velocity[75]
    motors = transmission @ velocity
    friction = 0.7 * robot.friction * np.sign(motors) + 0.9 * robot.damping * motors
    added = robot.gravity_torque(position) + transmission.T @ friction
    np.testing.assert_allclose(whole.effort[75] - less.effort[75], added, atol=1e-6)


def test_the_shipped_gains_track_far_better_with_the_effort_than_without(urdfs):
    file = yaml.safe_load(resource("config", "joint_trajectory_controller.yaml").read_text())
    rate = file["/**/controller_manager"]["ros__parameters"]["update_rate"]
    values = file["/**/joint_trajectory_controller"]["ros__parameters"]
    p, d = np.array([[values["gains"][joint][key] for joint in values["joints"]] for key in "pd"])

    def error(share):
        arm = SimulatedArm(
            (urdfs / "seven_joint.urdf").read_text(), SimulationSettings(rate=rate, friction=0)
        )
        sparse = Trajectory(values["joints"], [0, 1], [np.zeros(7), np.full(7, 0.6)], *np.zeros((2, 2, 7)))
        filled = with_feedforward(believing(Model.from_urdf(arm.truth), viscous=arm.truth.damping), sparse)
        times, worst = np.arange(0, 1.2, 1 / rate), 0.0
        for position, velocity, _, effort in zip(
            *filled.sample(times), effort_at(filled, times), strict=True
        ):
            worst = max(worst, np.abs(position - arm.position).max())
            torque = share * effort + p * (position - arm.position) + d * (velocity - arm.velocity)
            arm.step()
            arm.command(torque)
        return worst

    assert error(1) < error(0) / 10
