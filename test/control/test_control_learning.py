"""The controller with the real estimator, on the built-in simulated arm."""

import numpy as np
from control_support import rms

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.control.controller import Controller
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.settings.controller import ControllerSettings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion


def test_learning_cuts_the_error_and_tracking_recovers_from_a_dropped_load(urdfs):
    settings = SimulationSettings(rate=250, inertia_error=0.3, load_mass=2, seed=1)
    arm = SimulatedArm((urdfs / "seven_joint.urdf").read_text(), settings)
    estimator, memory = Estimator(arm.robot.copy()), {}
    controller = Controller(arm.robot, ControllerSettings(feedforward="urdf"), arm.period)
    controller.step(arm.stamp, arm.position)
    controller.enable()

    def track(seconds, seed, drop_at=None):
        motion = random_motion(arm.robot, seconds, seed=seed)
        controller.follow(Trajectory(motion.joints, motion.time, motion.position, motion.velocity))
        errors = []
        for row in range(seconds * 250):
            if row == drop_at:
                arm.set_load(0)
            sample = arm.step()
            arm.command(controller.step(sample.stamp, sample.position, sample.velocity))
            errors.append(controller.setpoint.position - arm.position)
            if estimates := estimator.update(sample):
                controller.contact = bool(estimates.contact[-1])
            if request := controller.request():
                controller.answer(request.stamp, estimator.model.torque(*request.state, memory).mean)
            if row % 125 == 0 and controller.feedforward == "learned":
                controller.set_model(export_urdf(estimator.model))
        return np.array(errors)

    with_urdf = rms(track(10, seed=1))
    controller.set_feedforward("learned")
    errors = track(8, seed=2, drop_at=750)
    assert controller.fault is None
    assert rms(errors[250:750]) < with_urdf / 5
    assert rms(errors[1375:1875]) < min(with_urdf, rms(errors[750:1000])) / 5
