"""Polishing, pressing and hand guiding in closed loop with MuJoCo. The estimator is told nothing."""

import numpy as np
import pytest
from mujoco_support import DAMPING, PERIOD, POSE, Scene, taught
from scipy.ndimage import uniform_filter1d

from probdyn_ros import Estimator

REST = np.zeros(7)


@pytest.fixture(scope="module")
def model():
    return taught()


def gravity(model, position):
    return model.torque(position, REST, REST).mean


def fall(model):
    """How far the tool gets in 2 s, floating on a model's holding torque."""
    scene = Scene()
    start = scene.tool
    for step in range(500):
        if not step % 5:
            torque = gravity(model, scene.data.qpos)
        scene.step(torque - 0.05 * DAMPING * scene.data.qvel)
    return np.linalg.norm(scene.tool - start)


@pytest.mark.parametrize("radius", [0.0, 0.08], ids=["pressing", "polishing"])
def test_work_on_a_table_is_felt_throughout_and_the_arm_still_floats(model, radius):
    scene, estimator, rows = Scene(gap=0.002), Estimator.from_model(model), []
    home = scene.tool
    for time in np.arange(0, 16, PERIOD):
        share, jacobian = np.clip(min(time - 1, 14 - time), 0, 1), scene.jacobian
        aim = home + radius * share * np.array([np.sin(1.5 * time), np.cos(1.5 * time) - 1, 0])
        force = 2000 * (aim - scene.tool) - 60 * jacobian @ scene.data.qvel
        force[2] = share * -25 + (1 - share) * force[2]
        posture = (np.eye(7) - np.linalg.pinv(jacobian) @ jacobian) @ (30 * (POSE - scene.data.qpos))
        torque = scene.data.qfrc_bias + force @ jacobian + posture - 0.1 * DAMPING * scene.data.qvel
        estimator.update(scene.step(torque))
        now = estimator.interaction()
        rows.append([time, now.contact, *now.wrench[:3], *scene.contact_force])
    time, contact, felt, true = np.split(np.array(rows), [1, 2, 5], axis=1)
    working = ((time > 3) & (time < 13)).ravel()
    assert np.mean(true[working, 2]) > 15 and contact[working].mean() > 0.95 and not contact[-1]
    true, felt = (uniform_filter1d(each, 25, axis=0) for each in (true, felt))  # a sliding ball chatters
    errors = np.linalg.norm(felt - true, axis=1)[working]
    assert np.median(errors) < 0.35 * np.median(np.linalg.norm(true[working], axis=1))
    estimator.flush()
    assert estimator.model.payload.mass == 0 and not estimator.health().hints
    assert fall(estimator.model) < 0.01


def test_a_floating_arm_is_led_by_hand_and_keeps_its_friction_and_its_weight(model):
    scene, estimator = Scene(), Estimator.from_model(model)
    home = scene.tool
    for step, time in enumerate(np.arange(0, 25, PERIOD)):
        if not step % 5:
            torque = gravity(estimator.model, scene.data.qpos)
        aim = home + min(time / 3, 1) * 0.12 * np.sin(np.array([0.9, 0.7, 1.1]) * time)
        hand = 200 * (aim - scene.tool) - 20 * scene.jacobian @ scene.data.qvel
        estimator.update(scene.step(torque - 0.02 * DAMPING * scene.data.qvel, hand))
    estimator.flush()
    speed = np.full(7, 0.3)
    np.testing.assert_allclose(estimator.model.friction(speed).mean, model.friction(speed).mean, rtol=0.2)
    assert estimator.model.payload.mass == 0 and fall(estimator.model) < 0.01
