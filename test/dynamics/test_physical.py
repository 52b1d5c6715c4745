"""Possible inertias, and the projection onto them."""

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import (
    believing,
    having_slid,
    learned,
    random_states,
    unlearned,
)
from scipy.linalg import block_diag
from scipy.optimize import minimize, nnls

from probdyn_ros.dynamics import physical
from probdyn_ros.dynamics.possible_set import PossibleSet
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.projection import physical_model
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.tracking import track

BOX = pin.SE3(pin.rpy.rpyToMatrix(0.3, 0.5, 0.7), np.array([0.1, -0.05, 0.2])).act(
    pin.Inertia.FromBox(2, 0.1, 0.2, 0.3)
)


def test_the_pseudo_inertia_is_that_of_a_cloud_of_masses():
    random = np.random.default_rng(0)
    points, masses = random.normal(size=(9, 3)), random.uniform(size=9)
    body = pin.Inertia.Zero()
    for point, mass in zip(points, masses, strict=True):
        body += pin.Inertia(mass, point, np.zeros((3, 3)))
    rows = np.column_stack([points, np.ones(9)])
    pseudo = physical.pseudo_inertia(body.toDynamicParameters())
    np.testing.assert_allclose(pseudo, rows.T * masses @ rows, atol=1e-12)
    np.testing.assert_allclose(physical.link_parameters(pseudo), body.toDynamicParameters(), atol=1e-12)


@pytest.mark.parametrize(
    ("mass", "moments", "possible"),
    [(1, (1, 1, 1.9), True), (1, (1, 1, 2.1), False), (-1, (1, 1, 1), False)],
)
def test_a_possible_body_has_mass_and_keeps_the_triangle_inequality(mass, moments, possible):
    body = pin.Inertia(mass, np.array([0.1, 0.2, 0.3]), np.diag(moments).astype(float))
    assert physical.is_possible(body.toDynamicParameters()) == possible
    repaired = physical.repaired(physical.pseudo_inertia(body.toDynamicParameters()))
    assert physical.is_possible(physical.link_parameters(repaired))


def test_the_projection_is_as_close_as_a_general_optimiser_gets():
    random, guess = np.random.default_rng(1), 0.01 * BOX.toDynamicParameters()
    target = BOX.toDynamicParameters() + 0.1 * random.normal(size=10)
    root = random.normal(size=(10, 10)) + 10 * np.eye(10)
    assert not physical.is_possible(target)

    def cost(links):
        return np.sum((root @ (links - target)) ** 2)

    def unconstrained(entries):
        factor = np.zeros((4, 4))
        factor[np.tril_indices(4)] = entries
        return cost(physical.link_parameters(factor @ factor.T))

    best = minimize(unconstrained, np.eye(4)[np.tril_indices(4)]).fun
    found = PossibleSet(guess).closest(target, root.T @ root)
    assert physical.is_possible(found)
    assert best <= cost(found) <= 1.02 * best


@pytest.mark.parametrize("seed", range(5))
def test_the_projection_of_numbers_is_that_of_non_negative_least_squares(seed):
    random, body = np.random.default_rng(seed), BOX.toDynamicParameters()
    root, target = random.normal(size=(40, 30)) * 10 ** random.uniform(-2, 2, 30), random.normal(size=30)
    precision = block_diag(np.eye(10), root.T @ root)
    found = PossibleSet(body).closest(np.append(body, target), precision)
    np.testing.assert_allclose(root @ found[10:], root @ nnls(root, root @ target)[0], atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_the_projection_is_possible_however_wild_the_belief(seed):
    random = np.random.default_rng(seed)
    guess = np.concatenate([BOX.toDynamicParameters(), np.zeros(10), 1e-4 * BOX.toDynamicParameters()])
    axes = np.linalg.qr(random.normal(size=(32, 32)))[0]
    precision = axes * 10 ** random.uniform(-2, seed, 32) @ axes.T
    found = PossibleSet(guess).closest(10.0 ** (seed % 6 - 3) * random.normal(size=32), precision)
    assert physical.is_possible(found[:30].reshape(3, 10)).all() and (found[30:] >= 0).all()


@pytest.mark.parametrize("name", ["pendulum", "two_link", "seven_joint"])
def test_a_model_that_has_learned_nothing_is_its_urdf(name):
    model = unlearned(name)
    found = physical_model(model)
    np.testing.assert_allclose(found.parameters, model.robot.parameters, atol=1e-9)
    assert not found.damping.any() and not found.friction.any()


def test_an_indefinite_mass_matrix_becomes_positive_and_keeps_the_true_torque():
    model, arm = learned("seven_joint")
    links = model.belief.mean[model.regressor.slices["links"]].copy()
    links[-1] = -0.001
    model = believing(model, links=links)
    states = random_states(model.robot, 50)
    assert np.linalg.eigvalsh(model.robot.copy(links).mass_matrix(states[0, 0]))[0] < 0

    found = model.robot.copy(physical_model(model).parameters)
    assert physical.is_possible(found.parameters.reshape(-1, 10)).all()
    assert all(np.linalg.eigvalsh(found.mass_matrix(pose))[0] > 0 for pose in states[0])
    truth = arm.truth.torque(*states)
    assert np.std(found.torque(*states) - truth) < 0.1 * np.std(model.robot.torque(*states) - truth)


def test_a_shared_gain_becomes_the_weight_of_a_heavier_arm():
    model = learned("two_link")[0]
    heavier, poses = believing(model, gain=0.1, delay=0.02), random_states(model.robot, 20)[0]
    found = model.robot.copy(physical_model(heavier).parameters).gravity_torque(poses)
    added = heavier.gravity_torque(poses) - model.gravity_torque(poses)
    assert np.linalg.norm(found - heavier.gravity_torque(poses)) < 0.2 * np.linalg.norm(added)


def test_a_load_that_was_picked_up_later_is_in_the_tool(urdfs):
    arm = SimulatedArm((urdfs / "two_link.urdf").read_text(), SimulationSettings(rate=250))
    estimator = Estimator(arm.robot)
    list(estimator.run(track(arm, random_motion(arm.robot, 10)).samples()))
    arm.set_load(1.0)
    estimator.payload_changed()
    list(estimator.run(track(arm, random_motion(arm.robot, 5, seed=1)).samples()))
    found = arm.robot.copy(physical_model(estimator.model).parameters)
    for pose in random_states(arm.robot, 10)[0]:
        np.testing.assert_allclose(found.gravity_torque(pose), arm.truth.gravity_torque(pose), atol=0.7)


def test_friction_of_coupled_motors_is_what_each_joint_feels():
    robot = unlearned("two_link").robot
    model = Model.from_urdf(robot, Settings(transmission=(1, 0, 1, 1)))
    found = physical_model(having_slid(believing(model, viscous=(1, 2), coulomb=(3, 4))))
    np.testing.assert_allclose([found.damping, found.friction], [[3, 2], [7, 4]], atol=1e-6)
